// Every node is made here. A string always becomes a text node.

/** @typedef {Node | string | number | false | null | undefined | Children} Child */
/** @typedef {Child[]} Children */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: never) => unknown) | Record<string, string | number>>} Attributes */

/** @param {Child} child @returns {(Node | string)[]} */
export function nodesOf(child) {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (child === false || child === null || child === undefined || child === "") return [];
  return [child instanceof Node ? child : String(child)];
}

/** @template {HTMLElement | SVGElement} Made @param {Made} element @param {Attributes} attributes @param {Children} children */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name.slice("on".length), /** @type {EventListener} */ (value));
    } else if (typeof value === "object") {
      // The content policy forbids the style attribute, but not this.
      for (const [property, setting] of Object.entries(value)) element.style.setProperty(property, String(setting));
    } else if (value !== undefined && value !== false) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  element.append(...nodesOf(children));
  return element;
}

/** @template {keyof HTMLElementTagNameMap} Tag @param {Tag} tag @param {Attributes} attributes @param {Children} children */
export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** @param {keyof SVGElementTagNameMap} tag @param {Attributes} attributes @param {Children} children */
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string} classes @param {Children} children */
export const div = (classes, ...children) => h("div", { class: classes || undefined }, children);

/** @param {string} classes @param {Children} children */
export const span = (classes, ...children) => h("span", { class: classes || undefined }, children);

/** @param {Children} children */
export const code = (...children) => h("code", {}, children);

/** @param {string} href @param {Children} children */
export const link = (href, ...children) => h("a", { href }, children);

/** @param {Element} parent @param {Children} children */
export const show = (parent, ...children) => parent.replaceChildren(...nodesOf(children));

/** @param {string} id One of index.html's. */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {Event} event @param {string} selector */
export const closest = (event, selector) => (event.target instanceof Element ? event.target.closest(selector) : null);

/** @param {ParentNode} parent @param {string} selector */
export const findAll = (parent, selector) => /** @type {HTMLElement[]} */ ([...parent.querySelectorAll(selector)]);
