import { div, findAll, h, show } from "../dom.js";
import { asFailure, Failure, mayPass } from "../http.js";
import { notice } from "./blocks.js";

/** @import { Child } from "../dom.js" */

/** @type {Map<HTMLElement, () => Promise<void>>} */
const regions = new Map();

/** Loads again all that is on the page, as after an action. */
export const refresh = () => Promise.all([...regions].map(([region, update]) => region.isConnected && update()));

addEventListener("paramschange", refresh);

export const skeleton = () => h("div", { class: "skeleton", role: "progressbar", "aria-label": "Loading" });

/** @param {unknown} error @param {() => unknown} retry */
export function failed(error, retry) {
  if (!(error instanceof Failure)) console.error(error);
  return notice("bad", asFailure(error), h("button", { onclick: retry }, "Try again"));
}

/**
 * A part of a page that loads its own data, and is drawn again when that or the URL's parameters change.
 * @template Data
 * @param {() => Promise<Data>} load
 * @param {(data: Data) => Child} draw
 * @param {number | ((data: Data) => number)} every Milliseconds between loads. Infinity loads only after actions.
 */
export function live(load, draw, every = 5000) {
  const region = div("stack", skeleton());
  let [drawn, drawnFor, turn, timer] = ["", "", 0, 0];
  for (const old of regions.keys()) if (old.dataset.loaded && !old.isConnected) regions.delete(old);

  async function update() {
    const [mine, search] = [++turn, location.search];
    let pause = 5000;
    clearTimeout(timer);
    region.ariaBusy = String(search !== drawnFor);
    try {
      const data = await load();
      if (mine !== turn) return;
      const signature = search + JSON.stringify(data);
      pause = typeof every === "number" ? every : every(data);
      if (signature !== drawn && search === drawnFor && isInUse(region)) {
        pause = Math.min(pause, 2000);
      } else if (signature !== drawn) {
        redraw(region, draw(data));
        [drawn, drawnFor] = [signature, search];
      }
    } catch (error) {
      if (mine !== turn) return;
      // What was drawn stays through an outage, under a notice. A request that is wrong is not repeated.
      const passes = mayPass(asFailure(error));
      const kept = passes && search === drawnFor && region.dataset.loaded ? findAll(region, ":scope > :not(.failure)") : [];
      redraw(region, [div("failure", failed(error, update)), kept]);
      [drawn, drawnFor, pause] = ["", search, passes ? pause : Infinity];
    }
    region.dataset.loaded = "true";
    region.ariaBusy = "false";
    if (pause < Infinity) timer = setTimeout(poll, pause);
  }

  function poll() {
    if (!region.isConnected) return;
    if (document.hidden) timer = setTimeout(poll, 500);
    else update();
  }

  regions.set(region, update);
  update();
  return region;
}

/**
 * A redraw would swallow a click that has begun, drop the text that is being copied, or take the button that a dialog returns to.
 * @param {HTMLElement} region
 */
function isInUse(region) {
  const selection = getSelection();
  const isSelected = selection && !selection.isCollapsed && region.contains(selection.anchorNode);
  return Boolean(isSelected || region.matches(":active") || document.querySelector("dialog[open]"));
}

/** Carries the focus, the open details and the scrolling over to the new nodes. @param {HTMLElement} region @param {Child} content */
function redraw(region, content) {
  /** @param {Element} element */
  const identity = (element) => element.tagName + (element.ariaLabel ?? element.getAttribute("href") ?? element.textContent);
  const focus = document.activeElement;
  const peers = () => (focus ? findAll(region, focus.tagName).filter((element) => identity(element) === identity(focus)) : []);
  const place = peers().findIndex((element) => element === focus);
  const opened = findAll(region, "details").map((details) => details.hasAttribute("open"));
  const scrolled = findAll(region, ".scroll").map((box) => [box.scrollLeft, box.scrollTop]);
  show(region, content);
  findAll(region, "details").forEach((details, index) => index in opened && details.toggleAttribute("open", opened[index]));
  findAll(region, ".scroll").forEach((box, index) => scrolled[index] && box.scrollTo(scrolled[index][0], scrolled[index][1]));
  peers()[place]?.focus({ preventScroll: true });
}
