import { svg } from "../dom.js";
import { sum } from "../format.js";
import { plotBox, valueAxis } from "./axes.js";
import { chart, label } from "./frame.js";

/** @typedef {{name: string, tip: string, parts: {tone: string, value: number}[]}} Column */

/**
 * Stacked columns. A marker stands at a place that counts columns from 0.
 * @param {string} title
 * @param {Column[]} columns
 * @param {{height?: number, inBytes?: boolean, namesAtEdge?: boolean, marker?: {place: number, text: string}}} options
 */
export const columnChart = (title, columns, { height = 190, inBytes, namesAtEdge, marker } = {}) =>
  chart(title, height, (width) => {
    const box = plotBox(width, height, inBytes ? 62 : 40);
    const { y, nodes } = valueAxis(box, Math.max(0, ...columns.map(({ parts }) => sum(parts, (part) => part.value))), inBytes);
    const slot = (box.right - box.left) / columns.length;
    const [thickness, namedEvery] = [Math.min(44, slot > 4 ? slot * 0.74 : slot), Math.ceil(60 / slot)];
    const bars = columns.map(({ name, tip, parts }, index) => {
      const [edge, middle] = [box.left + index * slot, box.left + (index + 0.5) * slot];
      let reached = 0;
      return [
        svg("rect", { class: "hit", x: edge, y: box.top, width: slot, height: box.bottom - box.top, "data-tip": tip }),
        parts
          .filter((part) => part.value > 0)
          .map(({ tone, value }) => {
            const tall = Math.max(1.5, y(0) - y(value));
            return svg("rect", {
              class: `fill ${tone}`,
              x: middle - thickness / 2,
              y: y(0) - (reached += tall),
              width: thickness,
              height: tall,
              rx: slot > 4 ? 1.5 : 0,
              "shape-rendering": slot <= 4 && "crispEdges",
            });
          }),
        index % namedEvery === 0 && middle < width - 24 && label(namesAtEdge ? edge : middle, box.bottom + 17, "middle", name),
      ];
    });
    const at = box.left + (marker?.place ?? 0) * slot;
    return [
      nodes,
      bars,
      marker && [
        svg("line", { class: "threshold info", x1: at, x2: at, y1: box.top, y2: box.bottom }),
        label(at + 4, box.top - 4, "end", marker.text, "strong"),
      ],
    ];
  });
