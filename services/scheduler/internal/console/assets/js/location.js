// The URL holds all that a view depends on, so that any view can be linked.

/** @typedef {Record<string, string | undefined>} Query */

/** @param {string} name */
export const param = (name) => new URLSearchParams(location.search).get(name)?.trim() ?? "";

/** The parameter if it is one of the choices, and otherwise the first of those. @template {string} Choice @param {string} name @param {Record<Choice, unknown>} choices */
export const choice = (name, choices) =>
  /** @type {Choice} */ (Object.hasOwn(choices, param(name)) ? param(name) : Object.keys(choices)[0]);

/** @param {string} path @param {Query} query */
export function url(path, query) {
  const search = String(new URLSearchParams(Object.entries(query).flatMap(([name, value]) => (value ? [[name, value]] : []))));
  return search ? `${path}?${search}` : path;
}

/** @param {string} name @param {string} [tab] */
export const tableURL = (name, tab) => `/tables/${encodeURIComponent(name)}${tab ? `/${tab}` : ""}`;

/** @param {string} id */
export const runURL = (id) => `/runs/${encodeURIComponent(id)}`;

/** @param {string} address */
export function navigate(address) {
  if (address !== location.pathname + location.search) history.pushState(null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Changes parameters, and keeps the page with its forms and its focus. A listing goes back to its start. @param {Query} changes */
export function setParams(changes) {
  history.replaceState(
    null,
    "",
    url(location.pathname, { ...Object.fromEntries(new URLSearchParams(location.search)), page: "", ...changes }),
  );
  dispatchEvent(new Event("paramschange"));
}
