import { closest, div, findAll, h, show, span, svg } from "../dom.js";
import { navigate } from "../location.js";
import { pointAt } from "../ui/tooltip.js";

/** @import { Child } from "../dom.js" */

/**
 * Draws at the width that the page gives it. It is one stop for Tab, and arrows then walk the marks that have data-tip.
 * @param {string} label
 * @param {number} height
 * @param {(width: number) => Child} draw
 */
export function chart(label, height, draw) {
  const frame = h("div", {
    class: "chart",
    role: "group",
    "aria-roledescription": "chart",
    "aria-label": label,
    tabindex: 0,
    style: { height: `${height}px` },
  });
  let place = -1;
  new ResizeObserver(([{ contentRect }]) => {
    if (contentRect.width > 0)
      show(frame, svg("svg", { width: contentRect.width, height, "aria-hidden": "true" }, draw(contentRect.width)));
  }).observe(frame);

  /** @param {Element | null | undefined} mark */
  function open(mark) {
    const href = mark?.getAttribute("data-href");
    if (href) navigate(href);
  }
  frame.addEventListener("click", (event) => open(closest(event, "[data-href]")));
  frame.addEventListener("keydown", (event) => {
    const marks = findAll(frame, "[data-tip]");
    if (event.key === "Enter") open(marks[place]);
    const next = { ArrowRight: place + 1, ArrowLeft: place < 0 ? Infinity : place - 1, Home: 0, End: Infinity }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    place = Math.max(0, Math.min(marks.length - 1, next));
    marks.forEach((mark, index) => mark.classList.toggle("current", index === place));
    pointAt(marks[place]);
  });
  return frame;
}

/** @param {{name: string, tone: string}[]} series */
export const legend = (series) =>
  div(
    "legend",
    series.map(({ name, tone }) => span(`key ${tone}`, name)),
  );

/** @param {number} x @param {number} y @param {"start" | "middle" | "end"} anchor @param {string} text @param {string} [classes] */
export const label = (x, y, anchor, text, classes) => svg("text", { x, y, "text-anchor": anchor, class: classes }, text);

/** @param {string} text @param {number} length */
export const clipStart = (text, length) => (text.length > length ? `…${text.slice(1 - length)}` : text);
