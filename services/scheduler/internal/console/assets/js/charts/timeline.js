import { svg } from "../dom.js";
import { plotBox, timeAxis } from "./axes.js";
import { chart, clipStart, label } from "./frame.js";

/** @typedef {{lane: string, start: number, end: number, tone: string, tip: string, href?: string}} Stretch */

const laneHeight = 22;

/** @param {string} title @param {Stretch[]} stretches At least one. */
export function timeline(title, stretches) {
  const lanes = [...new Set(stretches.map(({ lane }) => lane))];
  const height = lanes.length * laneHeight + 28;
  return chart(title, height, (width) => {
    const letters = Math.min(Math.floor(width / 20), Math.max(...lanes.map((lane) => lane.length)));
    const box = { ...plotBox(width, height, letters * 6.2 + 12), top: 0 };
    const [from, to] = [Math.min(...stretches.map(({ start }) => start)), Math.max(...stretches.map(({ end }) => end))];
    const { x, nodes } = timeAxis(box, from - (to - from) / 50, to + Math.max(1000, (to - from) / 50));
    /** @param {string} lane */
    const middle = (lane) => (lanes.indexOf(lane) + 0.5) * laneHeight;
    return [
      nodes,
      lanes.map((lane) => [
        label(0, middle(lane) + 4, "start", clipStart(lane, letters)),
        svg("line", { class: "rule", x1: box.left, x2: box.right, y1: middle(lane), y2: middle(lane) }),
      ]),
      stretches
        .toSorted((a, b) => a.start - b.start)
        .map(({ lane, start, end, tone, tip, href }) =>
          svg("rect", {
            class: `mark ${tone}`,
            x: x(start),
            y: middle(lane) - 6,
            width: Math.max(7, x(end) - x(start)),
            height: 12,
            rx: 3,
            "data-tip": tip,
            "data-href": href,
          }),
        ),
    ];
  });
}
