import { call } from "../../api.js";
import { legend } from "../../charts/frame.js";
import { stepChart } from "../../charts/steps.js";
import { div, h } from "../../dom.js";
import { day, instant } from "../../format.js";
import { choice, runURL } from "../../location.js";
import { matchOf } from "../../match.js";
import { card, empty, toneOf } from "../../ui/blocks.js";
import { segmentFilter } from "../../ui/forms.js";
import { runTip } from "../run/list.js";
import { deleteFiles } from "../tables.js";
import { figureOf } from "./signals.js";

const periods = { "7d": "7 days", "30d": "30 days", "365d": "Year" };

/** @param {string} name */
export async function loadHistory(name) {
  const startTime = new Date(Date.now() - parseInt(choice("period", periods)) * day).toISOString();
  const [{ points, nextPageToken }, { runs }] = await Promise.all([
    call("ListHealthHistory", { table: name, startTime, pageSize: 1000 }),
    call("ListRuns", { match: matchOf(name), startTime, states: ["RUN_STATE_SUCCEEDED", "RUN_STATE_FAILED"], pageSize: 100 }),
  ]);
  return { points: points.toReversed(), isCut: Boolean(nextPageToken), runs: runs.filter(({ table }) => table === name) };
}

/** @param {Awaited<ReturnType<typeof loadHistory>>} history @param {Api.ExplainPolicyResponse} policy */
export function historyCard({ points, isCut, runs }, policy) {
  const events = runs.map((run) => ({ time: instant(run.endTime), tone: toneOf(run.state), tip: runTip(run), href: runURL(run.id) }));
  /** @param {string} name @param {(signals: Api.Signals, score: number) => string | number} figure @param {object} [options] */
  function trend(name, figure, options) {
    const values = points.map(({ scanTime, signals, score }) => ({
      time: instant(scanTime),
      values: [signals ? Number(figure(signals, score)) : 0],
    }));
    return div(
      "",
      h("h3", {}, name),
      stepChart(`${name} over time`, { series: [{ name, tone: "info" }], points: values, events, height: 140, ...options }),
    );
  }
  const thresholds = [
    { value: figureOf(policy, "health.warning-below"), tone: "warn" },
    { value: figureOf(policy, "health.critical-below"), tone: "bad" },
  ];
  const hasDeletes = points.some(({ signals }) => signals && deleteFiles(signals) > 0);
  return card(
    "Trends",
    [
      legend([
        { name: "Run", tone: "good" },
        { name: "Failed run", tone: "bad" },
      ]),
      segmentFilter("period", "Period", periods),
    ],
    points.length
      ? div(
          "columns",
          trend("Score", (_, score) => score, { reach: 100, thresholds }),
          trend("Data files", (signals) => signals.dataFiles),
          trend("Snapshots", (signals) => signals.snapshots),
          hasDeletes ? trend("Delete files", deleteFiles) : trend("Manifests", (signals) => signals.manifests),
        )
      : empty("audit", "No scans in this period", "Choose a longer one."),
    isCut && h("p", { class: "muted" }, "These are the last 1,000 scans that found a change."),
  );
}
