export class Failure extends Error {
  /** @param {string} message @param {string} remedy @param {number} status 0 if no server answered. */
  constructor(message, remedy, status) {
    super(message);
    this.remedy = remedy;
    this.status = status;
  }
}

/** @param {unknown} error */
export const asFailure = (error) =>
  error instanceof Failure ? error : new Failure(String(error), "Reload the page. If that does not help, this is a bug in Serac.", -1);

/** Whether the same request could succeed later. @param {Failure} failure */
export const mayPass = ({ status }) => status === 0 || status === 429 || status >= 500;

// The server seals its cookies with this key, and only this origin can read it or send it.
function pageKey() {
  let key = localStorage.getItem("key");
  if (!key) {
    key = Array.from(crypto.getRandomValues(new Uint8Array(32)), (byte) => byte.toString(16).padStart(2, "0")).join("");
    localStorage.setItem("key", key);
  }
  return key;
}

/** @param {string} method @param {string} path @param {object} [body] @returns {Promise<any>} */
export async function send(method, path, body) {
  const headers = { "Serac-Console-Key": pageKey(), "Content-Type": "application/json" };
  const response = await fetch(`/console${path}`, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Failure("Serac does not answer", "Check that the server is running, and that you can reach it.", 0);
  });
  const answer = await response.json().catch(() => undefined);
  if (response.ok && answer) return answer;
  throw new Failure(
    answer?.message ?? `The answer, of status ${response.status}, is not Serac's`,
    answer?.remedy ?? "Check the proxy in front of it.",
    response.status,
  );
}
