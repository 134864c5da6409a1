import { asFailure, send } from "./http.js";

/** @satisfies {{[Name in keyof Api.Calls]?: Api.Calls[Name]["route"]}} */
const routes = {
  ApplyLayout: "POST /v1/tables/{table}/layout:apply",
  ApplyPolicies: "POST /v1/policies",
  ApproveRun: "POST /v1/runs/{id}:approve",
  CancelRun: "POST /v1/runs/{id}:cancel",
  DeletePolicy: "DELETE /v1/policies/{match}",
  Diagnose: "POST /v1/diagnose",
  ExplainPolicy: "GET /v1/tables/{table}/policy",
  GetCaller: "GET /v1/caller",
  GetLakeSummary: "GET /v1/summary",
  GetLakeTrend: "GET /v1/trend",
  GetLayout: "GET /v1/tables/{table}/layout",
  GetRun: "GET /v1/runs/{id}",
  GetTable: "GET /v1/tables/{name}",
  GetWorkload: "GET /v1/tables/{table}/workload",
  InspectTable: "GET /v1/tables/{name}/detail",
  ListAudit: "GET /v1/audit",
  ListExecutors: "GET /v1/executors",
  ListHealthHistory: "GET /v1/tables/{table}/history",
  ListLedger: "GET /v1/ledger",
  ListPauses: "GET /v1/pauses",
  ListPolicies: "GET /v1/policies",
  ListRuns: "GET /v1/runs",
  ListSwitches: "GET /v1/switches",
  ListTables: "GET /v1/tables",
  PauseTables: "POST /v1/tables:pause",
  RecommendLayout: "POST /v1/tables/{table}/layout:recommend",
  RefreshTables: "POST /v1/tables:refresh",
  RejectRun: "POST /v1/runs/{id}:reject",
  RestoreTrash: "POST /v1/tables/{table}/trash:restore",
  ResumeTables: "POST /v1/tables:resume",
  SetSwitch: "POST /v1/switches",
  SimulateLayout: "POST /v1/tables/{table}/layout:simulate",
  StartRun: "POST /v1/runs",
};

/** @type {Promise<boolean> | undefined} */
let renewal;

// An issuer may honour a refresh token only once, so calls that lapse together share one renewal.
const renew = () =>
  (renewal ??= send("GET", "/session")
    .then(async (session) => session.renewable && Boolean(await send("POST", "/oidc/renew")))
    .catch(() => false)
    .finally(() => (renewal = undefined)));

/**
 * Calls the public API as the user who is signed in. A session that has ended raises the event "signedout".
 * @template {keyof typeof routes} Name
 * @param {Name} name
 * @param {Api.Calls[Name]["request"]} request
 * @returns {Promise<Api.Calls[Name]["response"]>}
 */
export async function call(name, request) {
  const [method, pattern] = routes[name].split(" ");
  const fields = new Map(Object.entries(request).filter(([, value]) => value !== undefined && value !== ""));
  const path = pattern.replace(/{(\w+)}/, (_, field) => {
    const value = String(fields.get(field));
    fields.delete(field);
    return encodeURIComponent(value);
  });
  const query = new URLSearchParams([...fields].flatMap(([field, value]) => [value].flat().map((item) => [field, String(item)])));
  const attempt = () => (method === "POST" ? send(method, path, Object.fromEntries(fields)) : send(method, `${path}?${query}`));
  return attempt()
    .catch(async (error) => (asFailure(error).status === 401 && (await renew()) ? attempt() : Promise.reject(error)))
    .catch((error) => {
      if (asFailure(error).status === 401) dispatchEvent(new Event("signedout"));
      throw error;
    });
}
