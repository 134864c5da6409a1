/** @typedef {string | number | undefined} Figure The API gives 64-bit numbers as strings. */

export const [second, minute, hour, day] = [1000, 60_000, 3_600_000, 86_400_000];

/** @param {Intl.NumberFormatOptions} options @returns {(value: Figure) => string} */
function formatter(options) {
  const format = new Intl.NumberFormat("en", options);
  return (value) => format.format(Number(value ?? 0));
}

export const number = formatter({ maximumFractionDigits: 1 });
export const short = formatter({ notation: "compact", maximumFractionDigits: 1 });
const significant = formatter({ maximumSignificantDigits: 3 });

/** Never rounds to none or to all. @param {number} share */
export function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share >= 0.995 && share < 1 - 1e-9) return ">99%";
  return `${number(share < 0.1 ? share * 100 : Math.round(share * 100))}%`;
}

/** @param {Figure} value @param {string} noun */
export const count = (value, noun) => `${number(value)} ${noun}${number(value) === "1" ? "" : "s"}`;

/** @param {Figure} value */
export function bytes(value) {
  const size = Number(value ?? 0);
  const power = Math.min(5, Math.floor(Math.log2(Math.max(1, Math.abs(size))) / 10));
  return `${significant(size / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

/** @param {number} amount @param {string} currency */
export function money(amount, currency) {
  const digits = amount > 0 && amount < 0.01 ? { maximumSignificantDigits: 2 } : { minimumFractionDigits: 2, maximumFractionDigits: 2 };
  return /^[a-z]{3}$/i.test(currency)
    ? formatter({ style: "currency", currency, ...digits })(amount)
    : `${formatter(digits)(amount)} ${currency}`;
}

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const [size, unit] = /** @type {const} */ ([
    [day, "d"],
    [hour, "h"],
    [minute, "min"],
    [second, "s"],
  ]).find(([size]) => milliseconds >= size) ?? [1, "ms"];
  const value = milliseconds / size;
  return `${number(value < 10 ? value : Math.round(value))} ${unit}`;
}

/** @param {string | undefined} text Such as "1.5s". */
export const millisecondsOf = (text) => parseFloat(text ?? "0") * second;

/** What has not happened yet counts as now. @param {string | undefined} time */
export const instant = (time) => (time ? Date.parse(time) : Date.now());

/** @param {number} time */
export const dateTime = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });

/** @param {number} time */
export function relative(time) {
  const gap = Math.abs(Date.now() - time);
  if (gap < 5 * second) return "just now";
  const rounded = duration(gap).replace(/[\d,.]+/, (figure) => number(Math.round(Number(figure.replaceAll(",", "")))));
  return time < Date.now() ? `${rounded} ago` : `in ${rounded}`;
}

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Turns RUN_STATE_AWAITING_APPROVAL into "Awaiting approval". @param {string} value */
export const word = (value) =>
  capital(
    value
      .replace(/^(RUN_STATE|HEALTH_STATUS|LEDGER_[A-Z]+|FILE_KIND|[A-Z]+_SOURCE|EXECUTOR_STATE|[A-Z]+)_/, "")
      .replaceAll("_", " ")
      .toLowerCase(),
  );

/** @template Item @param {Item[]} items @param {(item: Item) => Figure} figure */
export const sum = (items, figure) => items.reduce((total, item) => total + Number(figure(item) ?? 0), 0);
