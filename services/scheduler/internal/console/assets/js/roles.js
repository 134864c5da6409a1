// What the user may do, to explain a disabled button. The server decides for itself.

const ranks = ["viewer", "operator", "admin"];

/** @type {Api.Grant[]} */
let grants = [];

/** @param {Api.GetCallerResponse} caller */
export function actAs(caller) {
  grants = caller.grants;
}

/** @param {string} role */
const holding = (role) => grants.filter((grant) => ranks.indexOf(grant.role) >= ranks.indexOf(role));

/** @param {string} role */
export const holdsAnywhere = (role) => holding(role).length > 0;

/** The part of the lake that a role must cover for a match. Empty is all of it. @param {string} match */
function scopeOf(match) {
  if (match.startsWith("/")) return "";
  return /[*?]/.test(match) ? match.split(/[*?]/)[0].split(".").slice(0, -1).join(".") : match;
}

/** Says why the user may not act, or nothing if they may. @param {"operator" | "admin"} role @param {string} match */
export function lacks(role, match) {
  const scope = scopeOf(match);
  if (holding(role).some((grant) => !grant.scope || `${scope}.`.startsWith(`${grant.scope}.`))) return "";
  return `You need the ${role} role over ${scope || "the whole lake"}.`;
}

/** The same, for an action whose target is yet to be typed. @param {"operator" | "admin"} role */
export const lacksEverywhere = (role) => (holdsAnywhere(role) ? "" : `You need the ${role} role.`);

/** @param {string} match @param {string[]} keys Those that the policy has, or had. */
export function lacksForPolicy(match, keys) {
  const key = keys.find((key) => /^(hold|mode|expire|orphans|delete)(\.|$)/i.test(key));
  return lacks("operator", match) || (key && lacks("admin", match) ? `${key} affects deletion. ${lacks("admin", match)}` : "");
}
