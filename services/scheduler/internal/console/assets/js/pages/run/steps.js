import { meter } from "../../charts/meter.js";
import { div, h, span } from "../../dom.js";
import { bytes, count, duration, instant, number, word } from "../../format.js";
import { ago, badge, disclosure, notice, sentence, stateBadge } from "../../ui/blocks.js";
import { grid } from "../../ui/grid.js";
import { snapshotGrid } from "../table/snapshots.js";
import { isPlan, phrases, stepShare } from "./effect.js";

/** @param {Api.Run} run */
export const stepList = (run) =>
  h(
    "ol",
    { class: "steps" },
    run.steps.map((step) => stepItem(step, isPlan(run))),
  );

/** @param {Api.RunStep} step @param {boolean} planned */
function stepItem(step, planned) {
  const { plan, progress, state, startTime, endTime } = step;
  const changes = phrases([step], planned);
  const isIdle = !changes.length && !plan?.actionCount && state === "RUN_STATE_SUCCEEDED";
  const isReady = planned && plan && !step.problem;
  const status = isIdle
    ? span("muted", "Nothing to do")
    : isReady
      ? badge("info", plan.estimate ? "Estimated" : "Planned")
      : stateBadge(state);
  return h(
    "li",
    { class: isIdle ? "idle" : isReady ? "planned" : word(state).toLowerCase() },
    div(
      "spread",
      div("inline", h("h3", {}, word(step.step)), status),
      !planned && startTime && endTime && span("muted", duration(instant(endTime) - instant(startTime))),
    ),
    plan && div(isIdle ? "muted" : "", sentence(plan.summary)),
    state === "RUN_STATE_RUNNING" && progress && progress.groups > 0 && progressBar(step, progress),
    changes.length > 0 &&
      div(
        "inline",
        changes.map((change) => span("chip", change)),
      ),
    notice("bad", step.problem),
    notice("info", step.remainder),
    plan?.warnings.map((warning) => notice("warn", warning)),
    plan && details(step, plan),
  );
}

/** @param {Api.RunStep} step @param {Api.Progress} progress */
const progressBar = (step, progress) =>
  h(
    "div",
    { role: "progressbar", "aria-label": word(step.step), "aria-valuenow": Math.round(stepShare(step) * 100) },
    meter(stepShare(step), "info"),
    div(
      "note",
      `${bytes(progress.bytesDone)} of ${bytes(progress.bytes)}. Of ${count(progress.groups, "group")}, ${progress.groupsWritten} written and ${progress.groupsCommitted} committed`,
      progress.groupsReplanned > 0 && `, ${progress.groupsReplanned} planned again`,
      progress.groupsFailed > 0 && `, ${progress.groupsFailed} failed`,
    ),
  );

/** A plan cuts its longest lists short. @param {number} listed @param {number} all */
const partOf = (listed, all) => listed < all && div("note", `These are the first ${number(listed)} of ${number(all)}.`);

/** @param {Api.RunStep} step @param {Api.Plan} plan */
function details(step, { actions, actionCount, snapshots, refs, pins, predicted, skips: plannedSkips }) {
  const skips = [...plannedSkips, ...step.skips];
  return [
    (step.step === "STEP_COMPACT" || step.step === "STEP_DELETES") &&
      actions.length > 0 &&
      disclosure(
        count(actionCount, "file group"),
        partOf(actions.length, actionCount),
        grid("File groups", actions, [
          { title: "Partition", cell: ({ partition }) => span("mono", partition || "whole table") },
          { title: "Why", cell: ({ reason }) => sentence(reason) },
          { title: "Files in", class: "figure", cell: ({ inputFiles }) => number(inputFiles) },
          { title: "Size", class: "figure", cell: ({ inputBytes }) => bytes(inputBytes) },
          { title: "Files out", class: "figure", cell: ({ outputFiles }) => number(outputFiles) },
        ]),
      ),
    snapshots.length > 0 &&
      disclosure("The snapshots that go", partOf(snapshots.length, Number(predicted?.snapshotsExpired)), snapshotGrid(snapshots)),
    refs.length > 0 && div("", `Branches and tags that go: ${refs.join(", ")}`),
    pins.length > 0 &&
      disclosure(
        "What keeps the other snapshots",
        grid("Snapshots that stay", pins, [
          { title: "Why they stay", cell: ({ reason }) => sentence(reason) },
          { title: "Snapshots", class: "figure", cell: (pin) => number(pin.snapshots) },
          { title: "They hold", class: "figure", cell: (pin) => bytes(pin.bytes) },
          { title: "May go", class: "figure", cell: ({ endTime }) => ago(endTime) },
        ]),
      ),
    skips.length > 0 &&
      disclosure(
        "Files left alone",
        grid("Files left alone", skips, [
          { title: "Why", cell: ({ reason }) => sentence(reason) },
          { title: "Files", class: "figure", cell: ({ files }) => number(files) },
          { title: "Such as", cell: ({ example }) => span("mono", example) },
        ]),
      ),
    step.snapshotIds.length > 0 && div("note", "Committed ", span("mono", step.snapshotIds.join(", "))),
  ];
}
