import { link } from "./dom.js";
import { approvalsPage } from "./pages/approvals.js";
import { auditPage } from "./pages/audit.js";
import { controlsPage } from "./pages/controls.js";
import { executorsPage } from "./pages/executors.js";
import { lakePage } from "./pages/lake/page.js";
import { policiesPage } from "./pages/policies.js";
import { policyEditor } from "./pages/policy-editor.js";
import { runPage } from "./pages/run/page.js";
import { runsPage } from "./pages/runs.js";
import { tablePage } from "./pages/table/page.js";
import { tablesPage } from "./pages/tables.js";
import { trashPage } from "./pages/trash.js";
import { holdsAnywhere } from "./roles.js";
import { empty, heading } from "./ui/blocks.js";

/** @typedef {(...segments: string[]) => import("./dom.js").Child | Promise<import("./dom.js").Child>} Page */

/** console.go lists these paths too. @type {{path: string, title: string, key: string, picture: import("./ui/icons.js").Icon, index: Page, item?: Page}[]} */
export const sections = [
  { path: "/", title: "Lake", key: "l", picture: "lake", index: lakePage },
  { path: "/tables", title: "Tables", key: "t", picture: "tables", index: tablesPage, item: tablePage },
  { path: "/runs", title: "Runs", key: "r", picture: "runs", index: runsPage, item: runPage },
  { path: "/approvals", title: "Approvals", key: "a", picture: "approvals", index: approvalsPage },
  { path: "/trash", title: "Trash", key: "d", picture: "trash", index: trashPage },
  { path: "/policies", title: "Policies", key: "p", picture: "policies", index: policiesPage, item: policyEditor },
  { path: "/controls", title: "Controls", key: "c", picture: "controls", index: controlsPage },
  { path: "/executors", title: "Executors", key: "e", picture: "executors", index: executorsPage },
  { path: "/audit", title: "Audit", key: "u", picture: "audit", index: auditPage },
];

export async function currentPage() {
  if (!holdsAnywhere("viewer")) {
    return [
      heading("No access", ""),
      empty(
        "approvals",
        "You are signed in, but may not view any table",
        "Ask an admin to give you the viewer role under `auth` in the configuration.",
      ),
    ];
  }
  const [first = "", ...rest] = location.pathname.split("/").filter(Boolean).map(decodeURIComponent);
  const page = sections.find(({ path }) => path === `/${first}`)?.[rest.length ? "item" : "index"];
  return page
    ? page(...rest)
    : [heading("Not found", ""), empty("search", "There is no such page", "Check the address.", link("/", "Go to the lake"))];
}
