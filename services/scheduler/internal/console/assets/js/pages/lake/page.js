import { call } from "../../api.js";
import { meterList } from "../../charts/meter.js";
import { donut } from "../../charts/donut.js";
import { div, h, link, span } from "../../dom.js";
import { bytes, count, day, duration, money, number, percent, second } from "../../format.js";
import { choice, param, url } from "../../location.js";
import { card, empty, heading, prose, stat } from "../../ui/blocks.js";
import { filterBar, segmentFilter, textFilter } from "../../ui/forms.js";
import { live } from "../../ui/live.js";
import { runTimeline } from "../run/list.js";
import { modes } from "../tables.js";
import { findingsCard } from "./findings.js";
import { healthTrend, loadFirstHours, outlayTrend, statuses } from "./trend.js";

const periods = { "1d": "24 hours", "3d": "3 days", "30d": "30 days", "365d": "Year" };
const timelineRuns = 200;

export const lakePage = () => [
  heading(
    "Lake",
    "How your tables are doing, and what needs you.",
    filterBar(textFilter("scope", "Catalog or namespace"), segmentFilter("period", "Period", periods)),
  ),
  // The summary reads every table, so a large lake is asked less often.
  live(load, draw, ({ summary }) => (summary.tables > 1000 ? 30 : 5) * second),
];

async function load() {
  const [match, days] = [param("scope"), parseInt(choice("period", periods))];
  const [summary, trend, { tables }, { runs }] = await Promise.all([
    call("GetLakeSummary", { match }),
    call("GetLakeTrend", { scope: match, days }),
    call("ListTables", { match, orderBy: "score", pageSize: 30 }),
    call("ListRuns", { match, pageSize: timelineRuns, startTime: new Date(Date.now() - days * day).toISOString() }),
  ]);
  const firstHours = tables.length === summary.tables ? await loadFirstHours(trend, tables) : [];
  return { summary, trend, tables, runs, firstHours };
}

/** @param {Awaited<ReturnType<typeof load>>} data */
function draw({ summary, trend, tables, runs, firstHours }) {
  if (!summary.tables) {
    const advice = param("scope")
      ? "Type the whole name of a catalog or a namespace."
      : "Serac lists your catalogs when it starts. If none appears, run `serac doctor`.";
    return [empty("lake", "No tables here yet", advice), summary.attention.length > 0 && findingsCard(summary, [])];
  }
  return [
    totals(summary, trend),
    div("columns narrow-first", healthCard(summary), healthTrend(trend, firstHours)),
    div(
      "columns",
      findingsCard(summary, tables),
      card(
        "Runs",
        link(url("/runs", { match: param("scope") }), runs.length < timelineRuns ? "All runs" : `The last ${timelineRuns}; see all`),
        runs.length
          ? runTimeline(runs)
          : empty("runs", "No runs in this period", "Open a table and press Run, or let a policy start them."),
      ),
    ),
    div("columns narrow-first", coverageCard(summary), outlayTrend(trend)),
  ];
}

/** @param {Api.GetLakeSummaryResponse} summary @param {Api.GetLakeTrendResponse} trend */
function totals(summary, { total, prices }) {
  const unpriced = () => prose("Configure `prices` for money");
  return div(
    "stats",
    stat("Tables", number(summary.tables), `${bytes(summary.dataBytes)} of data`),
    stat("Backlog", count(summary.backlogTables, "table"), `${bytes(summary.backlogBytes)} planned for rewrite`),
    stat(
      "Storage reclaimed",
      bytes(total?.bytesDeleted),
      prices?.storageTibMonth ? `Saves ${money(total?.storageSavedPerMonth ?? 0, prices.currency)} a month` : unpriced(),
    ),
    stat(
      "Compute spent",
      `${duration((total?.cpuSeconds ?? 0) * second)} CPU`,
      prices?.cpuHour ? `Cost ${money(total?.computeCost ?? 0, prices.currency)}` : unpriced(),
    ),
    stat("Runs succeeded", number(total?.runsSucceeded), `${number(total?.runsFailed)} failed, ${number(summary.activeRuns)} under way`),
  );
}

/** @param {Api.GetLakeSummaryResponse} summary */
function healthCard(summary) {
  const slices = statuses
    .map(({ key, ...status }) => ({
      ...status,
      value: summary[key],
      href: url("/tables", { match: param("scope"), status: key === "unmeasured" ? "" : key }),
    }))
    .filter(({ tone, value }) => tone !== "plain" || value > 0);
  return card(
    "Health",
    "",
    div(
      "split",
      donut("Tables by health", slices, percent(summary.healthy / summary.tables), "healthy"),
      div(
        "",
        slices.map(({ name, tone, value, href }) =>
          h("a", { class: "spread", href }, span(`key ${tone}`, name), h("strong", {}, number(value))),
        ),
      ),
    ),
  );
}

/** @param {Api.GetLakeSummaryResponse} summary */
function coverageCard({ modes: counts, tables }) {
  const rows = Object.entries(modes).map(([mode, name]) => ({
    name: link(url("/tables", { match: param("scope"), mode }), name),
    share: (counts[mode] ?? 0) / tables,
    tone: mode === "auto" || mode === "approve" ? "info" : "plain",
    text: number(counts[mode]),
  }));
  const covered = (counts.auto ?? 0) + (counts.approve ?? 0);
  return card(
    "Coverage",
    link("/policies", "Policies"),
    stat("", percent(covered / tables), "of tables get runs without anyone asking"),
    meterList(rows),
  );
}
