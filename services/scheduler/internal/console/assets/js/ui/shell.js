import { call } from "../api.js";
import { div, findAll, h, span } from "../dom.js";
import { send } from "../http.js";
import { holdsAnywhere } from "../roles.js";
import { sections } from "../routes.js";
import { action } from "./actions.js";
import { icon } from "./icons.js";
import { live } from "./live.js";
import { openPalette } from "./palette.js";
import { showShortcuts } from "./shortcuts.js";

export const brand = () => h("a", { class: "brand", href: "/" }, h("img", { src: "/assets/icon.svg", alt: "" }), "Serac");

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (document.documentElement.dataset.theme || system) === "dark" ? "light" : "dark";
  // Choosing the system's theme goes back to following it.
  localStorage.setItem("theme", (document.documentElement.dataset.theme = next === system ? "" : next));
}

async function signOut() {
  await send("DELETE", "/session");
  sessionStorage.clear();
  location.assign("/sign-in");
}

/** @param {import("./icons.js").Icon} picture @param {string} label @param {() => unknown} work */
const tool = (picture, label, work) =>
  action(icon(picture), { class: "quiet", attributes: { "aria-label": label, "data-tip": label } }, work);

function waitingPlans() {
  const load = () =>
    call("ListRuns", { states: ["RUN_STATE_AWAITING_APPROVAL"], pageSize: 10 }).then(
      ({ runs }) => runs.length,
      () => 0,
    );
  return live(load, (plans) => plans > 0 && span("count", plans > 9 ? "9+" : plans));
}

/** @param {Api.GetCallerResponse} caller @param {boolean} signedIn @param {HTMLElement} main */
export function shell(caller, signedIn, main) {
  const roles = caller.grants.filter(({ role }) => role !== "service").map(({ role, scope }) => (scope ? `${role} of ${scope}` : role));
  const nav = h(
    "nav",
    { "aria-label": "Sections" },
    sections.map(({ path, title, picture }) =>
      h("a", { href: path }, icon(picture), title, path === "/approvals" && holdsAnywhere("viewer") && waitingPlans()),
    ),
  );
  const mark = () => {
    const current = `/${location.pathname.split("/")[1]}`;
    for (const entry of findAll(nav, "a")) entry.ariaCurrent = entry.getAttribute("href") === current ? "page" : null;
  };
  addEventListener("popstate", mark);
  mark();
  return div(
    "shell",
    h("button", { class: "skip", onclick: () => main.focus() }, "Skip to the content"),
    h(
      "aside",
      {},
      brand(),
      h("button", { class: "find", onclick: openPalette }, icon("search"), "Search", h("kbd", { "aria-hidden": "true" }, "/")),
      nav,
      h(
        "footer",
        {},
        div("who", h("strong", {}, caller.name), div("muted", roles.join(", ") || "no role")),
        div(
          "tools",
          tool("theme", "Switch the theme", switchTheme),
          tool("keys", "Keyboard shortcuts", showShortcuts),
          signedIn && tool("leave", "Sign out", signOut),
        ),
      ),
    ),
    main,
  );
}
