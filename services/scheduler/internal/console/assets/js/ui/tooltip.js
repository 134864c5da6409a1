// One tooltip serves every element that has data-tip. Its first line is a title.
import { byId, closest, div, show } from "../dom.js";

const tooltip = byId("tooltip");

/** @param {Element | null | undefined} target */
export function pointAt(target) {
  const text = target?.getAttribute("data-tip");
  tooltip.togglePopover(Boolean(text));
  if (!target || !text) return;
  show(
    tooltip,
    text.split("\n").map((line) => div("", line)),
  );
  const [box, own, gap] = [target.getBoundingClientRect(), tooltip.getBoundingClientRect(), 8];
  const left = Math.min(box.left + (box.width - own.width) / 2, document.documentElement.clientWidth - own.width - gap);
  tooltip.style.left = `${Math.max(gap, left)}px`;
  tooltip.style.top = `${box.top > own.height + 2 * gap ? box.top - own.height - gap : box.bottom + gap}px`;
}

export function watchTips() {
  for (const type of ["pointerover", "focusin"]) addEventListener(type, (event) => pointAt(closest(event, "[data-tip]")));
  for (const type of ["wheel", "popstate"]) addEventListener(type, () => pointAt(null));
  addEventListener("keydown", (event) => event.key === "Escape" && pointAt(null));
}
