import { svg } from "../dom.js";
import { dateTime, number, sum } from "../format.js";
import { plotBox, timeAxis, valueAxis } from "./axes.js";
import { chart } from "./frame.js";

/**
 * Values that hold from one point until the next. Several series are stacked.
 * @param {string} title
 * @param {object} content
 * @param {{name: string, tone: string}[]} content.series
 * @param {{time: number, values: number[]}[]} content.points The oldest first, at least one.
 * @param {{time: number, tone: string, tip: string, href: string}[]} [content.events]
 * @param {{value: number, tone: string}[]} [content.thresholds]
 * @param {number} [content.reach] The axis goes at least this high.
 * @param {number} [content.height]
 */
export const stepChart = (title, { series, points, events = [], thresholds = [], reach = 0, height = 170 }) =>
  chart(title, height, (width) => {
    const box = plotBox(width, height);
    const [from, to] = [points[0].time, Math.max(Date.now(), points[points.length - 1].time + 1000)];
    const { y, nodes: rules } = valueAxis(box, Math.max(reach, ...points.map(({ values }) => sum(values, Number))));
    const { x, nodes: ticks } = timeAxis(box, from, to);
    const spans = points.map((point, index) => ({ ...point, start: x(point.time), end: x(points[index + 1]?.time ?? to) }));
    /** @param {number} layers */
    const outline = (layers) =>
      spans.flatMap(({ start, end, values }) => [start, end].map((at) => `${at},${y(sum(values.slice(0, layers), Number))}`));
    return [
      rules,
      ticks,
      series.map(({ tone }, index) => [
        svg("polygon", {
          class: `area ${tone} ${series.length > 1 ? "solid" : ""}`,
          points: [...outline(index + 1), ...outline(index).reverse()].join(" "),
        }),
        series.length === 1 && svg("polyline", { class: `line ${tone}`, points: outline(1).join(" ") }),
      ]),
      thresholds.map(({ value, tone }) =>
        svg("line", { class: `threshold ${tone}`, x1: box.left, x2: box.right, y1: y(value), y2: y(value) }),
      ),
      spans.map(({ start, end, time, values }) => {
        const tip = [dateTime(time), ...series.map(({ name }, index) => `${name}: ${number(values[index])}`)].join("\n");
        return svg("rect", { class: "hit", x: start, y: box.top, width: end - start, height: box.bottom - box.top, "data-tip": tip });
      }),
      events
        .filter(({ time }) => time >= from)
        .map(({ time, tone, tip, href }) => [
          svg("line", { class: `event ${tone}`, x1: x(time), x2: x(time), y1: 6, y2: box.bottom }),
          svg("circle", { class: `mark ${tone}`, cx: x(time), cy: 5, r: 4.5, "data-tip": tip, "data-href": href }),
        ]),
    ];
  });
