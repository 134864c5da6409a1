import { call } from "../api.js";
import { meter } from "../charts/meter.js";
import { div, link, span } from "../dom.js";
import { bytes, count, number } from "../format.js";
import { choice, param } from "../location.js";
import { lacks } from "../roles.js";
import { action, toast } from "../ui/actions.js";
import { ago, badge, empty, heading, notice, stateBadge, toneOf } from "../ui/blocks.js";
import { filterBar, segmentFilter, selectFilter, textFilter } from "../ui/forms.js";
import { grid, pager, tableLink } from "../ui/grid.js";
import { live, refresh } from "../ui/live.js";

/** @type {Record<string, string>} */
export const modes = { auto: "Automatic", approve: "With approval", recommend: "Recommend", off: "Off" };
const statuses = { "": "All", critical: "Critical", warning: "Warning", healthy: "Healthy" };
const order = () => param("sort") || "score";

export const tablesPage = () => [
  heading("Tables", "Every table in your catalogs, as it was last scanned.", scanButton()),
  filterBar(
    textFilter("search", "Search names"),
    segmentFilter("status", "Health", statuses),
    selectFilter("mode", "Mode", { "": "Any mode", ...modes }),
    textFilter("match", "Namespace or glob"),
    textFilter("owner", "Owner"),
  ),
  live(load, draw),
];

/** The role that it takes follows the match that is typed. */
const scanButton = () =>
  live(
    async () => lacks("operator", param("match")),
    (barred) => action("Scan again", { barred }, scan),
    Infinity,
  );

async function scan() {
  toast("good", `Scanned ${count((await call("RefreshTables", { match: param("match") })).tables, "table")}`);
  await refresh();
}

function load() {
  const status = choice("status", statuses).toUpperCase();
  return call("ListTables", {
    search: param("search"),
    match: param("match"),
    mode: param("mode"),
    owner: param("owner"),
    statuses: status ? [/** @type {Api.HealthStatus} */ (`HEALTH_STATUS_${status}`)] : [],
    orderBy: order(),
    pageSize: 50,
    pageToken: param("page"),
    count: true,
  });
}

/** @param {Api.Signals} signals */
export const deleteFiles = (signals) =>
  Number(signals.positionDeleteFiles) + Number(signals.equalityDeleteFiles) + Number(signals.deletionVectors);

/** @param {Api.Table} table */
export const flags = (table) => [
  table.pause && badge("warn", "Paused"),
  table.setAside && badge("bad", "Set aside"),
  table.problem && badge("bad", "Scan failed"),
];

/** @param {string} title @param {string} key @param {(signals: Api.Signals) => import("../dom.js").Child} cell @returns {import("../ui/grid.js").Column<Api.Table>} */
const signal = (title, key, cell) => ({
  title,
  class: "figure",
  sort: `${key} desc`,
  cell: ({ health }) => health?.signals && cell(health.signals),
});

/** @param {Api.ListTablesResponse} page */
function draw({ tables, totalSize, nextPageToken, catalogProblems }) {
  const problems = catalogProblems.map(
    ({ catalog, problem }) => problem && notice("warn", { ...problem, message: `Tables of ${catalog} may be missing: ${problem.message}` }),
  );
  if (!tables.length) {
    return [
      problems,
      location.search
        ? empty(
            "search",
            "No table fits these filters",
            "A name must have every word that you search for.",
            link("/tables", "Clear the filters"),
          )
        : empty("tables", "No tables yet", "Serac lists your catalogs when it starts. If none appears, run `serac doctor`."),
    ];
  }
  return [
    problems,
    div(
      "card",
      grid(
        "Tables",
        tables,
        [
          { title: "Table", sort: "name", class: "wide", cell: (table) => div("inline", tableLink(table.name), flags(table)) },
          { title: "Health", cell: ({ health }) => stateBadge(health?.status) },
          {
            title: "Score",
            sort: "score",
            cell: ({ health }) => health && div("score", span("figure", health.score), meter(health.score / 100, toneOf(health.status))),
          },
          signal("Size", "data_bytes", (signals) => bytes(signals.dataBytes)),
          signal("Files", "data_files", (signals) => number(signals.dataFiles)),
          signal("Small", "small_files", (signals) => number(signals.smallFiles)),
          signal("Deletes", "delete_files", (signals) => number(deleteFiles(signals))),
          signal("Snapshots", "snapshots", (signals) => number(signals.snapshots)),
          signal("Written", "write_time", (signals) => ago(signals.writeTime) ?? span("muted", "–")),
          { title: "Mode", class: "tight", cell: ({ mode }) => modes[mode] },
        ],
        order(),
      ),
      pager(nextPageToken, count(totalSize, "table")),
    ),
  ];
}
