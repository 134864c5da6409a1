import { call } from "../../api.js";
import { meterList } from "../../charts/meter.js";
import { code, div, h } from "../../dom.js";
import { percent, word } from "../../format.js";
import { lacks } from "../../roles.js";
import { action } from "../../ui/actions.js";
import { ago, card, disclosure, factList, notice } from "../../ui/blocks.js";
import { live } from "../../ui/live.js";
import { askToSort } from "../run/actions.js";
import { askToApply, candidatesCard } from "./candidates.js";
import { readingRow, shapeGrid } from "./readings.js";
import { whatIfCard } from "./what-if.js";
import { workloadCards } from "./workload.js";

/** @param {string} table */
export function layoutTab(table) {
  const load = () => Promise.all([call("GetLayout", { table }), call("GetWorkload", { table })]);
  return [
    live(
      load,
      ([{ layout }, { workload }]) =>
        layout && [layout.sortOrder !== "none" && currentCard(layout), workloadCards(workload), candidatesCard(layout, workload)],
      30_000,
    ),
    whatIfCard(table),
  ];
}

/** @param {Api.Layout} layout */
function currentCard({ table, sortOrder, source, adoptTime, sortedShare, before, predicted, realised, shapes, warnings }) {
  const barred = lacks("operator", table);
  const actions = [
    source === "ORDER_SOURCE_LAYOUT" && action("Give it up", { barred }, () => askToApply(table, "none")),
    sortedShare < 1 && action("Sort the table", { class: "primary", barred }, () => askToSort(table)),
  ];
  const rows = [
    before && readingRow("Before", before, "plain"),
    predicted && readingRow("Predicted", predicted, "info"),
    realised && readingRow("Realised", realised, "good"),
  ];
  return card(
    "Current layout",
    actions,
    warnings.map((warning) => notice("warn", warning)),
    div(
      "columns narrow-first",
      factList({ Order: code(sortOrder), From: word(source), Adopted: ago(adoptTime), Sorted: `${percent(sortedShare)} of its bytes` }),
      realised && div("", h("h3", {}, "What a query reads"), meterList(rows.filter((row) => row !== undefined))),
    ),
    predicted && shapes.length > 0 && disclosure("By query shape", shapeGrid(shapes, "Realised")),
  );
}
