import { call } from "../api.js";
import { div, h, link, span } from "../dom.js";
import { capital, dateTime, instant } from "../format.js";
import { param, url } from "../location.js";
import { holdsAnywhere } from "../roles.js";
import { badge, empty, heading } from "../ui/blocks.js";
import { filterBar, textFilter } from "../ui/forms.js";
import { grid, pager, runLink } from "../ui/grid.js";
import { live } from "../ui/live.js";

/** @type {Record<string, import("../ui/blocks.js").Tone>} */
const tones = { ok: "good", denied: "warn", failed: "bad" };

const load = () =>
  call("ListAudit", {
    match: param("match"),
    actor: param("actor"),
    runId: param("run"),
    newestFirst: true,
    pageSize: 50,
    pageToken: param("page"),
  });

export const auditPage = () => [
  heading("Audit", "Who did what, the newest first. Nothing changes or removes an entry."),
  holdsAnywhere("admin")
    ? [
        filterBar(
          textFilter("match", "Table, namespace or glob"),
          textFilter("actor", "Actor, as in token:airflow"),
          textFilter("run", "Run id"),
        ),
        live(load, draw),
      ]
    : empty(
        "approvals",
        "Only an admin may read the audit trail",
        "Ask for the admin role, or see a run's own page for who started and approved it.",
      ),
];

/** @param {Api.ListAuditResponse} page */
function draw({ entries, nextPageToken }) {
  if (!entries.length)
    return empty(
      "audit",
      "No entries here",
      "Changes and denied calls are recorded, and reads are not. An actor or a run must be typed in full.",
    );
  return div(
    "card",
    grid("Audit trail", entries, [
      { title: "Time", class: "tight", cell: ({ actionTime }) => span("muted", dateTime(instant(actionTime))) },
      { title: "Actor", class: "tight", cell: ({ actor }) => link(url("/audit", { actor }), actor) },
      {
        title: "Action",
        class: "wide",
        cell: ({ action, subject, detail }) => [h("strong", {}, action), " ", subject || "the whole lake", div("muted", detail)],
      },
      { title: "Outcome", cell: ({ outcome }) => badge(tones[outcome] ?? "plain", outcome === "ok" ? "OK" : capital(outcome)) },
      { title: "Run", class: "tight", cell: ({ runId }) => runLink(runId) },
    ]),
    pager(nextPageToken),
  );
}
