import { svg } from "../dom.js";
import { percent } from "../format.js";
import { scale } from "./axes.js";
import { chart, label } from "./frame.js";

/** A line for each file, across the values that it covers. @param {string} title @param {[number, number][]} ranges From 0 to 1. @param {string} tone */
export const rangeChart = (title, ranges, tone) =>
  chart(title, 150, (width) => {
    const [x, bottom] = [scale([0, 1], [1, width - 1]), 128];
    const row = bottom / ranges.length;
    return [
      [0, 0.25, 0.5, 0.75, 1].map((share) => svg("line", { class: "rule", x1: x(share), x2: x(share), y1: 0, y2: bottom + 4 })),
      label(0, 145, "start", "lowest value"),
      label(x(0.5), 145, "middle", "median"),
      label(width, 145, "end", "highest"),
      ranges.map(([lower, upper], index) =>
        svg("rect", {
          class: `mark bare ${tone}`,
          x: x(lower),
          y: index * row,
          width: Math.max(2, x(upper) - x(lower)),
          height: Math.min(14, row > 2 ? row * 0.7 : row),
          "data-tip": `File ${index + 1}\nIts bounds span ${percent(upper - lower)} of the rows`,
        }),
      ),
    ];
  });
