import { call } from "../api.js";
import { code, div, findAll, h, link, show, span } from "../dom.js";
import { count, number } from "../format.js";
import { asFailure, Failure, mayPass } from "../http.js";
import { navigate, param, tableURL, url } from "../location.js";
import { lacksForPolicy } from "../roles.js";
import { action, confirm, toast } from "../ui/actions.js";
import { card, empty, heading, notice, prose } from "../ui/blocks.js";
import { debounced, field, input } from "../ui/forms.js";
import { grid, tableLink } from "../ui/grid.js";
import { failed } from "../ui/live.js";

/** The API's policy for a match, which applying another replaces. @param {string} match */
async function stored(match) {
  for (let pageToken = ""; match;) {
    const { policies, nextPageToken } = await call("ListPolicies", { pageSize: 1000, pageToken });
    const found = policies.find((policy) => policy.match === match && policy.source === "POLICY_SOURCE_API");
    if (found || !(pageToken = nextPageToken)) return found;
  }
  return undefined;
}

/** Any table's explanation has every key, with its default. */
async function knownKeys() {
  const [table] = (await call("ListTables", { pageSize: 1 })).tables;
  const { values = [] } = table ? await call("ExplainPolicy", { table: table.name }) : {};
  return new Map(values.map(({ key, origins }) => [key, origins.find(({ source }) => source === "POLICY_SOURCE_DEFAULT")?.value ?? ""]));
}

/** @typedef {Pick<Api.Policy, "match" | "settings" | "place">} Draft */
/** @typedef {{match: string, pairs: string[][], basis?: string}} Typed `basis` is the update time of the policy that it began from. */

export async function policyEditor() {
  const given = param("match");
  // What is typed outlives a reload, a visit to another page and a new sign-in.
  const shelf = `policy:${given}`;
  const [existing, defaults] = await Promise.all([stored(given), knownKeys().catch(() => new Map())]);
  /** @type {Typed | null} */
  const unsaved = JSON.parse(sessionStorage.getItem(shelf) ?? "null");
  /** @type {Typed} */
  const first = unsaved ?? { match: given, pairs: Object.entries(existing?.settings ?? { "": "" }), basis: existing?.updateTime };
  const match = input({ class: "mono", value: first.match, readonly: Boolean(first.basis), placeholder: "prod.sales" });
  const rows = div("stack tight-stack");
  const preview = h("div", { class: "stack", "aria-live": "polite" });
  const checkSoon = debounced(350, check);
  let turn = 0;

  /** @param {string} key @param {string} value */
  function addRow(key, value) {
    const valueBox = input({ class: "mono", "aria-label": "Value", placeholder: "value", value });
    const keyBox = input({
      class: "mono",
      "aria-label": "Key",
      placeholder: "key",
      value: key,
      list: "keys",
      oninput: () => (valueBox.placeholder = defaults.get(keyBox.value) || "value"),
    });
    const remove = () => {
      row.remove();
      edited();
    };
    const row = div(
      "row",
      keyBox,
      valueBox,
      h("button", { type: "button", class: "quiet", "aria-label": "Remove the key", onclick: remove }, "×"),
    );
    rows.append(row);
    return keyBox;
  }

  const typedPairs = () => findAll(rows, ".row").map((row) => [...row.querySelectorAll("input")].map(({ value }) => value.trim()));

  function draft() {
    const pairs = typedPairs().filter((pair) => pair.some(Boolean));
    const repeated = pairs.find(([key], index) => pairs.findIndex(([other]) => other === key) < index);
    if (repeated) throw new Failure(`${repeated[0]} is set twice`, "Remove one of the two.", 400);
    return { match: match.value.trim(), settings: Object.fromEntries(pairs), place: "the console" };
  }

  function edited() {
    sessionStorage.setItem(shelf, JSON.stringify({ match: match.value, pairs: typedPairs(), basis: first.basis }));
    checkAgain();
  }

  function discard() {
    sessionStorage.removeItem(shelf);
    navigate(location.pathname + location.search);
  }

  /** @param {Draft} policy @param {Api.Policy | undefined} replaced As the preview showed it. */
  async function save(policy, replaced) {
    try {
      await call("ApplyPolicies", { policies: [{ ...policy, updateTime: replaced?.updateTime }], ifUnchanged: true });
    } catch (error) {
      if (asFailure(error).status !== 409) throw error;
      checkAgain();
      throw new Failure("Someone has changed this policy meanwhile", "Nothing was applied. Go back, and read the new preview.", 409);
    }
    sessionStorage.removeItem(shelf);
    toast("good", `Applied the policy for ${policy.match}`);
    navigate("/policies");
  }

  // Until the check is back, the preview and its button are those of another draft.
  function checkAgain() {
    turn++;
    preview.inert = true;
    checkSoon();
  }

  async function check() {
    const mine = turn;
    let content;
    try {
      const policy = draft();
      content =
        policy.match && Object.keys(policy.settings).length
          ? previewOf(
              policy,
              ...(await Promise.all([call("ApplyPolicies", { policies: [policy], dryRun: true }), stored(policy.match)])),
              first.basis,
              save,
            )
          : empty(
              "policies",
              "Nothing to check yet",
              "Type a match and a key. The policy is checked as you type, and nothing is saved until you apply it.",
            );
    } catch (error) {
      content = mayPass(asFailure(error)) ? failed(error, checkAgain) : notice("bad", asFailure(error));
    }
    if (mine !== turn) return;
    show(preview, content);
    preview.inert = false;
  }

  for (const [key, value] of first.pairs) addRow(key, value);
  check();
  return [
    heading(first.basis ? "Edit the policy" : "New policy", link("/policies", "All policies")),
    unsaved &&
      notice("info", { message: "This is the draft that you left", remedy: "It has not been applied." }, action("Discard it", {}, discard)),
    div(
      "columns start",
      card(
        "Policy",
        "",
        h(
          "div",
          { class: "stack", oninput: edited },
          div(
            "field",
            field("Match", match),
            div("note", prose("A catalog, a namespace, a table, a glob such as `prod.raw_*`, or a `/regexp/`")),
          ),
          div("field", div("label", "Settings"), rows),
          div("", h("button", { onclick: () => addRow("", "").focus() }, "Add a key")),
          h(
            "datalist",
            { id: "keys" },
            [...defaults.keys()].map((value) => h("option", { value })),
          ),
        ),
      ),
      card("Preview", "", preview),
    ),
  ];
}

