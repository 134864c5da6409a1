import { call } from "../../api.js";
import { columnChart } from "../../charts/columns.js";
import { legend } from "../../charts/frame.js";
import { stepChart } from "../../charts/steps.js";
import { bytes, day, duration, instant, millisecondsOf, money, number, second, word } from "../../format.js";
import { card } from "../../ui/blocks.js";

export const statuses = /** @type {const} */ ([
  { key: "healthy", name: "Healthy", tone: "good" },
  { key: "warning", name: "Warning", tone: "warn" },
  { key: "critical", name: "Critical", tone: "bad" },
  { key: "unmeasured", name: "Unmeasured", tone: "plain" },
]);
const measured = statuses.slice(0, 3);

/**
 * The trend goes by the hour, so that of a new lake would be a column or two. A few tables' own histories show more.
 * @param {Api.GetLakeTrendResponse} trend
 * @param {Api.Table[]} tables All of them.
 */
export async function loadFirstHours(trend, tables) {
  if (millisecondsOf(trend.interval) >= day || trend.points.filter((point) => point.tables).length > 3) return [];
  const histories = await Promise.all(
    tables.map(({ name }) => call("ListHealthHistory", { table: name, startTime: trend.points[0].startTime })),
  );
  const scans = histories.flatMap(({ points }, table) =>
    points.map(({ scanTime, status }) => ({ table, time: instant(scanTime), name: word(status) })),
  );
  const current = tables.map(() => "");
  return scans
    .sort((a, b) => a.time - b.time)
    .flatMap(({ table, time, name }) => {
      if (current[table] === name) return [];
      current[table] = name;
      return { time, values: measured.map((status) => current.filter((name) => name === status.name).length) };
    });
}

/** Days are those of UTC, and hours are shown in the browser's zone. @param {Api.GetLakeTrendResponse} trend @param {Api.TrendPoint} point */
function nameOf(trend, point) {
  const start = new Date(instant(point.startTime));
  if (millisecondsOf(trend.interval) >= day)
    return start.toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" });
  return start.toLocaleString(undefined, {
    weekday: trend.points.length > 24 ? "short" : undefined,
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
  });
}

/** @param {Api.GetLakeTrendResponse} trend @param {{time: number, values: number[]}[]} firstHours */
export function healthTrend(trend, firstHours) {
  const title = "Tables by health, over time";
  const columns = trend.points.map((point) => {
    const parts = statuses.map(({ key, name, tone }) => ({ name, tone, value: point.tables?.[key] ?? 0 }));
    const lines = point.tables ? parts.map(({ name, value }) => `${name}: ${number(value)}`) : ["No server was running"];
    return { name: nameOf(trend, point), tip: [nameOf(trend, point), ...lines].join("\n"), parts };
  });
  return card(
    "Trend",
    legend(measured),
    firstHours.length ? stepChart(title, { series: measured, points: firstHours }) : columnChart(title, columns, { height: 170 }),
  );
}

/** @param {Api.GetLakeTrendResponse} trend */
export function outlayTrend(trend) {
  const series = /** @type {const} */ ([
    { key: "bytesRewritten", name: "Rewritten", tone: "info" },
    { key: "bytesDeleted", name: "Reclaimed", tone: "second" },
  ]);
  const columns = trend.points.map((point) => {
    const { outlay } = point;
    const parts = series.map(({ key, name, tone }) => ({ name, tone, value: Number(outlay?.[key]) }));
    const cost = trend.prices?.cpuHour ? `, ${money(outlay?.computeCost ?? 0, trend.prices.currency)}` : "";
    const lines = [
      ...parts.map(({ name, value }) => `${name}: ${bytes(value)}`),
      `Compute: ${duration((outlay?.cpuSeconds ?? 0) * second)}${cost}`,
      `Runs: ${number(outlay?.runsSucceeded)} succeeded, ${number(outlay?.runsFailed)} failed`,
    ];
    return { name: nameOf(trend, point), tip: [nameOf(trend, point), ...lines].join("\n"), parts };
  });
  return card("Work done", legend([...series]), columnChart("Bytes rewritten and reclaimed, over time", columns, { inBytes: true }));
}
