import { capital } from "../format.js";
import { choice, param } from "../location.js";
import { heading } from "../ui/blocks.js";
import { filterBar, segmentFilter, selectFilter, textFilter } from "../ui/forms.js";
import { runListing } from "./run/list.js";

/** @type {Record<string, Api.RunState[]>} */
const states = {
  all: [],
  active: ["RUN_STATE_PENDING", "RUN_STATE_RUNNING"],
  waiting: ["RUN_STATE_AWAITING_APPROVAL"],
  succeeded: ["RUN_STATE_SUCCEEDED"],
  failed: ["RUN_STATE_FAILED"],
  cancelled: ["RUN_STATE_CANCELLED"],
};

/** @param {string[]} values */
const named = (values) => Object.fromEntries(values.map((value) => [value, capital(value)]));
const triggers = { unspecified: "Any trigger", ...named(["manual", "health", "commits", "cron", "interval", "ledger", "layout"]) };

export const runsPage = () => [
  heading("Runs", "Each pass of maintenance over a table, the newest first."),
  filterBar(
    textFilter("match", "Table, namespace or glob"),
    segmentFilter("state", "State", named(Object.keys(states))),
    selectFilter("trigger", "Trigger", triggers),
  ),
  runListing(() => ({
    match: param("match"),
    states: states[choice("state", states)],
    trigger: /** @type {Api.Trigger} */ (`TRIGGER_${choice("trigger", triggers).toUpperCase()}`),
  })),
];
