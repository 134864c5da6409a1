import { call } from "../../api.js";
import { legend } from "../../charts/frame.js";
import { meter } from "../../charts/meter.js";
import { timeline } from "../../charts/timeline.js";
import { div, h, span } from "../../dom.js";
import { capital, dateTime, duration, instant, word } from "../../format.js";
import { param, runURL } from "../../location.js";
import { ago, badge, card, empty, sentence, stateBadge, toneOf } from "../../ui/blocks.js";
import { grid, pager, runLink, tableLink } from "../../ui/grid.js";
import { live } from "../../ui/live.js";
import { isActive, isPlan, outcome, runShare } from "./effect.js";

const mostLanes = 12;

/** @param {Api.Run} run */
export const runTip = (run) => [`${run.table}: ${word(run.state)}`, dateTime(instant(run.createTime)), ...outcome(run)].join("\n");

/** The tables with the newest runs get a lane each. @param {Api.Run[]} runs */
export function runTimeline(runs) {
  const tables = [...new Set(runs.map(({ table }) => table))];
  const named = new Set(tables.slice(0, tables.length > mostLanes ? mostLanes - 1 : mostLanes));
  const stretches = runs.map((run) => ({
    lane: named.has(run.table) ? run.table : `${tables.length - named.size} more tables`,
    start: instant(run.createTime),
    end: instant(run.endTime),
    tone: toneOf(run.state),
    tip: runTip(run),
    href: runURL(run.id),
  }));
  const states = [...new Set(runs.map(({ state }) => state))].sort();
  return [timeline("Timeline of runs", stretches), legend(states.map((state) => ({ name: word(state), tone: toneOf(state) })))];
}

/** @param {Api.Run} run */
function result(run) {
  if (isActive(run))
    return div("score", meter(runShare(run), "info"), span("muted", word(run.steps.find(({ endTime }) => !endTime)?.step ?? "")));
  if (run.problem) return sentence(run.problem.message);
  return span(isPlan(run) ? "muted" : "", capital(outcome(run).join(", ")) || span("muted", "No change"));
}

/** @param {Api.Run} run */
const scores = ({ healthBefore: before, healthAfter: after }) =>
  before &&
  h(
    "span",
    { class: "tight" },
    after && after.score !== before.score ? [`${before.score} → `, badge(toneOf(after.status), after.score)] : before.score,
  );

/** @param {() => Api.Calls["ListRuns"]["request"]} filters */
export function runListing(filters) {
  const load = () => call("ListRuns", { ...filters(), pageToken: param("page") });
  /** @param {Api.ListRunsResponse} page */
  function draw({ runs, nextPageToken }) {
    if (!runs.length)
      return empty(
        "runs",
        "No runs here",
        location.search ? "Loosen the filters to see more." : "Press Run on a table, or give it a policy with `mode: auto`.",
      );
    return [
      card("Timeline", "", runTimeline(runs)),
      div(
        "card",
        grid("Runs", runs, [
          { title: "Run", class: "tight", cell: ({ id }) => runLink(id) },
          { title: "Table", cell: ({ table }) => tableLink(table) },
          { title: "State", cell: ({ state }) => stateBadge(state) },
          { title: "Result", class: "wide", cell: result },
          { title: "Score", cell: scores },
          { title: "Trigger", cell: ({ trigger }) => word(trigger) },
          { title: "Started", class: "figure", cell: ({ createTime }) => ago(createTime) },
          {
            title: "Took",
            class: "figure",
            cell: ({ createTime, endTime }) => endTime && duration(instant(endTime) - instant(createTime)),
          },
        ]),
        pager(nextPageToken),
      ),
    ];
  }
  return live(load, draw, ({ runs }) => (runs.some(isActive) ? 1000 : 3000));
}
