import { call } from "../api.js";
import { meter, meterList } from "../charts/meter.js";
import { div, h, span } from "../dom.js";
import { bytes, count, number, word } from "../format.js";
import { ago, card, empty, heading, notice, stat, stateBadge } from "../ui/blocks.js";
import { grid, runLink, tableLink } from "../ui/grid.js";
import { live } from "../ui/live.js";

export const executorsPage = () => [
  heading("Executors", "The processes that rewrite files, and what each has in hand."),
  live(() => call("ListExecutors", {}), draw, 2000),
];

/** @param {Api.ListExecutorsResponse} fleet */
const draw = ({ executors, pools }) => [
  pools
    .filter((pool) => !pool.executors && Number(pool.waitingTasks))
    .map(({ name }) =>
      notice("warn", {
        message: `No executor serves the pool ${name}`,
        remedy: "Start one with that `executor.pool`, or change the tables' `run.pool`.",
      }),
    ),
  pools.length > 0 &&
    div(
      "stats few",
      pools.map((pool) =>
        stat(
          `Pool ${pool.name}`,
          count(pool.executors, "executor"),
          `${count(pool.runningTasks, "task")} running, ${number(pool.waitingTasks)} waiting`,
        ),
      ),
    ),
  executors.length
    ? executors.map(executorCard)
    : empty("executors", "No executor has reported in", "Runs wait until one does. Start `serac-executor`, and check its log."),
];

/** @param {string} name @param {string | number} used @param {string | number} all @param {(value: string | number) => string} format */
const usage = (name, used, all, format) => ({
  name,
  share: Number(used) / Number(all),
  tone: "info",
  text: `${format(used)} of ${format(all)}`,
});

/** @param {Api.Executor} executor */
const executorCard = (executor) =>
  card(
    executor.name,
    stateBadge(executor.state),
    div(
      "dotted muted",
      span("", `Pool ${executor.pool}`),
      span("", `Version ${executor.version}`),
      span("", "Started ", ago(executor.startTime)),
      span("", "Seen ", ago(executor.lastSeenTime)),
    ),
    meterList([
      usage("Slots", executor.slotsUsed, executor.slots, number),
      usage("Memory", executor.memoryUsedBytes, executor.memoryBytes, bytes),
      usage("Scratch", executor.scratchUsedBytes, executor.scratchBytes, bytes),
    ]),
    executor.tasks.length
      ? grid(`Tasks of ${executor.name}`, executor.tasks, [
          { title: "Run", class: "tight", cell: ({ runId }) => runLink(runId) },
          { title: "Table", class: "wide", cell: ({ table }) => tableLink(table) },
          {
            title: "Task",
            class: "tight",
            cell: ({ step, kind, attempt }) => `${word(step)}: ${kind}${attempt > 1 ? `, attempt ${attempt}` : ""}`,
          },
          {
            title: "Progress",
            cell: (task) =>
              Number(task.bytes) > 0 &&
              div(
                "score",
                meter(Number(task.bytesDone) / Number(task.bytes), "info"),
                span("tight", `${bytes(task.bytesDone)} of ${bytes(task.bytes)}`),
              ),
          },
          { title: "Memory", class: "figure", cell: ({ memoryBytes }) => bytes(memoryBytes) },
          { title: "Started", class: "figure", cell: ({ startTime }) => ago(startTime) },
        ])
      : h("p", { class: "muted" }, executor.slotsUsed ? "It works on tables that you may not view." : "It has no task now."),
  );
