import { call } from "../api.js";
import { div, h, link, span } from "../dom.js";
import { bytes, word } from "../format.js";
import { choice, navigate, param, runURL, tableURL } from "../location.js";
import { lacks } from "../roles.js";
import { action, confirm } from "../ui/actions.js";
import { ago, card, empty, heading, sentence, stateBadge } from "../ui/blocks.js";
import { filterBar, segmentFilter, textFilter } from "../ui/forms.js";
import { grid, pager, runLink } from "../ui/grid.js";
import { live } from "../ui/live.js";

const states = { trashed: "In the trash", waiting: "Waiting", deleted: "Deleted", restored: "Restored", kept: "Kept" };
const advice = {
  trashed: "Orphan files stay here for `orphans.trash` before they are deleted, and can be restored until then.",
  waiting: "Files that a run frees wait here for `delete.delay`, and for the delete switch.",
  deleted: "Every file that Serac deletes is on record here.",
  restored: "Files that are brought back from the trash are listed here.",
  kept: "A file is kept if its purge cannot prove that it may go.",
};

/** @type {import("../ui/grid.js").Column<Api.LedgerEntry>[]} */
export const ledgerColumns = [
  {
    title: "File",
    class: "wide",
    cell: ({ location, note }) => [
      h("span", { class: "mono", "data-tip": location }, location.split("/").slice(-2).join("/")),
      div("muted", sentence(note)),
    ],
  },
  {
    title: "Why",
    class: "tight",
    cell: ({ reason, kind }) => [word(reason), kind !== "FILE_KIND_UNSPECIFIED" && span("muted", ` ${word(kind).toLowerCase()}`)],
  },
  { title: "State", cell: ({ state }) => stateBadge(state) },
  { title: "Size", class: "figure", cell: ({ size }) => bytes(size) },
];

function load() {
  const state = /** @type {Api.LedgerState} */ (`LEDGER_STATE_${choice("state", states).toUpperCase()}`);
  return call("ListLedger", { match: param("match"), states: [state], pageSize: 100, pageToken: param("page") });
}

export const trashPage = () => [
  heading("Trash", "Every file that Serac means to delete, can restore, or has deleted."),
  filterBar(textFilter("match", "Table, namespace or glob"), segmentFilter("state", "State", states)),
  live(load, ({ entries, nextPageToken }) =>
    entries.length
      ? [[...Map.groupBy(entries, ({ table }) => table)].map(([table, files]) => tableCard(table, files)), pager(nextPageToken)]
      : empty("trash", "No files here", advice[choice("state", states)]),
  ),
];

/** @param {string} table @param {string} [location] All of the table's, if none. */
function askToRestore(table, location) {
  const body = [
    location && h("p", { class: "mono" }, location),
    h("p", {}, "A run moves each file back to where it was, and overwrites none. Later sweeps leave it alone."),
  ];
  confirm({ title: location ? "Restore this file?" : `Restore all of the trash of ${table}?`, verb: "Restore", body }, async () => {
    const { run } = await call("RestoreTrash", { table, ...(location ? { locations: [location] } : { all: true }) });
    navigate(runURL(run?.id ?? ""));
  });
}

/** @param {string} table @param {Api.LedgerEntry[]} files */
function tableCard(table, files) {
  const [barred, state] = [lacks("operator", table), choice("state", states)];
  const falls = state === "trashed" || state === "waiting";
  /** @type {typeof ledgerColumns} */
  const columns = [
    ...ledgerColumns,
    { title: falls ? "Due" : "When", class: "figure", cell: ({ dueTime, stateTime }) => ago(falls ? dueTime : stateTime) },
    { title: "Run", class: "tight", cell: ({ runId }) => runLink(runId) },
  ];
  if (state === "trashed")
    columns.push({
      title: "Action",
      class: "figure",
      cell: ({ location }) => action("Restore", { class: "small", barred }, () => askToRestore(table, location)),
    });
  return card(
    table,
    [link(tableURL(table), "Open the table"), state === "trashed" && action("Restore all", { barred }, () => askToRestore(table))],
    grid(`Files of ${table}`, files, columns),
  );
}