/**
 * @param {Draft} policy
 * @param {Api.ApplyPoliciesResponse} checked
 * @param {Api.Policy | undefined} replaced
 * @param {Typed["basis"]} basis
 * @param {(policy: Draft, replaced: Api.Policy | undefined) => Promise<void>} save
 */
function previewOf(policy, { policies: [{ tables, warnings }], changes, changedTables }, replaced, basis, save) {
  const summary = `It matches ${count(tables, "table")}, and changes ${number(changedTables)}`;
  /** @param {string | undefined} value */
  const shown = (value) => (value === undefined ? span("muted", "default") : code(value));
  const apply = () =>
    confirm(
      {
        title: `Apply the policy for ${policy.match}?`,
        verb: "Apply",
        body: h("p", {}, `${summary}. It takes effect at once, and also covers tables yet to come.`),
      },
      () => save(policy, replaced),
    );
  const barred = lacksForPolicy(policy.match, Object.keys({ ...replaced?.settings, ...policy.settings }));
  return [
    notice(
      "good",
      { message: "The policy is valid", remedy: `${summary}.` },
      action("Apply the policy", { class: "primary", barred }, apply),
    ),
    replaced &&
      replaced.updateTime !== basis &&
      notice("warn", {
        message: basis ? `It replaces a change that ${replaced.author} made after you began` : "It replaces the policy that has this match",
        remedy: `That one sets ${Object.entries(replaced.settings)
          .map((pair) => pair.join(": "))
          .join(", ")}.`,
      }),
    basis && !replaced && notice("warn", { message: "The policy was deleted after you began", remedy: "This makes it again." }),
    warnings.map((warning) => notice("warn", warning)),
    changes.length > 0 &&
      grid("Tables that change", changes, [
        { title: "Table", cell: ({ table }) => tableLink(table, tableURL(table, "policy")) },
        {
          title: "Change",
          class: "wide",
          cell: ({ before, after }) =>
            Object.keys({ ...before, ...after })
              .sort()
              .map((key) => div("", span("muted", `${key}: `), shown(before[key]), " → ", shown(after[key]))),
        },
      ]),
    tables > changes.length &&
      h(
        "p",
        { class: "muted" },
        changedTables > changes.length
          ? `These are the first ${changes.length}. `
          : "The others have these values already, or a policy that outranks this one. ",
        link(url("/tables", { match: policy.match }), "List all that it matches"),
      ),
  ];
}
