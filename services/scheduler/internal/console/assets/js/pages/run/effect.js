import { bytes, count, number, sum } from "../../format.js";

/** Puts what some steps changed, or would change, into a few phrases. @param {Api.RunStep[]} steps @param {boolean} planned */
export function phrases(steps, planned) {
  /** @param {keyof Api.Effect} key */
  const total = (key) => sum(steps, ({ plan, effect }) => (planned ? plan?.predicted : effect)?.[key]);
  const tense = planned ? "to be " : "";
  /** @param {keyof Api.Effect} removed @param {keyof Api.Effect} added @param {string} noun */
  const swap = (removed, added, noun) => total(removed) + total(added) > 0 && `${number(total(removed))} → ${count(total(added), noun)}`;
  /** @param {keyof Api.Effect} key @param {string} noun @param {string} verb @param {keyof Api.Effect} [size] */
  const tally = (key, noun, verb, size) =>
    total(key) > 0 && `${count(total(key), noun)} ${tense}${verb}${size ? ` (${bytes(total(size))})` : ""}`;
  return [
    swap("dataFilesRemoved", "dataFilesAdded", "data file"),
    swap("deleteFilesRemoved", "deleteFilesAdded", "delete file"),
    swap("manifestsRemoved", "manifestsAdded", "manifest"),
    tally("deletedRowsDropped", "deleted row", "dropped"),
    tally("snapshotsExpired", "snapshot", "expired"),
    tally("snapshotsUndone", "commit", "undone"),
    tally("refsRemoved", "ref", "removed"),
    tally("filesFreed", "file", "freed", "bytesFreed"),
    tally("filesTrashed", "file", "trashed", "bytesTrashed"),
    tally("filesDeleted", "file", "deleted", "bytesDeleted"),
    tally("filesKept", "file", "kept"),
    tally("filesRestored", "file", "restored"),
    tally("statisticsFilesAdded", "statistics file", "written"),
    tally("floorsRecorded", "floor", "recorded"),
    total("layoutsChanged") > 0 && `layout ${tense}changed`,
  ].filter((phrase) => phrase !== false);
}

/** @param {Api.Run} run */
export const isActive = ({ state }) => state === "RUN_STATE_PENDING" || state === "RUN_STATE_RUNNING";

/** @param {Api.Run} run */
export const isPlan = (run) => run.dryRun || run.state === "RUN_STATE_AWAITING_APPROVAL";

/** @param {Api.Run} run */
export const outcome = (run) => phrases(run.steps, isPlan(run));

/** @param {Api.RunStep} step */
export const stepShare = ({ endTime, progress }) => (endTime ? 1 : Number(progress?.bytesDone ?? 0) / (Number(progress?.bytes) || 1));

/** @param {Api.Run} run */
export const runShare = ({ steps }) => sum(steps, stepShare) / (steps.length || 1);
