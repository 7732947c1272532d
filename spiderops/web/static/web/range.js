// The page's one time range. It lives in the URL, and on the body for the scripts.

const UNIT_SECONDS = { y: 365 * 86400, w: 7 * 86400, d: 86400, h: 3600, m: 60, s: 1, "": 1 };
const SHORTEST = 60000;

export const range = () => ({ start: document.body.dataset.start, end: document.body.dataset.end });
export const isLive = () => range().end === "now";
export const iso = (milliseconds) => `${new Date(milliseconds).toISOString().slice(0, 19)}Z`;
export const onRangeChange = (listener) => document.body.addEventListener("rangechange", listener);

/** Milliseconds, from the spellings that the server takes. */
export function timeOf(text, now = Date.now()) {
  const ago = /^-([\d.]+) ?([ywdhms]?)$/.exec(text);
  if (ago) return now - 1000 * ago[1] * UNIT_SECONDS[ago[2]];
  if (/^[\d.]+$/.test(text)) return 1000 * text;
  if (text === "now") return now;
  const spelled = text.replace(/^(.{10}) /, "$1T").replace(" ", "+");
  return Date.parse(/T[\d:.]+$/.test(spelled) ? `${spelled}Z` : spelled);
}

/** The URL with this range in place of its own. */
export function withRange(address, { start, end }) {
  const url = new URL(address, location.href);
  for (const name of ["range", "start", "end"]) url.searchParams.delete(name);
  if (end === "now" && start.startsWith("-")) url.searchParams.set("range", start.slice(1));
  else url.searchParams.set("start", start), url.searchParams.set("end", end);
  return url.href.replaceAll("%3A", ":");
}

export function announce(chosen) {
  Object.assign(document.body.dataset, chosen);
  document.body.dispatchEvent(new Event("rangechange"));
}

export function setRange(chosen) {
  history.pushState({ range: chosen }, "", withRange(location.href, chosen));
  announce(chosen);
}

/** A range that reaches the present goes on following it. */
export function setTimes(start, end) {
  const span = Math.max(end - start, SHORTEST);
  if (start + span < Date.now() - 1000) setRange({ start: iso(Math.max(start, 0)), end: iso(start + span) });
  else setRange({ start: `-${Math.round(span / 60000)}m`, end: "now" });
}
