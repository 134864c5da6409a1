import { call } from "../../api.js";
import { meter, meterList } from "../../charts/meter.js";
import { code, div, h, link, span } from "../../dom.js";
import { bytes, duration, instant, number, second, sum, word } from "../../format.js";
import { param, tableURL } from "../../location.js";
import { action } from "../../ui/actions.js";
import { ago, badge, card, factList, heading, notice, sentence, stateBadge } from "../../ui/blocks.js";
import { grid, pager, tableLink } from "../../ui/grid.js";
import { live } from "../../ui/live.js";
import { readingRow } from "../layout/readings.js";
import { deleteFiles } from "../tables.js";
import { ledgerColumns } from "../trash.js";
import { askToRun, cancelButton, decisionButtons, whyNoRun } from "./actions.js";
import { isActive, isPlan, outcome, runShare } from "./effect.js";
import { stepList } from "./steps.js";

/** @param {string} id */
export const runPage = (id) =>
  live(
    () => load(id),
    draw,
    ({ run }) => (isActive(run) ? 500 : run.endTime ? 30 * second : 3 * second),
  );

/** @param {Api.Run} run */
const filesToFree = ({ steps }) => sum(steps, ({ plan }) => plan?.predicted?.filesFreed);

/** @param {string} id */
async function load(id) {
  const run = /** @type {Api.Run} */ ((await call("GetRun", { id })).run);
  const frees = !isActive(run) && filesToFree(run) > 0;
  const files = frees ? await call("ListLedger", { runId: id, pageSize: 25, pageToken: param("page") }) : undefined;
  // The plan may be for a table that has been dropped.
  const { table } = run.dryRun && run.endTime ? await call("GetTable", { name: run.table }).catch(() => ({ table: undefined })) : {};
  return { run, files, table };
}

/** @param {Awaited<ReturnType<typeof load>>} data */
function draw({ run, files, table }) {
  const waits = run.state === "RUN_STATE_AWAITING_APPROVAL";
  const succeeded = run.state === "RUN_STATE_SUCCEEDED";
  const overridden =
    Object.keys(run.overrides).length > 0 ? "This plan has overrides, which a run from the console would lack. Use the command line." : "";
  const state = h("span", { role: "status" }, run.dryRun && succeeded ? badge("info", "Nothing was changed") : stateBadge(run.state));
  return [
    heading(
      `${isPlan(run) ? "Plan" : "Run"} ${run.id}`,
      div("inline", state, tableLink(run.table)),
      waits && decisionButtons(run),
      isActive(run) && cancelButton(run),
      table &&
        succeeded &&
        outcome(run).length > 0 &&
        action("Run", { class: "primary", barred: whyNoRun(table) || overridden }, () => askToRun(table)),
    ),
    isActive(run) && meter(Math.max(0.02, runShare(run)), "info"),
    notice(run.state === "RUN_STATE_FAILED" ? "bad" : "plain", run.problem),
    run.waitReason && notice("warn", { message: run.waitReason, remedy: "" }),
    waits &&
      run.approval?.deletes &&
      notice("warn", { message: "This plan expires snapshots or frees files", remedy: "Review them below. Only an admin may approve it." }),
    succeeded &&
      !run.dryRun &&
      run.sortOrder &&
      run.sortOrder !== "none" &&
      notice(
        "good",
        { message: "The layout is adopted", remedy: "The table's next compaction sorts it." },
        h("a", { class: "button", href: tableURL(run.table, "layout") }, "See the layout"),
      ),
    div("columns narrow-last", card("Steps", "", stepList(run)), div("stack", healthCard(run), trialCard(run), factsCard(run))),
    files &&
      files.entries.length > 0 &&
      card(
        isPlan(run) ? "Deletion candidates" : "Files freed",
        isPlan(run) &&
          (files.nextPageToken || param("page")) &&
          `This page has ${files.entries.length} of the plan's ${number(filesToFree(run))} files`,
        grid("Files", files.entries, ledgerColumns),
        pager(files.nextPageToken),
      ),
  ];
}

/** @type {Record<string, (signals: Api.Signals) => string>} */
const figures = {
  "Data files": (signals) => number(signals.dataFiles),
  "Small files": (signals) => number(signals.smallFiles),
  "Median file": (signals) => bytes(signals.fileSizes?.median),
  Size: (signals) => bytes(signals.dataBytes),
  "Delete files": (signals) => number(deleteFiles(signals)),
  Manifests: (signals) => number(signals.manifests),
  Snapshots: (signals) => number(signals.snapshots),
};

/** @param {Api.Run} run */
function healthCard({ healthBefore, healthAfter, dryRun }) {
  if (!healthBefore) return undefined;
  /** @type {[string, (health: Api.Health) => import("../../dom.js").Child][]} */
  const rows = [
    ["Health", ({ status }) => stateBadge(status)],
    ["Score", ({ score }) => score],
  ];
  for (const [name, figure] of Object.entries(figures)) rows.push([name, ({ signals }) => signals && figure(signals)]);
  const after = dryRun ? undefined : healthAfter;
  return card(
    after ? "Before and after" : "The table",
    "",
    grid("Health of the table", rows, [
      { title: "Signal", cell: ([name]) => span("muted", name) },
      { title: "Before", class: "figure", cell: ([, cell]) => cell(healthBefore) },
      ...(after
        ? [{ title: "After", class: "figure", cell: (/** @type {typeof rows[0]} */ [, cell]) => h("strong", {}, cell(after)) }]
        : []),
    ]),
  );
}

/** @param {Api.Run} run */
const trialCard = ({ trial }) =>
  trial?.before &&
  trial.after &&
  card(
    "Trial",
    trial.passed ? badge("good", "Passed") : badge("bad", "Failed"),
    h("p", {}, sentence(trial.reason)),
    meterList([readingRow("Before", trial.before, "plain"), readingRow("Sorted", trial.after, "info")]),
  );

/** @param {Api.Run} run */
function factsCard(run) {
  const { approval, endTime } = run;
  return card(
    "Details",
    "",
    factList({
      Started: [ago(run.createTime), run.requester && ` by ${run.requester}`],
      Trigger: [word(run.trigger), run.reason && div("muted", sentence(run.reason))],
      Took:
        endTime &&
        `${duration(instant(endTime) - instant(run.createTime))}, and ${duration(sum(run.steps, (step) => step.cpuSeconds) * second)} of CPU`,
      Order: run.sortOrder && code(run.sortOrder),
      Overrides:
        Object.keys(run.overrides).length > 0 && Object.entries(run.overrides).map(([key, value]) => div("", code(`${key}: ${value}`))),
      Lapses: run.state === "RUN_STATE_AWAITING_APPROVAL" && ago(approval?.expireTime),
      [approval?.approved ? "Approved" : "Rejected"]: approval?.decider && [ago(approval.decideTime), ` by ${approval.decider}`],
      Comment: approval?.comment,
      Audit: !run.dryRun && link(`/audit?run=${encodeURIComponent(run.id)}`, "Its entries"),
    }),
  );
}
