import { call } from "./api.js";
import { byId, closest, div, findAll, h, show } from "./dom.js";
import { asFailure, send } from "./http.js";
import { navigate, url } from "./location.js";
import { signInPage } from "./pages/sign-in.js";
import { actAs } from "./roles.js";
import { currentPage } from "./routes.js";
import { heading, updateTimes } from "./ui/blocks.js";
import { failed, skeleton } from "./ui/live.js";
import { shell } from "./ui/shell.js";
import { watchKeys } from "./ui/shortcuts.js";
import { watchTips } from "./ui/tooltip.js";

const main = h("main", { tabindex: -1 });

async function showPage() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  // A page that arrives late fills a holder that is no longer shown.
  const holder = div("stack", skeleton());
  show(main, holder);
  show(holder, await currentPage().catch((error) => [heading("This page cannot be shown", ""), failed(error, showPage)]));
}

/** @param {MouseEvent} event */
function followLink(event) {
  const href = closest(event, "a[href^='/']")?.getAttribute("href");
  if (!href || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  navigate(href);
}

const toSignIn = () => location.replace(url("/sign-in", { next: location.pathname + location.search }));

async function start() {
  const session = await send("GET", "/session");
  if (location.pathname === "/sign-in") {
    show(byId("app"), await signInPage(session));
    return findAll(document, "[autofocus]")[0]?.focus();
  }
  addEventListener("signedout", toSignIn, { once: true });
  const caller = await call("GetCaller", {});
  actAs(caller);
  show(byId("app"), shell(caller, session.signedIn, main));
  addEventListener("click", followLink);
  addEventListener("popstate", () => {
    showPage();
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  });
  watchKeys();
  watchTips();
  setInterval(updateTimes, 5000);
  await showPage();
}

start().catch(
  (error) =>
    asFailure(error).status === 401 ||
    show(
      byId("app"),
      div(
        "gate",
        failed(error, () => location.reload()),
      ),
    ),
);
