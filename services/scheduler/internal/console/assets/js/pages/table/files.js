import { columnChart } from "../../charts/columns.js";
import { legend } from "../../charts/frame.js";
import { heatmap } from "../../charts/heatmap.js";
import { div, h } from "../../dom.js";
import { bytes, count, number } from "../../format.js";
import { choice } from "../../location.js";
import { card, empty, notice } from "../../ui/blocks.js";
import { segmentFilter } from "../../ui/forms.js";

const heats = { smallFiles: "Small files", dataBytes: "Size", deleteFiles: "Deletes" };
const kinds = [
  { name: "Small", tone: "warn" },
  { name: "Near the target", tone: "good" },
  { name: "Too large", tone: "second" },
];

/** @param {Api.InspectTableResponse} detail */
export const fileCards = (detail) => notice("warn", detail.problem) ?? div("columns", sizesCard(detail), partitionsCard(detail));

/** @param {Api.InspectTableResponse} detail */
function sizesCard({ fileSizes, minFileSize, targetFileSize, maxFileSize }) {
  const filled = new Map(fileSizes.filter(({ files }) => Number(files)).map((bucket) => [Number(bucket.fromBytes), bucket]));
  if (!filled.size) return card("File sizes", "", empty("tables", "No data files", "The histogram appears once the table has rows."));
  // The axis goes on to the target, to show how far off the files are.
  const [target, anchor] = [Number(targetFileSize), Math.min(...filled.keys())];
  const first = anchor / 2 ** Math.max(1, Math.ceil(Math.log2(anchor / target)) + 1);
  const columns = [];
  for (let from = first; from <= Math.max(target, ...filled.keys()) * 2; from *= 2) {
    const { files, bytes: size } = filled.get(from) ?? {};
    const kind = 2 * from <= Number(minFileSize) ? 0 : from > Number(maxFileSize) ? 2 : 1;
    columns.push({
      name: bytes(from),
      tip: `${bytes(from)} to ${bytes(2 * from)}\n${count(files, "file")}, ${bytes(size)}`,
      parts: [{ tone: kinds[kind].tone, value: Number(files ?? 0) }],
    });
  }
  const marker = { place: Math.log2(target / first), text: `Target ${bytes(target)}` };
  return card("File sizes", legend(kinds), columnChart("Data files by size", columns, { height: 220, namesAtEdge: true, marker }));
}

/** @param {Api.InspectTableResponse} detail */
function partitionsCard({ partitions, partitionCount }) {
  if (!partitions.some(({ partition }) => partition)) {
    return card(
      "Partitions",
      "",
      empty("tables", "No partitions", "A partitioned table has a heat map here, of where its small files and deletes lie."),
    );
  }
  const heat = choice("heat", heats);
  const cells = partitions.map((each) => {
    const name = each.partition || "unpartitioned";
    const tip = [
      name,
      `${count(each.dataFiles, "file")}, ${number(each.smallFiles)} small`,
      bytes(each.dataBytes),
      count(each.deleteFiles, "delete file"),
    ].join("\n");
    return { name, tip, value: Number(each[heat]) };
  });
  return card(
    "Partitions",
    segmentFilter("heat", "Colour by", heats),
    heatmap(`${heats[heat]} by partition`, cells, heat === "dataBytes" ? bytes : number),
    Number(partitionCount) > cells.length &&
      h("p", { class: "muted" }, `The last ${number(cells.length)} of ${number(partitionCount)} partitions.`),
  );
}
