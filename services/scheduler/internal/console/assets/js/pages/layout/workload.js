import { legend } from "../../charts/frame.js";
import { code, div, h, span } from "../../dom.js";
import { count, number, word } from "../../format.js";
import { card, empty } from "../../ui/blocks.js";
import { grid } from "../../ui/grid.js";
import { shareCell } from "./readings.js";

const uses = /** @type {const} */ ([
  { key: "filterScans", name: "Filter", tone: "info" },
  { key: "joinScans", name: "Join", tone: "second" },
  { key: "groupScans", name: "Group", tone: "plain" },
]);

/** @param {Api.Workload | undefined} workload */
export function workloadCards(workload) {
  if (!workload || !Number(workload.scans)) {
    return card(
      "Column usage",
      "",
      empty(
        "search",
        "No queries seen yet",
        "Serac learns a layout from the queries that engines run. Import a log with `serac telemetry import`, or have an engine report them.",
      ),
    );
  }
  /** @param {Api.ColumnUse} column */
  const total = (column) => uses.reduce((all, { key }) => all + Number(column[key]), 0);
  const most = Math.max(1, ...workload.columns.map(total));
  const bars = workload.columns.map((column) => {
    const operators = column.operators.map(({ operator, scans }) => `${word(operator).toUpperCase()} ${number(scans)}`).join(", ");
    const tip = [column.column, ...uses.map(({ key, name }) => `${name}: ${count(column[key], "scan")}`), operators].join("\n");
    const parts = uses.map(({ key, tone }) => h("span", { class: tone, style: { width: `${(100 * Number(column[key])) / most}%` } }));
    return [
      span("mono", column.column),
      h("div", { class: "stacked", role: "img", "aria-label": tip, "data-tip": tip }, parts),
      span("figure", number(total(column))),
    ];
  });
  return div(
    "columns",
    card("Column usage", legend([...uses]), div("scroll short", div("meters", bars))),
    card(
      "Queries",
      `${count(workload.scans, "scan")} from ${workload.engines.map(({ engine }) => engine).join(", ")}`,
      div(
        "scroll short",
        grid("Queries", workload.shapes, [
          { title: "Shape", class: "wide", cell: ({ shape }) => code(shape || "no filter") },
          { title: "Scans", class: "figure", cell: ({ scans }) => number(scans) },
          { title: "Weight", cell: ({ share }) => shareCell(share, "info") },
        ]),
      ),
    ),
  );
}
