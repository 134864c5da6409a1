import { call } from "../../api.js";
import { div, h, link, span } from "../../dom.js";
import { capital } from "../../format.js";
import { navigate, runURL, tableURL, url } from "../../location.js";
import { matchOf, matchOfOnly } from "../../match.js";
import { lacks } from "../../roles.js";
import { action } from "../../ui/actions.js";
import { ago, heading, notice, stateBadge, tabs } from "../../ui/blocks.js";
import { live } from "../../ui/live.js";
import { askToPause, askToResume } from "../controls.js";
import { layoutTab } from "../layout/tab.js";
import { askToRun, whyNoRun } from "../run/actions.js";
import { runListing } from "../run/list.js";
import { flags } from "../tables.js";
import { overviewTab } from "./overview.js";
import { policyTab } from "./policy.js";
import { snapshotsTab } from "./snapshots.js";

/** @type {{path: string, title: string, draw: (name: string) => import("../../dom.js").Child}[]} */
const views = [
  { path: "", title: "Overview", draw: overviewTab },
  { path: "layout", title: "Layout", draw: layoutTab },
  { path: "snapshots", title: "Snapshots", draw: snapshotsTab },
  { path: "policy", title: "Policy", draw: policyTab },
  { path: "runs", title: "Runs", draw: (name) => runListing(() => ({ match: matchOf(name) })) },
];

/** @param {string} name @param {string} [tab] */
export async function tablePage(name, tab) {
  // A name that is unknown gets one error, and not one from each part of the page.
  await call("GetTable", { name });
  const load = () =>
    Promise.all([
      call("GetTable", { name }),
      call("ListRuns", { match: matchOf(name), states: ["RUN_STATE_PENDING", "RUN_STATE_RUNNING", "RUN_STATE_AWAITING_APPROVAL"] }),
    ]);
  return [
    live(
      load,
      ([{ table }, { runs }]) =>
        table &&
        header(
          table,
          runs.filter((run) => run.table === name),
        ),
      2000,
    ),
    tabs("Views of the table", Object.fromEntries(views.map(({ path, title }) => [title, tableURL(name, path)]))),
    (views.find(({ path }) => path === tab) ?? views[0]).draw(name),
  ];
}

/** @param {Api.Table} table @param {Api.Run[]} unfinished */
function header(table, unfinished) {
  const { name, pause, health } = table;
  const barred = lacks("operator", name);
  const plan = async () => navigate(runURL((await call("StartRun", { table: name, dryRun: true })).run?.id ?? ""));
  const lead = div(
    "inline",
    stateBadge(health?.status),
    flags(table),
    span(
      "dotted",
      span("", `Mode: ${table.mode}`),
      table.owner && span("", "Owner: ", link(url("/tables", { owner: table.owner }), table.owner)),
      span("", `Format ${table.formatVersion}`),
      table.scanTime && span("", "Scanned ", ago(table.scanTime)),
    ),
  );
  return [
    heading(
      name,
      lead,
      !pause && action("Pause", { barred }, async () => askToPause(await matchOfOnly(name))),
      action("Plan", { barred, attributes: { "data-tip": "See what a run would do. This changes nothing." } }, plan),
      action("Run", { class: "primary", barred: whyNoRun(table) }, () => askToRun(table)),
    ),
    notice("bad", table.problem),
    table.setAside &&
      notice(
        "bad",
        table.setAside,
        action("Resume", { barred }, async () => askToResume(await matchOfOnly(name))),
      ),
    pause &&
      notice(
        "warn",
        { message: `Paused by ${pause.author}, with all of ${pause.match}`, remedy: pause.reason },
        action("Resume", { barred: lacks("operator", pause.match) }, () => askToResume(pause.match)),
      ),
    unfinished.map(({ id, state, reason }) => {
      const waits = state === "RUN_STATE_AWAITING_APPROVAL";
      return notice(
        waits ? "warn" : "info",
        { message: waits ? "A plan awaits approval" : "A run is under way", remedy: capital(reason) },
        h("a", { class: "button", href: runURL(id) }, waits ? "Review the plan" : "Watch it"),
      );
    }),
  ];
}
