import { meter } from "../../charts/meter.js";
import { code, div, span } from "../../dom.js";
import { bytes, duration, millisecondsOf, number, percent } from "../../format.js";
import { badge, factList } from "../../ui/blocks.js";
import { grid } from "../../ui/grid.js";

/** @param {Api.Reading | undefined} reading */
export const shareRead = (reading) => (reading ? reading.bytes / (Number(reading.totalBytes) || 1) : 0);

/** @param {string} name @param {Api.Reading} reading @param {string} tone */
export const readingRow = (name, reading, tone) => ({
  name,
  tone,
  share: shareRead(reading),
  text: `${percent(shareRead(reading))} · ${number(reading.files)} of ${number(reading.totalFiles)} files`,
});

/** @param {number} share @param {string} tone */
export const shareCell = (share, tone) => div("score", span("figure", percent(share)), meter(share, tone));

/** @param {Api.ShapeReading[]} shapes @param {string} today What to call that reading. */
export const shapeGrid = (shapes, today) =>
  grid("Query shapes", shapes, [
    {
      title: "Query shape",
      class: "wide",
      cell: ({ shape, worse }) => div("inline", code(shape || "no filter"), worse && badge("warn", "Worse")),
    },
    { title: "Weight", class: "figure", cell: ({ share }) => percent(share) },
    { title: today, cell: (shape) => shape.today && shareCell(shareRead(shape.today), "plain") },
    { title: "Predicted", cell: ({ proposed, worse }) => proposed && shareCell(shareRead(proposed), worse ? "warn" : "info") },
  ]);

/** @param {Api.Simulation} simulation */
export function economics({ savedBytesPerDay, rewriteBytes, rewriteFiles, payback, shapes }) {
  const saved = Number(savedBytesPerDay);
  return factList({
    [saved < 0 ? "Reads more" : "Saves"]: `${bytes(Math.abs(saved))} a day`,
    Rewrites: `${bytes(rewriteBytes)} in ${number(rewriteFiles)} files`,
    "Pays back": payback ? `in ${duration(millisecondsOf(payback))}` : "never",
    "Makes worse": `${shapes.filter(({ worse }) => worse).length} of ${shapes.length} shapes`,
  });
}
