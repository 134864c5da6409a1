import { code, div, span } from "../../dom.js";
import { capital, count, number } from "../../format.js";
import { param } from "../../location.js";
import { ago, badge, card, empty } from "../../ui/blocks.js";
import { grid, pager } from "../../ui/grid.js";
import { live } from "../../ui/live.js";
import { inspector } from "./overview.js";

const pageSize = 25;

/** @param {Api.Snapshot[]} snapshots @param {Api.Ref[]} refs */
export const snapshotGrid = (snapshots, refs = []) =>
  grid("Snapshots", snapshots, [
    {
      title: "Snapshot",
      cell: ({ id }) =>
        div(
          "inline",
          span("mono tight", id),
          refs.filter((ref) => ref.snapshotId === id).map(({ name }) => badge("info", name)),
        ),
    },
    { title: "Committed", cell: ({ commitTime }) => ago(commitTime) },
    { title: "Operation", cell: ({ operation }) => capital(operation) },
    { title: "By", cell: ({ bySerac, engine }) => (bySerac ? badge("good", "Serac") : engine || span("muted", "Unknown")) },
    { title: "Rows added", class: "figure", cell: ({ rowsAdded }) => number(rowsAdded) },
    { title: "Removed", class: "figure", cell: ({ rowsRemoved }) => number(rowsRemoved) },
  ]);

/** @param {string} name */
export const snapshotsTab = (name) =>
  live(inspector(name), ({ snapshots, snapshotCount, refs, columns }) => {
    const start = Math.max(0, parseInt(param("page")) || 0);
    const summary =
      Number(snapshotCount) > snapshots.length
        ? `The newest ${number(snapshots.length)} of ${number(snapshotCount)}`
        : count(snapshotCount, "snapshot");
    return div(
      "columns narrow-last",
      card(
        "Snapshots",
        "",
        snapshots.length
          ? [
              snapshotGrid(snapshots.slice(start, start + pageSize), refs),
              pager(start + pageSize < snapshots.length ? String(start + pageSize) : "", summary),
            ]
          : empty("audit", "No snapshots", "Nothing has been committed to this table."),
      ),
      div(
        "stack",
        refs.length > 0 &&
          card(
            "Branches and tags",
            "",
            grid("Branches and tags", refs, [
              { title: "Name", cell: (ref) => ref.name },
              { title: "Kind", cell: (ref) => capital(ref.type) },
              { title: "Snapshot", cell: (ref) => span("mono tight", ref.snapshotId) },
            ]),
          ),
        card(
          "Schema",
          "",
          grid("Schema", columns, [
            { title: "Column", cell: (column) => column.name },
            { title: "Type", cell: ({ type, required }) => [code(type), required && span("muted", " required")] },
          ]),
        ),
      ),
    );
  });
