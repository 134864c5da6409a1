import { meter } from "../../charts/meter.js";
import { div, h, span } from "../../dom.js";
import { bytes, duration, instant, millisecondsOf, number, percent } from "../../format.js";
import { card, toneOf } from "../../ui/blocks.js";
import { deleteFiles } from "../tables.js";

/** A key's number, as people type it: "1,000" or "30%". @param {Api.ExplainPolicyResponse} policy @param {string} key */
export function figureOf(policy, key) {
  const text = policy.values.find((value) => value.key === key)?.origins[0]?.value ?? "";
  return parseFloat(text.replace(/[,_]/g, "")) / (text.endsWith("%") ? 100 : 1);
}

/** @param {string} name @param {string} value @param {HTMLElement} bar @param {string} threshold */
const row = (name, value, bar, threshold) =>
  div("signal", div("spread", span("", name), h("strong", {}, value)), bar, div("note", threshold));

/**
 * The planners weigh more than one threshold, so a bar takes its colour from their findings and not from its tick.
 * @param {Api.Health} health
 * @param {Api.Signals} signals
 * @param {Api.ExplainPolicyResponse} policy
 * @param {Api.InspectTableResponse | undefined} detail
 */
export function signalsCard(health, signals, policy, detail) {
  /** @param {string} name @param {string} code @param {import("../../format.js").Figure} value @param {number} limit @param {(value: number) => string} format @param {string} rule */
  function signal(name, code, value, limit, format, rule) {
    const finding = health.findings.find((finding) => finding.code === code);
    const [figure, reach] = [Number(value ?? 0), Math.max(Number(value ?? 0) * 1.05, limit * 1.5)];
    return row(
      name,
      format(figure),
      meter(figure / reach, finding ? toneOf(finding.severity) : "good", [limit / reach]),
      rule.replace("…", format(limit)),
    );
  }
  const [critical, warning] = [figureOf(policy, "health.critical-below"), figureOf(policy, "health.warning-below")];
  const age = signals.oldestSnapshotTime ? Date.now() - instant(signals.oldestSnapshotTime) : 0;
  return card(
    "Signals",
    "A tick marks each threshold",
    div(
      "signals",
      row(
        "Score",
        String(health.score),
        meter(health.score / 100, toneOf(health.status), [critical / 100, warning / 100]),
        `Critical under ${critical}, Warning under ${warning}`,
      ),
      signal(
        "Small files",
        "small-files",
        signals.smallFiles,
        figureOf(policy, "compact.min-input-files"),
        number,
        "Merged from … in a partition",
      ),
      detail && signal("Median file", "small-files", signals.fileSizes?.median, Number(detail.minFileSize), bytes, "Small under …"),
      detail && signal("Largest file", "oversized-files", signals.fileSizes?.max, Number(detail.maxFileSize), bytes, "Split above …"),
      signal(
        "Deleted rows",
        "deleted-rows",
        signals.deletedRowRatio,
        figureOf(policy, "compact.delete-ratio-threshold"),
        percent,
        "A file is rewritten from …",
      ),
      signal(
        "Delete files",
        "delete-files",
        deleteFiles(signals),
        figureOf(policy, "deletes.min-input-files"),
        number,
        "Position deletes are merged from …",
      ),
      signal(
        "Manifests",
        "fragmented-manifests",
        signals.manifests,
        figureOf(policy, "manifests.min-input-files"),
        number,
        "Rewritten from … small ones",
      ),
      signal("Oldest snapshot", "old-snapshots", age, millisecondsOf(signals.retentionAge), duration, "May expire after …"),
      signals.clusteringDepth > 0 &&
        signal("Clustering depth", "overlapping-files", signals.clusteringDepth, 1, number, "… is fully sorted"),
    ),
  );
}
