import { div, h, link, span } from "../dom.js";
import { param, runURL, setParams, tableURL } from "../location.js";

/** @import { Child } from "../dom.js" */
/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Child} cell
 * @property {string} [class] "figure" for numbers.
 * @property {string} [sort] The parameter sort, once the title is pressed. A second press reverses it.
 */

/** @template Row @param {string} label @param {Row[]} rows @param {Column<Row>[]} columns @param {string} [order] */
export function grid(label, rows, columns, order = "") {
  const head = h(
    "tr",
    {},
    columns.map((column) => title(column, order)),
  );
  const body = rows.map((row) =>
    h(
      "tr",
      {},
      columns.map((column) => h("td", { class: column.class }, column.cell(row))),
    ),
  );
  return div("scroll", h("table", { "aria-label": label }, h("thead", {}, head), h("tbody", {}, body)));
}

/** @param {Omit<Column<never>, "cell">} column @param {string} order */
function title({ title, sort, class: classes }, order) {
  if (!sort) return h("th", { scope: "col", class: classes }, title);
  const [key] = sort.split(" ");
  const [sorted, descending] = [order.split(" ")[0] === key, order.endsWith(" desc")];
  const next = sorted ? (descending ? key : `${key} desc`) : sort;
  return h(
    "th",
    { scope: "col", class: classes, "aria-sort": sorted && (descending ? "descending" : "ascending") },
    h("button", { onclick: () => setParams({ sort: next }) }, title),
  );
}

/** The API's tokens lead only onwards. @type {Map<string, string>} */
const previousPages = new Map();

/** @param {string} nextToken @param {Child} [summary] */
export function pager(nextToken, summary) {
  const current = param("page");
  if (nextToken) previousPages.set(nextToken, current);
  /** @param {string} text @param {string} page @param {boolean} disabled */
  const turn = (text, page, disabled) => h("button", { disabled, onclick: () => setParams({ page }) }, text);
  const back = turn(!current || previousPages.has(current) ? "Previous" : "First", previousPages.get(current) ?? "", !current);
  return div("pager", span("muted", summary), (current || nextToken) && div("actions", back, turn("Next", nextToken, !nextToken)));
}

/** @param {string} name @param {string} [href] */
export function tableLink(name, href = tableURL(name)) {
  const cut = name.lastIndexOf(".") + 1;
  return h("a", { class: "name", href }, span("muted", name.slice(0, cut)), name.slice(cut));
}

/** @param {string} id */
export const runLink = (id) => id && link(runURL(id), span("mono", id));
