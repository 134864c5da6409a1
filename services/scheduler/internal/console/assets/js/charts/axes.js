import { svg } from "../dom.js";
import { bytes, day, hour, minute, second, short } from "../format.js";
import { label } from "./frame.js";

/** @typedef {{left: number, right: number, top: number, bottom: number}} Box */

/** @param {number} width @param {number} height @param {number} left @returns {Box} */
export const plotBox = (width, height, left = 40) => ({ left, right: width - 8, top: 14, bottom: height - 24 });

/** @param {[number, number]} domain @param {[number, number]} range @returns {(value: number) => number} */
export const scale =
  ([from, to], [start, end]) =>
  (value) =>
    start + ((value - from) / (to - from || 1)) * (end - start);

/** An axis from zero, with round steps. @param {Box} box @param {number} highest @param {boolean} [inBytes] */
export function valueAxis(box, highest, inBytes) {
  const unit = inBytes ? 1024 ** Math.floor(Math.log2(Math.max(1, highest)) / 10) : 1;
  const rough = Math.max(1, highest / 4) / unit;
  const magnitude = 10 ** Math.floor(Math.log10(rough));
  const step = unit * magnitude * ([1, 2, ...(magnitude > 1 ? [2.5] : []), 5].find((factor) => factor * magnitude >= rough) ?? 10);
  const steps = Math.max(1, Math.ceil(highest / step));
  const y = scale([0, steps * step], [box.bottom, box.top]);
  const nodes = Array.from({ length: steps + 1 }, (_, index) => [
    svg("line", { class: index ? "rule" : "baseline", x1: box.left, x2: box.right, y1: y(index * step), y2: y(index * step) }),
    label(box.left - 8, y(index * step) + 4, "end", (inBytes ? bytes : short)(index * step)),
  ]);
  return { y, nodes };
}

const timeSteps = [
  5 * second,
  15 * second,
  30 * second,
  minute,
  2 * minute,
  5 * minute,
  15 * minute,
  30 * minute,
  hour,
  3 * hour,
  6 * hour,
  12 * hour,
  day,
  2 * day,
  7 * day,
  14 * day,
  30 * day,
];

/** An axis in the browser's time zone. @param {Box} box @param {number} from @param {number} to */
export function timeAxis(box, from, to) {
  const x = scale([from, to], [box.left, box.right]);
  const step = timeSteps.find((step) => x(from + step) - box.left >= 72) ?? 120 * day;
  const zone = new Date(to).getTimezoneOffset() * minute;
  const nodes = [];
  for (let time = Math.ceil((from - zone) / step) * step + zone; x(time) < box.right - 16; time += step) {
    /** @type {Intl.DateTimeFormatOptions} */
    const clock = { hour: "2-digit", minute: "2-digit", second: step < minute ? "2-digit" : undefined, hourCycle: "h23" };
    // Before a change of the clocks a day's mark is an hour off midnight, and must still name that day.
    const text =
      (time - zone) % day
        ? new Date(time).toLocaleString(undefined, clock)
        : new Date(time - zone).toLocaleString(undefined, { month: "short", day: "numeric", timeZone: "UTC" });
    nodes.push(
      svg("line", { class: "rule", x1: x(time), x2: x(time), y1: box.top, y2: box.bottom + 4 }),
      label(x(time), box.bottom + 17, "middle", text),
    );
  }
  return { x, nodes };
}
