import { h, span } from "../dom.js";
import { choice, param, setParams } from "../location.js";

/** @import { Attributes, Child, Children } from "../dom.js" */

/** @param {Attributes} attributes */
export const input = (attributes) => h("input", { autocomplete: "off", spellcheck: "false", autocapitalize: "off", ...attributes });

/** @param {string} label @param {HTMLElement} control */
export const field = (label, control) => h("label", { class: "field" }, span("label", label), control);

/** @param {Child} label @param {Attributes} attributes */
export const checkbox = (label, attributes) =>
  h("label", { class: "check" }, h("input", { type: "checkbox", ...attributes }), span("", label));

/** @param {FormData} answers @param {string} name */
export const answer = (answers, name) => String(answers.get(name) ?? "").trim();

/** @param {number} pause @param {() => unknown} work */
export function debounced(pause, work) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, pause);
  };
}

/** @param {Children} filters */
export const filterBar = (...filters) => h("search", { class: "filters" }, filters);

/** A box that is bound to a parameter of the URL. @param {string} name @param {string} label */
export function textFilter(name, label) {
  const box = input({ type: "search", "aria-label": label, placeholder: label, value: param(name) });
  box.addEventListener(
    "input",
    debounced(200, () => box.isConnected && setParams({ [name]: box.value.trim() })),
  );
  return box;
}

/** @param {string} name @param {string} label @param {Record<string, string>} choices Their texts by their values, the default first. */
export function selectFilter(name, label, choices) {
  const options = Object.entries(choices).map(([value, text]) => h("option", { value, selected: value === choice(name, choices) }, text));
  const select = h("select", { "aria-label": label }, options);
  select.addEventListener("change", () => setParams({ [name]: select.selectedIndex ? select.value : "" }));
  return select;
}

/** The same as a row of buttons, for a few short choices. @param {string} name @param {string} label @param {Record<string, string>} choices */
export const segmentFilter = (name, label, choices) =>
  h(
    "div",
    { class: "segments", role: "radiogroup", "aria-label": label },
    Object.entries(choices).map(([value, text], index) => {
      const onchange = () => setParams({ [name]: index ? value : "" });
      return h(
        "label",
        {},
        h("input", { type: "radio", name, "aria-label": text, checked: value === choice(name, choices), onchange }),
        text,
      );
    }),
  );
