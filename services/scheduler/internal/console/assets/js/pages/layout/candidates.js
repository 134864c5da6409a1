import { call } from "../../api.js";
import { meter } from "../../charts/meter.js";
import { code, div, h, span } from "../../dom.js";
import { percent } from "../../format.js";
import { navigate, runURL, setParams } from "../../location.js";
import { lacks } from "../../roles.js";
import { action, confirm } from "../../ui/actions.js";
import { ago, badge, card, empty, notice, sentence, stat } from "../../ui/blocks.js";
import { checkbox } from "../../ui/forms.js";
import { refresh } from "../../ui/live.js";
import { economics, shareRead } from "./readings.js";

/** @param {string} table @param {string} sortOrder */
export function askToApply(table, sortOrder) {
  const question =
    sortOrder === "none"
      ? {
          title: "Give this layout up?",
          verb: "Give it up",
          body: h("p", {}, "Files stay as they are, and rewrites no longer follow this order."),
        }
      : {
          title: "Apply this layout?",
          verb: "Apply the layout",
          body: [
            h(
              "p",
              {},
              "Serac records ",
              code(sortOrder),
              ` on ${table}. No file changes until its next compaction, which sorts the table in this order.`,
            ),
            checkbox("Try it first on one partition, in a branch, and adopt it only if queries really read less", { name: "trial" }),
          ],
        };
  confirm(question, async (answers) =>
    navigate(runURL((await call("ApplyLayout", { table, sortOrder, trial: answers.has("trial") })).run?.id ?? "")),
  );
}

/** @param {Api.Layout} layout @param {Api.Workload | undefined} workload */
export function candidatesCard({ table, sortOrder, recommendation }, workload) {
  if (!Number(workload?.scans)) return undefined;
  const barred = lacks("operator", table);
  const search = action(recommendation ? "Search again" : "Search for a layout", { barred }, () =>
    call("RecommendLayout", { table }).then(refresh),
  );
  if (!recommendation)
    return card(
      "Candidates",
      "",
      empty("search", "No advice yet", "A search replays the queries on a sample of rows, and changes nothing.", search),
    );

  /** @param {Api.Simulation} candidate */
  function tile(candidate) {
    const [isCurrent, isAdvised] = [candidate.sortOrder === sortOrder, candidate.sortOrder === recommendation?.sortOrder];
    const [today, proposed] = [shareRead(candidate.today), shareRead(candidate.proposed)];
    return h(
      "article",
      { class: `tile ${isAdvised ? "chosen" : ""}`, "aria-label": candidate.sortOrder },
      div(
        "spread",
        h("strong", { class: "mono" }, candidate.sortOrder),
        isCurrent ? badge("good", "Current") : isAdvised && badge("info", "Recommended"),
      ),
      stat("", percent(proposed), `of the table is read, from ${percent(today)}`),
      meter(proposed, "info"),
      !isCurrent && economics(candidate),
      div(
        "actions",
        action("Simulate", { barred }, () => setParams({ order: candidate.sortOrder })),
        !isCurrent && action("Apply", { class: isAdvised ? "primary" : "", barred }, () => askToApply(table, candidate.sortOrder)),
      ),
    );
  }
  return card(
    "Candidates",
    [span("", "Searched ", ago(recommendation.createTime)), search],
    h("p", {}, sentence(recommendation.reason), "."),
    recommendation.warnings.map((warning) => notice("warn", warning)),
    div("tiles", recommendation.candidates.map(tile)),
  );
}
