import { closest, div, findAll, h } from "../dom.js";
import { navigate } from "../location.js";
import { sections } from "../routes.js";
import { openDialog } from "./actions.js";
import { openPalette } from "./palette.js";

export function showShortcuts() {
  const keys = [
    ["/", "Find a table or a page"],
    ["f", "Filter this page"],
    ["j k", "Next or previous row"],
    ["← →", "Read a chart, mark by mark"],
    ...sections.map(({ key, title }) => [`g ${key}`, `Go to ${title}`]),
  ];
  const rows = keys.map(([typed, effect]) =>
    div(
      "spread",
      effect,
      div(
        "actions",
        typed.split(" ").map((key) => h("kbd", {}, key)),
      ),
    ),
  );
  const dialog = openDialog(
    "Keyboard",
    div("stack", h("h2", {}, "Keyboard"), div("", rows), div("actions", h("button", { onclick: () => dialog.close() }, "Close"))),
  );
}

/** @param {number} step */
function moveThroughRows(step) {
  const rows = findAll(document, "main tbody tr:has(a), main .list > li:has(a)");
  const place = rows.findIndex((row) => row.contains(document.activeElement));
  rows[Math.max(0, place + step)]?.querySelector("a")?.focus();
}

/** @type {Record<string, () => unknown>} */
const shortcuts = {
  "/": openPalette,
  "?": showShortcuts,
  f: () => findAll(document, "main search input")[0]?.focus(),
  j: () => moveThroughRows(1),
  k: () => moveThroughRows(-1),
  ...Object.fromEntries(sections.map(({ key, path }) => [`g${key}`, () => navigate(path)])),
};

export function watchKeys() {
  let prefix = "";
  addEventListener("keydown", (event) => {
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    const typing = closest(event, "input:not([type=radio], [type=checkbox]), select");
    const key = modified ? event.key === "k" && !event.altKey && "/" : !typing && prefix + event.key;
    prefix = key === "g" ? key : "";
    if (key && Object.hasOwn(shortcuts, key) && !document.querySelector("dialog[open]")) {
      event.preventDefault();
      shortcuts[key]();
    }
  });
}
