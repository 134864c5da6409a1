import { call } from "../api.js";
import { div, h, link, span } from "../dom.js";
import { word } from "../format.js";
import { param, runURL } from "../location.js";
import { ago, badge, empty, factList, heading, sentence, stateBadge } from "../ui/blocks.js";
import { filterBar, textFilter } from "../ui/forms.js";
import { pager, tableLink } from "../ui/grid.js";
import { live } from "../ui/live.js";
import { decisionButtons } from "./run/actions.js";

const load = () =>
  call("ListRuns", { match: param("match"), states: ["RUN_STATE_AWAITING_APPROVAL"], pageSize: 20, pageToken: param("page") });

export const approvalsPage = () => [
  heading("Approvals", "These plans change nothing until a person agrees.", filterBar(textFilter("match", "Table, namespace or glob"))),
  live(
    load,
    ({ runs, nextPageToken }) =>
      runs.length
        ? [runs.map(planCard), pager(nextPageToken)]
        : empty(
            "done",
            "No plan awaits approval",
            "Runs wait here for tables whose policy has `mode: approve`.",
            link("/policies", "See the policies"),
          ),
    3000,
  ),
];

/** @param {Api.Run} run */
function planCard(run) {
  const work = run.steps.filter(({ state, plan }) => plan && state === "RUN_STATE_PENDING");
  return h(
    "article",
    { class: "card", "aria-label": run.table },
    h(
      "header",
      {},
      div(
        "inline",
        h("h2", {}, tableLink(run.table)),
        stateBadge(run.healthBefore?.status),
        run.approval?.deletes && badge("second", "Deletes files"),
      ),
      div(
        "actions",
        h("a", { class: "button", href: runURL(run.id) }, run.approval?.deletes ? "Review the plan and its files" : "Review the plan"),
        decisionButtons(run),
      ),
    ),
    factList(Object.fromEntries(work.map(({ step, plan }) => [word(step), sentence(plan?.summary ?? "")]))),
    div(
      "dotted muted",
      span("", "Planned ", ago(run.createTime), ` by ${run.requester}`),
      span("", "Lapses ", ago(run.approval?.expireTime)),
      run.reason && span("", sentence(run.reason)),
    ),
  );
}
