// What the scripts that draw data share.

export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) if (value != null) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export async function getJson(url, parameters) {
  const address = `${url}${url.includes("?") ? "&" : "?"}${new URLSearchParams(parameters)}`;
  const response = await fetch(address, { signal: AbortSignal.timeout(40000) }).catch(() => {
    throw new Error("SpiderOps is not answering");
  });
  // The session has ended. Reloading leads to the login.
  if (response.status === 401) location.reload();
  const reply = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(reply.error ?? `the server answered ${response.status}; its log has the cause`);
  return reply;
}

const PREFIXES = ["n", "µ", "m", "", "k", "M", "G", "T", "P", "E"];
const SUFFIXES = { count: "", "count/s": "/s" };

/** The unit for seconds that are too many to read, and its length. */
export const longUnit = (seconds) => [[86400, "d"], [3600, "h"]].find(([length]) => seconds >= 2 * length);

/** A value in three digits, with one of the REST API's units. */
export function quantity(value, unit) {
  const rounded = Number(value.toPrecision(3));
  if (unit === "fraction" || unit === "s/s") return `${Number((100 * rounded).toPrecision(3))}%`;
  const [length, name] = (unit === "s" && longUnit(rounded)) || [];
  if (length) return `${Number((value / length).toPrecision(3))} ${name}`;
  const power = rounded ? Math.floor(Math.log10(Math.abs(rounded)) / 3) : 0;
  const used = unit === "s" ? Math.max(-3, Math.min(power, 0)) : Math.max(0, Math.min(power, 6));
  const [digits, prefix] = [Number((rounded / 1000 ** used).toPrecision(3)), PREFIXES[used + 3]];
  return unit in SUFFIXES ? `${digits}${prefix}${SUFFIXES[unit]}` : `${digits} ${prefix}${unit}`;
}

/**
 * Runs `update` now, and again after the seconds that it returns, while the page is in view.
 * The function returned starts afresh. An update that was overtaken learns so from its `isCurrent`.
 */
export function keepCurrent(update) {
  let timer, latest;
  async function run() {
    clearTimeout(timer);
    const turn = (latest = {});
    const seconds = await update(() => turn === latest);
    const again = () => (document.hidden ? (timer = setTimeout(again, 1000)) : run());
    if (turn === latest && seconds) timer = setTimeout(again, 1000 * seconds);
  }
  run();
  return run;
}
