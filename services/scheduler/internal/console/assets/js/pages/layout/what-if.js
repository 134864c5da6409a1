import { call } from "../../api.js";
import { meterList } from "../../charts/meter.js";
import { rangeChart } from "../../charts/ranges.js";
import { code, div, h, show, span } from "../../dom.js";
import { count, percent, sum } from "../../format.js";
import { asFailure } from "../../http.js";
import { param, setParams } from "../../location.js";
import { lacks } from "../../roles.js";
import { action } from "../../ui/actions.js";
import { card, notice } from "../../ui/blocks.js";
import { field, input } from "../../ui/forms.js";
import { skeleton } from "../../ui/live.js";
import { askToApply } from "./candidates.js";
import { economics, readingRow, shapeGrid } from "./readings.js";

/** Simulates the order that the URL names. @param {string} table */
export function whatIfCard(table) {
  const barred = lacks("operator", table);
  const order = input({ class: "mono", required: true, placeholder: "a, b DESC   or   zorder(a, b)   or   hilbert(a, b)" });
  const outcome = h("div", { class: "stack", "aria-live": "polite" });
  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    if (!barred) setParams({ order: order.value.trim() });
  }
  const form = h(
    "form",
    { class: "row", onsubmit: submit },
    field("Sort order", order),
    action("Simulate", { barred, attributes: { type: "submit" } }, () => {}),
  );
  const whole = card("What if", "Predicts what the same queries would read, and writes nothing", form, outcome);

  async function simulate() {
    const sortOrder = (order.value = param("order"));
    if (!sortOrder || barred) return show(outcome);
    show(outcome, skeleton());
    const content = await call("SimulateLayout", { table, sortOrder }).then(
      (answer) => result(table, answer),
      (error) => notice("bad", asFailure(error)),
    );
    if (sortOrder !== param("order")) return;
    show(outcome, content);
    whole.scrollIntoView({ block: "start" });
  }
  const follow = () => (whole.isConnected ? simulate() : removeEventListener("paramschange", follow));
  addEventListener("paramschange", follow);
  simulate();
  return whole;
}

/** @param {string} table @param {Api.SimulateLayoutResponse} answer */
function result(table, { simulation, fileRanges }) {
  if (!simulation?.today || !simulation.proposed) return undefined;
  return [
    simulation.warnings.map((warning) => notice("warn", warning)),
    div(
      "columns",
      div(
        "",
        h("h3", {}, "What a query reads"),
        meterList([readingRow("Today", simulation.today, "plain"), readingRow("Predicted", simulation.proposed, "info")]),
      ),
      economics(simulation),
    ),
    fileRanges && rangePictures(fileRanges),
    shapeGrid(simulation.shapes, "Today"),
    div(
      "spread",
      span("muted", `From a sample of ${count(simulation.sampledRows, "row")}`),
      action("Apply this order", { class: "primary" }, () => askToApply(table, simulation.sortOrder)),
    ),
  ];
}

/** @param {Api.FileRanges} ranges */
function rangePictures({ partition, columns, today, proposed }) {
  /** @param {string} when @param {Api.FileRange[]} files @param {number} column @param {string} tone */
  function picture(when, files, column, tone) {
    /** @type {[number, number][]} */
    const ranges = files.map(({ lower, upper }) => [lower[column], upper[column]]);
    const overlap = sum(ranges, ([lower, upper]) => upper - lower) / (ranges.length || 1);
    return div(
      "",
      div("spread", span("", code(columns[column]), ` ${when}`), span("muted", `A value lies in ${percent(overlap)} of files`)),
      rangeChart(`Ranges of ${columns[column]} ${when}`, ranges, tone),
    );
  }
  return div(
    "stack tight-stack",
    div(
      "",
      h("h3", {}, "File ranges", partition && ` in ${partition}`),
      h("p", { class: "muted" }, "Each line is a file. A query skips the files whose line misses its value, so shorter lines are better."),
    ),
    div(
      "columns",
      columns.map((_, column) => [picture("today", today, column, "plain"), picture("in this order", proposed, column, "info")]),
    ),
  );
}
