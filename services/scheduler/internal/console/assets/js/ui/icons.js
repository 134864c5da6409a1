import { svg } from "../dom.js";

const outlines = {
  lake: "M2 14 8 4l4 6 2-3 4 7zM2 17.5h16",
  tables: "M3 4h14v12H3zM3 8h14M3 12h14M8 4v12",
  runs: "M6 4v12l10-6z",
  approvals: "M10 2.5 16 5v5c0 3.5-2.5 6-6 7.5C6.5 16 4 13.5 4 10V5zM7.5 10l2 2 3-4",
  trash: "M3.5 5.5h13M8 5.5V3h4v2.5M5 5.5 6 17h8l1-11.5",
  policies: "M5 2.5h7l3 3v12H5zM8 9h4M8 12.5h4",
  controls: "M3 6h14M3 14h14M7 3.5v5M13 11.5v5",
  executors: "M3 3.5h14v5H3zM3 11.5h14v5H3zM6 6h.5M6 14h.5",
  audit: "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14M10 6v4l3 2",
  search: "M9 3.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11M13 13l4 4",
  theme: "M16.5 12A7 7 0 0 1 8 3.5 7 7 0 1 0 16.5 12",
  keys: "M2.5 5h15v10h-15zM6 8.5h.5M10 8.5h.5M13.5 8.5h.5M7 12h6",
  leave: "M8 3.5H4v13h4M8 10h9M14 7l3 3-3 3",
  done: "m4.5 10.5 3.5 3.5 7.5-8",
};

/** @typedef {keyof typeof outlines} Icon */

/** @param {Icon} name */
export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 20 20", "aria-hidden": "true" }, svg("path", { d: outlines[name] }));
