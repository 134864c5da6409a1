import { call } from "../api.js";
import { code, div, h, link, span } from "../dom.js";
import { count } from "../format.js";
import { navigate, param, url } from "../location.js";
import { lacks, lacksEverywhere, lacksForPolicy } from "../roles.js";
import { action, confirm, toast } from "../ui/actions.js";
import { ago, empty, heading, notice } from "../ui/blocks.js";
import { filterBar, textFilter } from "../ui/forms.js";
import { grid, pager } from "../ui/grid.js";
import { live } from "../ui/live.js";

const load = () => call("ListPolicies", { match: param("match"), pageSize: 50, pageToken: param("page") });

export const policiesPage = () => [
  heading(
    "Policies",
    "Every policy that matches a table applies, key by key. Those made here outrank the file's.",
    action("New policy", { class: "primary", barred: lacksEverywhere("operator") }, () => navigate("/policies/edit")),
  ),
  filterBar(textFilter("match", "Table, namespace or glob")),
  live(load, draw, 15_000),
];

/** @param {Api.ListPoliciesResponse} page */
function draw({ policies, nextPageToken }) {
  if (!policies.length)
    return empty(
      "policies",
      "No policy applies here",
      "Without one, Serac measures and recommends, and starts no run. Make one with `mode: auto` to have tables maintained.",
    );
  return div(
    "card",
    grid("Policies", policies, [
      { title: "Match", cell: ({ match }) => h("strong", { class: "mono name" }, match) },
      {
        title: "Settings",
        class: "wide",
        cell: ({ settings, warnings }) =>
          div(
            "stack",
            div(
              "inline",
              Object.entries(settings).map(([key, value]) => code(span("muted", `${key}: `), value)),
            ),
            warnings.map((warning) => notice("warn", warning)),
          ),
      },
      { title: "Covers", class: "tight", cell: ({ match, tables }) => link(url("/tables", { match }), count(tables, "table")) },
      {
        title: "From",
        class: "tight",
        cell: ({ source, author, updateTime, place }) =>
          source === "POLICY_SOURCE_API" ? [author, div("muted", ago(updateTime))] : span("muted", place),
      },
      { title: "Actions", class: "figure", cell: actions },
    ]),
    pager(nextPageToken),
  );
}

/** @param {Api.Policy} policy */
function actions({ match, source, settings, tables }) {
  const edit = () => navigate(url("/policies/edit", { match }));
  if (source !== "POLICY_SOURCE_API") return action("Override", { class: "small", barred: lacks("operator", match) }, edit);
  const options = { class: "small", barred: lacksForPolicy(match, Object.keys(settings)) };
  const body = h(
    "p",
    {},
    `Other policies and the defaults will then hold for its ${count(tables, "table")}. Those may keep less history, or start runs.`,
  );
  const remove = () =>
    confirm({ title: `Delete the policy for ${match}?`, verb: "Delete", danger: true, body }, async () => {
      await call("DeletePolicy", { match });
      toast("good", `Deleted the policy for ${match}`);
    });
  return [action("Edit", options, edit), " ", action("Delete", options, remove)];
}
