import { div, span, svg } from "../dom.js";
import { chart, clipStart, label } from "./frame.js";

/**
 * Cells in reading order. Each row is named after its first.
 * @param {string} title
 * @param {{name: string, value: number, tip: string}[]} cells
 * @param {(value: number) => string} format
 */
export function heatmap(title, cells, format) {
  const across = cells.length <= 8 ? 1 : cells.length <= 70 ? 7 : Math.ceil(cells.length / 140) * 7;
  const rows = Math.ceil(cells.length / across);
  const tall = Math.max(14, Math.min(34, Math.floor(190 / rows)));
  const highest = Math.max(1, ...cells.map(({ value }) => value));
  const picture = chart(title, rows * tall, (width) => {
    const letters = Math.min(Math.floor(width / 18), Math.max(...cells.map(({ name }) => name.length)));
    const left = letters * 6.4 + 10;
    const wide = (width - left) / across;
    const gap = wide > 12 ? 3 : 0.5;
    return cells.map(({ name, value, tip }, index) => {
      const [x, y, heat] = [left + (index % across) * wide, Math.floor(index / across) * tall, value / highest];
      return [
        index % across === 0 && label(0, y + tall / 2 + 3, "start", clipStart(name, letters)),
        svg("rect", {
          class: "cell",
          x,
          y,
          width: wide - gap,
          height: tall - gap,
          rx: gap,
          style: { "--heat": `${heat * 100}%` },
          "data-tip": tip,
        }),
        wide > format(highest).length * 7 + 12 &&
          tall > 18 &&
          label(x + (wide - gap) / 2, y + tall / 2 + 2.5, "middle", format(value), heat > 0.6 ? "inverse" : "strong"),
      ];
    });
  });
  return [picture, div("legend", format(0), span("ramp"), format(highest))];
}
