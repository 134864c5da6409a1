import { code, div, findAll, h, span } from "../dom.js";
import { capital, dateTime, relative, word } from "../format.js";
import { icon } from "./icons.js";

/** @import { Child, Children } from "../dom.js" */
/** @typedef {"good" | "warn" | "bad" | "info" | "plain" | "second"} Tone */

/** @param {string} title @param {Child} lead @param {Children} actions */
export function heading(title, lead, ...actions) {
  const header = h("header", { class: "heading" }, div("", h("h1", {}, title), div("lead", lead)), div("actions", actions));
  // A page that arrives after the user has left it is never shown, and must not name the window.
  setTimeout(() => header.isConnected && (document.title = `${title} · Serac`));
  return header;
}

/** @param {string} title @param {Child} aside @param {Children} children */
export const card = (title, aside, ...children) =>
  h("section", { class: "card", "aria-label": title }, h("header", {}, h("h2", {}, title), div("aside", aside)), children);

/** @param {string} label @param {Child} value @param {Child} [note] */
export const stat = (label, value, note) => div("stat", div("label", label), div("value", value), div("note", note));

/** @param {Tone} tone @param {Child} text */
export const badge = (tone, text) => span(`badge ${tone}`, text);

/** @type {[RegExp, Tone][]} */
const tones = [
  [/_(HEALTHY|SUCCEEDED|ACTIVE|RESTORED)$/, "good"],
  [/_(WARNING|AWAITING_APPROVAL|DRAINING|WAITING|TRASHED)$/, "warn"],
  [/_(CRITICAL|FAILED|LOST)$/, "bad"],
  [/_(RUNNING|INFO|PROPOSED)$/, "info"],
];

/** @param {string} state Any of the API's states, statuses and severities. */
export const toneOf = (state) => tones.find(([pattern]) => pattern.test(state))?.[1] ?? "plain";

/** @param {string | undefined} state */
export const stateBadge = (state) =>
  !state || state.endsWith("_UNSPECIFIED") ? badge("plain", "Unmeasured") : badge(toneOf(state), word(state));

/** The server's messages put commands between backticks. @param {string} text */
export const prose = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? code(part) : part));

/** Capitalises a message, unless it begins with a name or a key. @param {string} text */
export const sentence = (text) => prose(/^[a-z]+,?( |$)/.test(text) ? capital(text) : text);

/** @param {Tone} tone @param {{message: string, remedy: string} | undefined} problem @param {Children} actions */
export const notice = (tone, problem, ...actions) =>
  problem &&
  h(
    "div",
    { class: `notice ${tone}`, role: tone === "bad" ? "alert" : undefined },
    div("", h("strong", {}, sentence(problem.message)), div("", prose(problem.remedy))),
    div("actions", actions),
  );

/** @param {import("./icons.js").Icon} picture @param {string} title @param {string} advice @param {Children} actions */
export const empty = (picture, title, advice, ...actions) =>
  div("empty", icon(picture), h("strong", {}, title), h("p", {}, prose(advice)), actions);

/** Leaves out the facts that have no value. @param {Record<string, Child>} facts */
export const factList = (facts) =>
  h(
    "dl",
    { class: "facts" },
    Object.entries(facts).map(([name, value]) => (value ? div("", h("dt", {}, name), h("dd", {}, value)) : null)),
  );

/** @param {string | undefined} time */
export const ago = (time) => time && h("time", { datetime: time, "data-tip": dateTime(Date.parse(time)) }, relative(Date.parse(time)));

export function updateTimes() {
  for (const time of findAll(document, "time[datetime]")) {
    const text = relative(Date.parse(time.getAttribute("datetime") ?? ""));
    if (time.textContent !== text) time.textContent = text;
  }
}

/** @param {string} summary @param {Children} children */
export const disclosure = (summary, ...children) => h("details", {}, h("summary", {}, summary), children);

/** @param {string} label @param {Record<string, string>} links Addresses by their text. */
export const tabs = (label, links) =>
  h(
    "nav",
    { class: "tabs", "aria-label": label },
    Object.entries(links).map(([text, href]) => h("a", { href, "aria-current": href === location.pathname && "page" }, text)),
  );
