import { call } from "../api.js";
import { div, findAll, h, link, show, span } from "../dom.js";
import { asFailure } from "../http.js";
import { sections } from "../routes.js";
import { openDialog } from "./actions.js";
import { notice, stateBadge } from "./blocks.js";
import { input } from "./forms.js";
import { tableLink } from "./grid.js";

/** Finds a table or a page by a few typed letters. */
export function openPalette() {
  const box = input({ "aria-label": "Find a table or a page", placeholder: "Find a table or a page" });
  const results = h("ul", { "aria-label": "Results" });
  const dialog = openDialog("Search", div("palette", box, results));
  let searching = search();

  async function search() {
    const typed = box.value;
    const pages = sections.filter(({ title }) => typed && title.toLowerCase().startsWith(typed.trim().toLowerCase()));
    const tables = await call("ListTables", { search: typed, pageSize: 8, orderBy: "score" }).then(
      (found) => found.tables.map(({ name, health }) => h("li", {}, tableLink(name), stateBadge(health?.status))),
      (error) => [h("li", {}, notice("bad", asFailure(error)))],
    );
    if (typed !== box.value) return;
    const items = [...pages.map(({ path, title }) => h("li", {}, link(path, title), span("muted", "Page"))), ...tables];
    show(results, items.length ? items : h("li", { class: "muted" }, "No name has all of those words."));
  }

  box.addEventListener("input", () => (searching = search()));
  dialog.addEventListener("keydown", async (event) => {
    const stops = findAll(dialog, "input, a");
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (move) {
      event.preventDefault();
      stops.at((stops.findIndex((stop) => stop === event.target) + move) % stops.length)?.focus();
    } else if (event.key === "Enter" && event.target === box) {
      event.preventDefault();
      await searching;
      findAll(results, "a")[0]?.click();
    }
  });
}
