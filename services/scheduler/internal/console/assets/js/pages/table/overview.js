import { call } from "../../api.js";
import { code, div, h, link, span } from "../../dom.js";
import { bytes, count, number, short } from "../../format.js";
import { tableURL, url } from "../../location.js";
import { matchOf } from "../../match.js";
import { ago, card, empty, factList, prose, sentence, stat, stateBadge } from "../../ui/blocks.js";
import { live } from "../../ui/live.js";
import { fileCards } from "./files.js";
import { historyCard, loadHistory } from "./history.js";
import { signalsCard } from "./signals.js";

/**
 * Reading a table's manifests is costly, so it is done again only after a scan. Any scan counts, since a new tag,
 * column or partition field leaves the table's health as it was.
 * @param {string} name
 */
export function inspector(name) {
  /** @type {{version: string, detail: Api.InspectTableResponse} | undefined} */
  let known;
  return async () => {
    const { table } = await call("GetTable", { name });
    const version = table?.scanTime ?? "";
    if (known?.version !== version) known = { version, detail: await call("InspectTable", { name }) };
    return known.detail;
  };
}

/** @param {string} name */
export function overviewTab(name) {
  const inspect = inspector(name);
  const load = async () => {
    const [{ table }, policy, detail, history] = await Promise.all([
      call("GetTable", { name }),
      call("ExplainPolicy", { table: name }),
      inspect().catch(() => undefined),
      loadHistory(name),
    ]);
    return { table: table && { ...table, scanTime: undefined }, policy, detail, history };
  };
  return [
    live(
      load,
      ({ table, policy, detail, history }) => {
        const { health } = table ?? {};
        if (!table || !health?.signals)
          return empty("tables", "This table has not been measured yet", "Its health appears after its first scan.");
        return [
          totals(health, health.signals),
          div(
            "columns",
            signalsCard(health, health.signals, policy, detail),
            div("stack", findingsCard(name, health), aboutCard(table, detail)),
          ),
          historyCard(history, policy),
        ];
      },
      3000,
    ),
    live(inspect, fileCards),
  ];
}

/** @param {Api.Health} health @param {Api.Signals} signals */
const totals = ({ score, storage }, signals) =>
  div(
    "stats",
    stat("Score", score, "out of 100"),
    stat("Data", bytes(signals.dataBytes), `${short(signals.rows)} rows`),
    stat("Data files", number(signals.dataFiles), `in ${count(signals.partitions, "partition")}`),
    stat(
      "Last written",
      ago(signals.writeTime) ?? "–",
      signals.writeTime ? `${count(signals.commitsPerHour, "commit")} an hour` : "No snapshot is a writer's",
    ),
    stat(
      "Storage reclaimed",
      bytes(storage?.deletedBytes),
      `${bytes(Number(storage?.waitingBytes ?? 0) + Number(storage?.trashBytes ?? 0))} more to come`,
    ),
  );

/** @param {string} name @param {Api.Health} health */
function findingsCard(name, { findings }) {
  const items = findings.map(({ severity, code, summary, remedy, penalty }) =>
    h(
      "li",
      {},
      stateBadge(severity),
      div(
        "grow",
        h("strong", {}, sentence(summary)),
        div("muted", code === "better-layout" ? link(tableURL(name, "layout"), "Compare the layouts") : prose(remedy)),
      ),
      penalty > 0 && span("muted figure", `−${penalty} points`),
    ),
  );
  return card(
    "Findings",
    "",
    items.length ? h("ul", { class: "list" }, items) : empty("done", "Nothing to cure", "Maintenance would not improve this table."),
  );
}

/** @param {Api.Table} table @param {Api.InspectTableResponse | undefined} detail */
const aboutCard = ({ name, location, standing, health }, detail) =>
  card(
    "About",
    "",
    factList({
      "Partitioned by": detail?.partitionFields.length ? code(detail.partitionFields.join(", ")) : "",
      "Sorted by": health?.signals?.sortOrder && code(health.signals.sortOrder),
      Automation: standing && prose(`No run now: ${standing}`),
      Trash:
        Number(health?.storage?.trashFiles) > 0 &&
        link(url("/trash", { match: matchOf(name) }), count(health?.storage?.trashFiles, "file")),
      Location: span("mono", location),
    }),
  );
