import { svg } from "../dom.js";
import { number, percent, sum } from "../format.js";
import { chart, label } from "./frame.js";

/** @param {string} title @param {{name: string, tone: string, value: number, href?: string}[]} slices @param {string} figure @param {string} caption */
export const donut = (title, slices, figure, caption) =>
  chart(title, 150, (width) => {
    const [total, cx, cy] = [sum(slices, (slice) => slice.value), width / 2, 75];
    const shown = slices.filter((slice) => slice.value > 0);
    const arcs = shown.map(({ name, tone, value, href }, index) => {
      const length = Math.max(0.4, (100 * value) / total - (shown.length > 1 ? 0.8 : 0));
      return svg("circle", {
        class: `arc ${tone}`,
        cx,
        cy,
        r: 62,
        pathLength: 100,
        transform: `rotate(-90 ${cx} ${cy})`,
        "stroke-dasharray": `${length} ${100 - length}`,
        "stroke-dashoffset": (-100 * sum(shown.slice(0, index), (slice) => slice.value)) / total,
        "data-tip": `${name}\n${number(value)} of ${number(total)}, ${percent(value / total)}`,
        "data-href": href,
      });
    });
    return [arcs, label(cx, cy + 5, "middle", figure, "huge"), label(cx, cy + 23, "middle", caption)];
  });
