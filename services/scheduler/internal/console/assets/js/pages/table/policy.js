import { call } from "../../api.js";
import { code, div, span } from "../../dom.js";
import { choice, navigate, url } from "../../location.js";
import { matchOfOnly } from "../../match.js";
import { lacks } from "../../roles.js";
import { action } from "../../ui/actions.js";
import { card, empty, notice, sentence } from "../../ui/blocks.js";
import { segmentFilter } from "../../ui/forms.js";
import { grid } from "../../ui/grid.js";
import { live } from "../../ui/live.js";

/** @type {Record<string, string>} */
const sourceNames = {
  POLICY_SOURCE_API: "The API",
  POLICY_SOURCE_POLARIS: "Polaris",
  POLICY_SOURCE_TABLE: "A table property",
  POLICY_SOURCE_DEFAULT: "Default",
};
const views = { set: "Keys that are set", all: "All keys" };

/** @param {Api.PolicyOrigin} origin */
const source = ({ source, match, place, note }) => [
  span("tight", source === "POLICY_SOURCE_FILE" ? place : sourceNames[source]),
  match && [" for ", span("mono", match)],
  note && div("muted", sentence(note)),
];

/** @param {Api.PolicyOrigin} origin */
const isSet = ({ source }) => source !== "POLICY_SOURCE_DEFAULT";

/** @param {string} name */
export const policyTab = (name) =>
  live(
    () => call("ExplainPolicy", { table: name }),
    ({ values, warnings }) => {
      const shown = values.filter(({ origins }) => choice("keys", views) === "all" || origins.some(isSet));
      const edit = action("Edit this table's policy", { barred: lacks("operator", name) }, async () =>
        navigate(url("/policies/edit", { match: await matchOfOnly(name) })),
      );
      return [
        warnings.map((warning) => notice("warn", warning)),
        card(
          "Effective policy",
          [segmentFilter("keys", "Keys", views), edit],
          shown.length
            ? grid("Effective policy", shown, [
                { title: "Key", cell: ({ key }) => span("mono tight", key) },
                {
                  title: "Value",
                  cell: ({ origins }) => (origins[0]?.value ? span("name", code(origins[0].value)) : span("muted", "Not set")),
                },
                { title: "From", cell: ({ origins }) => origins[0] && source(origins[0]) },
                {
                  title: "Outranked or refused",
                  cell: ({ origins }) =>
                    origins
                      .slice(1)
                      .filter(isSet)
                      .map((origin) => div("muted", code(origin.value), " ", source(origin))),
                },
              ])
            : empty("policies", "Every key is at its default", "Serac measures this table and recommends, but starts no run."),
        ),
      ];
    },
  );
