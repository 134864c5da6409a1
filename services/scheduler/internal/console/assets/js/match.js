// A table's name is not always a match for that table, and no other.

import { call } from "./api.js";

/** @param {string} name */
const expressionFor = (name) => `/${name.replace(/[\\.*+?()[\]{}|^$]/g, "\\$&")}/`;

/** A match would read * and ? as wildcards, and lose a last space. @param {string} name */
export const matchOf = (name) => (/[*?]|\s$/.test(name) ? expressionFor(name) : name);

/** For an action. A plain name also selects what is under it, such as orders.old beside orders. @param {string} name */
export async function matchOfOnly(name) {
  const { tables } = await call("ListTables", { match: matchOf(name), pageSize: 2 });
  return tables.some((table) => table.name !== name) ? expressionFor(name) : matchOf(name);
}
