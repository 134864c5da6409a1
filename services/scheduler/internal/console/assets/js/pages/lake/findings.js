import { div, h, link, span } from "../../dom.js";
import { number } from "../../format.js";
import { param, tableURL, url } from "../../location.js";
import { card, empty, prose, sentence, stateBadge } from "../../ui/blocks.js";
import { tableLink } from "../../ui/grid.js";

const severities = ["SEVERITY_CRITICAL", "SEVERITY_WARNING", "SEVERITY_INFO"];

/** Where each matter is dealt with, if not on its table's page. @type {Record<string, string>} */
const desks = {
  "catalog-unlisted": "/controls",
  "awaiting-approval": "/approvals",
  "policy-fits-nothing": "/policies",
  "execute-off": "/controls",
  paused: "/controls",
  "files-overdue": "/trash?state=waiting",
};

/** @param {Api.GetLakeSummaryResponse} summary @param {Api.Table[]} worst The tables with the lowest scores. */
export function findingsCard({ attention, attentionCount }, worst) {
  const matters = attention.map(({ subject, code, severity, problem }) => ({
    severity,
    subject,
    href: desks[code] ?? tableURL(subject),
    penalty: 0,
    ...(code === "awaiting-approval"
      ? { summary: "A plan awaits approval", remedy: "" }
      : { summary: problem?.message ?? "", remedy: problem?.remedy ?? "" }),
  }));
  const findings = worst.flatMap(({ name, health }) =>
    (health?.findings ?? []).map((finding) => ({
      ...finding,
      subject: name,
      href: tableURL(name, finding.code === "better-layout" ? "layout" : ""),
      remedy: "",
    })),
  );
  const ranked = [...matters, ...findings].sort(
    (a, b) => severities.indexOf(a.severity) - severities.indexOf(b.severity) || b.penalty - a.penalty,
  );
  const items = ranked.map(({ severity, subject, href, summary, remedy, penalty }) =>
    h(
      "li",
      {},
      stateBadge(severity),
      div("grow", tableLink(subject, href), div("", sentence(summary)), div("muted", prose(remedy))),
      penalty > 0 && span("muted figure", `−${penalty} points`),
    ),
  );
  return card(
    "Findings",
    link(url("/tables", { match: param("scope") }), "Tables, the worst first"),
    items.length
      ? div("scroll short", h("ul", { class: "list" }, items))
      : empty("done", "Nothing needs you", "Findings appear here, the most severe first."),
    attentionCount > attention.length &&
      h("p", { class: "muted" }, `And ${number(attentionCount - attention.length)} more. Narrow the scope to see them.`),
  );
}
