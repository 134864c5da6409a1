import { call } from "../api.js";
import { div, h, show } from "../dom.js";
import { asFailure, Failure, send } from "../http.js";
import { param } from "../location.js";
import { action } from "../ui/actions.js";
import { notice, prose } from "../ui/blocks.js";
import { field, input } from "../ui/forms.js";
import { brand } from "../ui/shell.js";

/** Goes on to the page that was asked for, if that is one of ours. @param {string} next */
function enter(next) {
  const target = URL.parse(next || "/", location.origin);
  location.replace(target?.origin === location.origin ? target.href : "/");
}

/** @param {string} next */
async function enterIfKnown(next) {
  try {
    await call("GetCaller", {});
  } catch (error) {
    await send("DELETE", "/session");
    throw error;
  }
  enter(next);
}

async function leaveForIssuer() {
  if (param("next")) sessionStorage.setItem("next", param("next"));
  location.assign((await send("POST", "/oidc/start")).url);
}

async function returnFromIssuer() {
  const [code, state, refusal] = [param("code"), param("state"), param("error")];
  history.replaceState(null, "", location.pathname);
  // Anyone can write a link with an error in it, so only a plain code is repeated.
  if (refusal)
    throw new Failure(
      `The identity provider refused the sign-in (${/^\w{1,40}$/.test(refusal) ? refusal : "no reason"})`,
      "Sign in again, or ask who runs it.",
      401,
    );
  await send("POST", "/oidc/finish", { code, state });
  const next = sessionStorage.getItem("next") ?? "";
  sessionStorage.removeItem("next");
  await enterIfKnown(next);
}

/** @param {{required: boolean, oidc: boolean}} session */
export async function signInPage(session) {
  if (!session.required) return void enter(param("next"));
  document.title = "Sign in · Serac";
  const outcome = div("");
  /** @param {unknown} error */
  const report = (error) => show(outcome, notice("bad", asFailure(error)));
  if (param("code") || param("error")) await returnFromIssuer().catch(report);

  const token = input({ type: "password", required: true, autofocus: !session.oidc });
  /** @param {Event} event */
  function signIn(event) {
    event.preventDefault();
    send("POST", "/session", { token: token.value.replace(/^\s*bearer\s+/i, "") })
      .then(() => enterIfKnown(param("next")))
      .catch((error) =>
        report(
          asFailure(error).status === 401
            ? new Failure(error.message, "Check that you pasted all of it, or ask an admin for another.", 401)
            : error,
        ),
      );
  }
  return h(
    "main",
    { class: "gate" },
    h(
      "form",
      { class: "card stack", onsubmit: signIn },
      brand(),
      h("h1", {}, "Sign in"),
      outcome,
      session.oidc && [
        action("Continue with single sign-on", { class: "primary", attributes: { autofocus: true } }, () => leaveForIssuer().catch(report)),
        div("or", "or"),
      ],
      field("Token", token),
      h("button", { class: !session.oidc && "primary" }, "Sign in with the token"),
      h("p", { class: "muted" }, prose("An admin makes tokens under `auth.tokens` in the configuration.")),
    ),
  );
}
