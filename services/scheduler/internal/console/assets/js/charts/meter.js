import { div, h, span } from "../dom.js";

/** @param {number} share */
const length = (share) => `${Math.max(0, Math.min(1, share || 0)) * 100}%`;

/** A bar. Its figure must stand in text beside it. @param {number} share @param {string} tone @param {number[]} ticks */
export const meter = (share, tone, ticks = []) =>
  h(
    "div",
    { class: `meter ${tone}`, "aria-hidden": "true" },
    share > 0 && h("span", { style: { width: length(share) } }),
    ticks.map((tick) => h("i", { style: { left: length(tick) } })),
  );

/** @param {{name: import("../dom.js").Child, share: number, tone: string, text: string}[]} rows */
export const meterList = (rows) =>
  div(
    "meters",
    rows.map(({ name, share, tone, text }) => [span("", name), meter(share, tone), span("figure", text)]),
  );
