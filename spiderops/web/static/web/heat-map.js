// Draws every OST from /api/v1/heat-map, and keeps it current.
import { isLive, onRangeChange, range } from "./range.js";
import { rove } from "./roving.js";
import { element, getJson, keepCurrent, quantity } from "./shared.js";

const STEPS = 7;
// Up to so many OSTs, each has room for its name and value.
const ROOMY = 200;
const MOST_SERVERS_IN_A_COLUMN = 16;
const [map, note, tip, select, scale, extremes] = ["heat-map", "heat-note", "tip", "metric", "scale", "extremes"].map((id) => document.getElementById(id));
let metric = metricInUrl();

function metricInUrl() {
  return new URL(location.href).searchParams.get("metric") || map.dataset.defaultMetric;
}

const link = (id, attributes, ...children) => element(id ? "a" : "span", { href: id && `/components/${id}`, ...attributes }, ...children);
const mark = (problem) => (problem ? element("i", { class: `mark ${problem.status}`, role: "img", "aria-label": problem.text }) : "");
const shade = (step) => ({ class: step > STEPS / 2 ? "cell high" : "cell", style: `--heat: var(--heat-${step})` });

function grouped(osts, name) {
  const groups = new Map();
  for (const ost of osts) (groups.get(ost[name]) ?? groups.set(ost[name], []).get(ost[name])).push(ost);
  return [...groups.values()];
}

function cell(ost, { low, high, unit, isRoomy }) {
  const isKnown = ost.value !== null, value = isKnown ? quantity(ost.value, unit) : "no data";
  const step = high > low ? Math.min(Math.floor((STEPS * (ost.value - low)) / (high - low)), STEPS - 1) : 0;
  const label = [`${ost.name}: ${value}`, ost.server && `on ${ost.server}`, ost.problem?.text].filter(Boolean).join("\n");
  const attributes = { ...(isKnown ? shade(step) : { class: "cell void" }), "aria-label": label, "data-status": ost.problem?.status };
  return link(ost.id, attributes, ...(isRoomy ? [ost.name.slice(-4), element("b", {}, value)] : []));
}

function ssu(osts, look) {
  const servers = grouped(osts, "server_id").map((its) => {
    const name = link(its[0].server_id, { title: its[0].server_problem?.text ?? its[0].server }, mark(its[0].server_problem), its[0].server ?? "no server");
    return element("div", { class: "server" }, name, ...its.map((ost) => cell(ost, look)));
  });
  const style = servers.length > MOST_SERVERS_IN_A_COLUMN ? "card ssu sprawling" : "card ssu";
  const title = link(osts[0].ssu_id, { title: osts[0].ssu_problem?.text }, mark(osts[0].ssu_problem), osts[0].ssu ?? "SSU not known");
  return element("section", { class: style }, element("h2", {}, title), element("div", {}, ...servers));
}

function drawKey(ranked, { low, high, unit }) {
  const steps = element("span", { class: "steps" }, ...Array.from({ length: STEPS }, (_, step) => element("i", shade(step))));
  const marks = element("span", {}, element("i", { class: "mark warning" }), element("i", { class: "mark critical" }), "problem");
  scale.replaceChildren(...(ranked.length ? [quantity(low, unit), steps, quantity(high, unit)] : []), element("i", { class: "cell void" }), "no data", marks);
  extremes.hidden = !ranked.length;
  if (extremes.hidden || extremes.contains(document.activeElement)) return;
  const value = (ost) => element("b", {}, quantity(ost.value, unit));
  const group = (title, ...children) => element("div", {}, element("span", { class: "muted" }, title), ...children);
  const named = (osts) => osts.map((ost) => link(ost.id, {}, `${ost.name} `, value(ost)));
  extremes.replaceChildren(
    group("Highest", ...named(ranked.slice(-2).reverse())),
    group("Median", value(ranked[ranked.length >> 1])),
    group("Lowest", ...named(ranked.slice(0, 2))),
  );
}

function draw({ items, count, unit }) {
  const ranked = items.filter(({ value }) => value !== null).sort((a, b) => a.value - b.value);
  const look = { low: ranked[0]?.value, high: ranked.at(-1)?.value, unit, isRoomy: items.length <= ROOMY };
  const focused = map.contains(document.activeElement) && document.activeElement.pathname;
  map.classList.toggle("roomy", look.isRoomy);
  map.replaceChildren(...grouped(items, "ssu_id").map((osts) => ssu(osts, look)));
  if (focused) map.querySelector(`a[href="${focused}"]`)?.focus({ preventScroll: true });
  rove(map);
  drawKey(ranked, look);
  if (!ranked.length) return `No OST has ${metric} in this range. Try a longer range, or see under Sources whether it is polled.`;
  return count > items.length ? `Only the first ${items.length} of ${count} OSTs are shown.` : "";
}

async function update(isCurrent) {
  select.value = metric;
  for (const each of document.querySelectorAll("a[data-metric]")) each.ariaCurrent = each.dataset.metric === metric ? "true" : null;
  const reply = await getJson("/api/v1/heat-map", { metric, ...range() }).catch((error) => error);
  if (!isCurrent()) return 0;
  note.textContent = reply instanceof Error ? `Not current: ${reply.message}.` : draw(reply);
  note.hidden = !note.textContent;
  map.querySelector(".empty")?.remove();
  return (isLive() || reply instanceof Error) && 15;
}

function showTip({ target }) {
  const hit = target.closest(".heat-map .cell");
  tip.hidden = !hit;
  if (!hit) return;
  const { left, top, bottom } = hit.getBoundingClientRect();
  tip.textContent = hit.ariaLabel;
  tip.style.left = `${Math.max(4, Math.min(left, innerWidth - 320))}px`;
  tip.style.top = `${bottom + tip.offsetHeight + 12 > innerHeight ? top - tip.offsetHeight - 6 : bottom + 6}px`;
}

function choose(name) {
  const url = new URL(location.href);
  url.searchParams.set("metric", (metric = name));
  history.pushState(history.state, "", url);
  restart();
}

const restart = keepCurrent(update);
onRangeChange(() => ((metric = metricInUrl()), restart()));
select.addEventListener("change", () => choose(select.value));
for (const each of document.querySelectorAll("a[data-metric]")) {
  each.addEventListener("click", (event) => (event.preventDefault(), choose(each.dataset.metric)));
}
for (const type of ["pointerover", "focusin"]) document.body.addEventListener(type, showTip);
