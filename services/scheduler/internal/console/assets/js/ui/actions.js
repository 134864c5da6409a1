import { byId, div, h, show } from "../dom.js";
import { asFailure } from "../http.js";
import { notice } from "./blocks.js";
import { refresh } from "./live.js";

/** @import { Child, Children } from "../dom.js" */

/** @param {import("./blocks.js").Tone} tone @param {string} message @param {string} remedy */
export function toast(tone, message, remedy = "") {
  const box = div(
    "toast",
    notice(tone, { message, remedy }, h("button", { class: "quiet", "aria-label": "Dismiss", onclick: () => box.remove() }, "×")),
  );
  show(byId("toasts"), box);
  if (tone !== "bad") setTimeout(() => box.remove(), 6000);
}

/**
 * A button that waits for its work and reports a failure. One that is barred can still take the focus, to say why.
 * @param {Child} label
 * @param {{class?: string, barred?: string, attributes?: import("../dom.js").Attributes}} options
 * @param {() => unknown} work
 */
export function action(label, { class: classes, barred, attributes }, work) {
  const reason = barred ? { "aria-disabled": "true", "aria-description": barred, "data-tip": barred } : {};
  const button = h("button", { type: "button", class: classes, ...attributes, ...reason }, label);
  button.addEventListener("click", async () => {
    if (barred || button.ariaBusy === "true") return;
    button.ariaBusy = "true";
    try {
      await work();
    } catch (error) {
      toast("bad", asFailure(error).message, asFailure(error).remedy);
    }
    button.ariaBusy = "false";
  });
  return button;
}

/** @param {string} title @param {Children} children */
export function openDialog(title, ...children) {
  const dialog = h("dialog", { "aria-label": title, closedby: "any" }, children);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Asks first. The dialog stays open if the work fails, with the cause and all that was typed.
 * @param {{title: string, verb: string, danger?: boolean, body: Child}} question
 * @param {(answers: FormData) => Promise<unknown>} work
 */
export function confirm({ title, verb, danger, body }, work) {
  const outcome = div("");
  const submit = h("button", { class: danger ? "danger" : "primary" }, verb);
  const back = h("button", { type: "button", onclick: () => dialog.close() }, "Back");
  const form = h("form", { class: "stack" }, h("h2", {}, title), body, outcome, div("actions", back, submit));
  const dialog = openDialog(title, form);
  // The rest of the double click or the held key that opened the question must not answer it, nor a stray click drop what was typed.
  dialog.setAttribute("closedby", "closerequest");
  submit.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
  form.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (submit.ariaBusy === "true") return;
    submit.ariaBusy = "true";
    try {
      await work(new FormData(form));
      dialog.close();
      refresh();
    } catch (error) {
      const failure = asFailure(error);
      if (dialog.open) show(outcome, notice("bad", failure));
      else toast("bad", failure.message, failure.remedy);
    }
    submit.ariaBusy = "false";
  });
}
