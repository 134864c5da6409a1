import { call } from "../api.js";
import { div, h, show, span } from "../dom.js";
import { count } from "../format.js";
import { lacks, lacksEverywhere } from "../roles.js";
import { action, confirm, toast } from "../ui/actions.js";
import { ago, badge, card, empty, heading, prose, sentence, stateBadge } from "../ui/blocks.js";
import { answer, checkbox, field, input } from "../ui/forms.js";
import { grid } from "../ui/grid.js";
import { live } from "../ui/live.js";

const switches = /** @type {const} */ ([
  {
    name: "SWITCH_NAME_EXECUTE",
    title: "Execute",
    role: "operator",
    what: "Whether Serac may change tables.",
    on: "Runs start again, as policies and people ask.",
    off: "No run starts, and those under way are cancelled before their next commit. Scans and plans go on.",
  },
  {
    name: "SWITCH_NAME_DELETE",
    title: "Delete",
    role: "admin",
    what: "Whether Serac may delete files.",
    on: "Files that have fallen due are purged, beginning now. What is deleted cannot be brought back.",
    off: "Purges stop before their next batch. Files that runs free wait on the ledger.",
  },
]);

export const controlsPage = () => [
  heading("Controls", "Stop Serac everywhere, or for a part of the lake."),
  live(
    () => Promise.all([call("ListSwitches", {}), call("ListPauses", {})]),
    ([{ switches: values }, { pauses }]) => [
      div(
        "columns",
        switches.map((kind) =>
          switchCard(
            kind,
            values.filter(({ name }) => name === kind.name),
          ),
        ),
      ),
      pausesCard(pauses),
    ],
  ),
  connectionsCard(),
];

/** @param {typeof switches[number]} kind @param {Api.Switch[]} values */
function switchCard({ name, title, role, what, ...effects }, values) {
  /** @param {string} catalog @param {boolean} on */
  function ask(catalog, on) {
    const state = on ? "on" : "off";
    const body = [
      h("p", {}, effects[state]),
      !catalog && !on && h("p", {}, "This also turns it off for every catalog that has its own value."),
    ];
    const danger = name === "SWITCH_NAME_DELETE" ? on : !on;
    confirm(
      { title: `Turn ${title.toLowerCase()} ${state} for ${catalog || "the whole lake"}?`, verb: `Turn ${state}`, danger, body },
      () => call("SetSwitch", { name, catalog, on }),
    );
  }
  const forCatalog = () =>
    confirm(
      {
        title: `Set ${title.toLowerCase()} for one catalog`,
        verb: "Set the switch",
        body: [
          field("Catalog", input({ name: "catalog", required: true, pattern: ".*\\S.*" })),
          checkbox(["On. ", effects.on], { name: "on" }),
        ],
      },
      (answers) => call("SetSwitch", { name, catalog: answer(answers, "catalog"), on: answers.has("on") }),
    );
  const rows = values.map(({ catalog, on }) => {
    const place = catalog || "The whole lake";
    const attributes = { role: "switch", "aria-checked": String(on), "aria-label": `${title}: ${place}` };
    return h(
      "li",
      {},
      span("grow", place),
      badge(on ? "good" : "plain", on ? "On" : "Off"),
      action("", { class: "switch", barred: lacks(role, catalog), attributes }, () => ask(catalog, !on)),
    );
  });
  return card(
    `${title} switch`,
    action("Set for a catalog", { barred: lacksEverywhere(role) }, forCatalog),
    h("p", { class: "muted" }, what),
    h("ul", { class: "list centred" }, rows),
  );
}

/** @param {string} match */
export function askToPause(match) {
  const body = [
    h("p", {}, "Nothing is committed or purged on these tables until they are resumed. Runs under way are cancelled."),
    field("Table, namespace or glob", input({ name: "match", value: match, required: true })),
    field("Reason", input({ name: "reason" })),
  ];
  confirm({ title: "Pause tables", verb: "Pause", body }, async (answers) => {
    const { tables } = await call("PauseTables", { match: answer(answers, "match"), reason: answer(answers, "reason") });
    toast(tables ? "good" : "warn", `Paused ${count(tables, "table")}`, tables ? "" : "The match fits no table that Serac knows.");
  });
}

/** @param {string} match */
export const askToResume = (match) =>
  confirm(
    {
      title: `Resume ${match}?`,
      verb: "Resume",
      body: h("p", {}, "This lifts every pause within it, and releases its tables that were set aside."),
    },
    async () => {
      const { remaining } = await call("ResumeTables", { match });
      if (remaining.length) toast("warn", `A wider pause remains: ${remaining.map((pause) => pause.match).join(", ")}`);
    },
  );

/** @param {Api.Pause[]} pauses */
const pausesCard = (pauses) =>
  card(
    "Pauses",
    action("Pause tables", { barred: lacksEverywhere("operator") }, () => askToPause("")),
    pauses.length
      ? grid("Pauses", pauses, [
          { title: "Match", cell: ({ match }) => span("mono name", match) },
          { title: "Reason", class: "wide", cell: ({ reason }) => reason },
          { title: "By", class: "tight", cell: ({ author }) => author },
          { title: "Since", class: "figure", cell: ({ createTime }) => ago(createTime) },
          {
            title: "Action",
            class: "figure",
            cell: ({ match }) => action("Resume", { class: "small", barred: lacks("operator", match) }, () => askToResume(match)),
          },
        ])
      : empty("controls", "Nothing is paused", "Pause a table or a namespace for a backfill or a migration."),
  );

function connectionsCard() {
  const results = div("", h("p", { class: "muted" }, "Tests the server's connections to its catalogs and storage. This changes nothing."));
  const test = async () =>
    show(
      results,
      grid("Tests", (await call("Diagnose", {})).diagnoses, [
        { title: "Result", cell: ({ severity }) => (severity === "SEVERITY_UNSPECIFIED" ? badge("good", "Passed") : stateBadge(severity)) },
        { title: "Subject", class: "tight", cell: ({ subject }) => subject },
        { title: "Test", class: "tight", cell: (diagnosis) => diagnosis.test },
        {
          title: "Found",
          class: "wide",
          cell: ({ problem }) => problem && [sentence(problem.message), div("muted", prose(problem.remedy))],
        },
      ]),
    );
  return card("Connections", action("Test them", { barred: lacks("admin", "") }, test), results);
}
