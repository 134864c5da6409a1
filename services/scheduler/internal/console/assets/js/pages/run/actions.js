import { call } from "../../api.js";
import { div, h, span } from "../../dom.js";
import { Failure } from "../../http.js";
import { navigate, runURL } from "../../location.js";
import { lacks } from "../../roles.js";
import { action, confirm, toast } from "../../ui/actions.js";
import { answer, checkbox, field, input } from "../../ui/forms.js";
import { outcome } from "./effect.js";

const steps = {
  STEP_EXPIRE: ["Expire", "remove snapshots that retention lets go"],
  STEP_ORPHANS: ["Orphans", "sweep files that no snapshot names"],
  STEP_COMPACT: ["Compact", "merge, sort and apply deletes"],
  STEP_DELETES: ["Deletes", "merge delete files"],
  STEP_MANIFESTS: ["Manifests", "rewrite fragmented ones"],
};

/** @param {Api.Table} table */
export const whyNoRun = ({ name, mode, pause, setAside }) =>
  lacks("operator", name) || (mode === "off" && "Its policy's mode is off.") || ((pause || setAside) && "Resume the table first.") || "";

/** @param {string} table @param {Api.Step[]} steps */
const start = async (table, steps) => navigate(runURL((await call("StartRun", { table, steps })).run?.id ?? ""));

/** @param {Api.Table} table */
export function askToRun({ name, mode }) {
  const body = [
    h(
      "p",
      {},
      mode === "approve"
        ? "The run makes a plan, and changes nothing until that is approved."
        : "The run plans each step and carries it out. Expired snapshots cannot be brought back. If the delete switch is on, it also deletes the files that are due.",
    ),
    div(
      "",
      Object.entries(steps).map(([value, [title, what]]) =>
        checkbox([title, span("muted", `: ${what}`)], { name: "step", value, checked: true }),
      ),
    ),
  ];
  confirm({ title: `Run maintenance on ${name}?`, verb: "Start the run", body }, async (answers) => {
    const chosen = /** @type {Api.Step[]} */ (answers.getAll("step"));
    if (!chosen.length) throw new Failure("No step is chosen", "Tick at least one.", 400);
    // Naming no step leaves it to the policy, which may turn some off or add statistics.
    await start(name, chosen.length === Object.keys(steps).length ? [] : chosen);
  });
}

/** @param {string} table */
export const askToSort = (table) =>
  confirm(
    {
      title: `Sort ${table}?`,
      verb: "Start the run",
      body: h("p", {}, "A compaction rewrites the files that are out of order. Writers can carry on meanwhile."),
    },
    () => start(table, ["STEP_COMPACT"]),
  );

/** @param {Api.Run} run */
export const cancelButton = ({ id, table }) =>
  action("Cancel the run", { barred: lacks("operator", table) }, () =>
    confirm(
      {
        title: "Cancel this run?",
        verb: "Cancel the run",
        danger: true,
        body: h("p", {}, "What it has committed stays. Work that is not yet committed is lost."),
      },
      () => call("CancelRun", { id }),
    ),
  );

/** @param {Api.Run} run */
export function decisionButtons(run) {
  const { id, table, approval } = run;
  const comment = () => field("Comment, for the audit trail", input({ name: "comment" }));
  const approve = () => {
    const body = [
      h(
        "ul",
        {},
        outcome(run).map((phrase) => h("li", {}, phrase)),
      ),
      h(
        "p",
        {},
        "The run plans again, and does no more than this.",
        approval?.deletes && h("strong", {}, " Expired snapshots cannot be brought back, and freed files will be deleted."),
      ),
      comment(),
    ];
    confirm({ title: `Approve the plan for ${table}?`, verb: "Approve", danger: approval?.deletes, body }, async (answers) => {
      await call("ApproveRun", { id, comment: answer(answers, "comment") });
      navigate(runURL(id));
    });
  };
  const reject = () =>
    confirm(
      { title: `Reject the plan for ${table}?`, verb: "Reject", danger: true, body: [h("p", {}, "The table stays as it is."), comment()] },
      async (answers) => {
        await call("RejectRun", { id, comment: answer(answers, "comment") });
        toast("good", `Rejected the plan for ${table}`);
      },
    );
  const needsAdmin =
    approval?.deletes && lacks("admin", table) ? `The plan expires snapshots or frees files. ${lacks("admin", table)}` : "";
  return [
    action("Reject", { barred: lacks("operator", table) }, reject),
    action("Approve", { class: "primary", barred: needsAdmin || lacks("operator", table) }, approve),
  ];
}
