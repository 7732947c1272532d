// The controls of the time range, and carrying the range from page to page.
import { announce, isLive, iso, onRangeChange, range, setRange, setTimes, timeOf, withRange } from "./range.js";

const picker = document.getElementById("range-picker");
const MOVES = {
  earlier: (start, end, span) => [start - span / 2, end - span / 2],
  later: (start, end, span) => [start + span / 2, end + span / 2],
  out: (start, end, span) => [start - span / 2, end + span / 2],
  in: (start, end, span) => (isLive() ? [start + span / 2, end] : [start + span / 4, end - span / 4]),
};

function words({ start, end }) {
  if (isLive() && start.startsWith("-")) return `Last ${start.slice(1)}, live, UTC`;
  if (Number.isNaN(timeOf(start) + timeOf(end))) return `${start} to ${end}`;
  const [from, to] = [start, end].map((time) => iso(timeOf(time)).slice(0, 16).replace("T", " "));
  return `${from} to ${isLive() ? "now" : to.replace(from.slice(0, 11), "")} UTC`;
}

function show() {
  for (const link of picker.querySelectorAll("[data-preset]")) {
    link.ariaCurrent = isLive() && link.dataset.preset === range().start ? "true" : null;
  }
  for (const [name, value] of Object.entries(range())) picker.querySelector(`[name=${name}]`).value = value;
  picker.querySelector("[data-move=later]").disabled = isLive();
  picker.querySelector("summary").textContent = words(range());
}

function choose(event) {
  const { preset, move } = event.target.dataset;
  if (preset && !event.ctrlKey && !event.metaKey) event.preventDefault(), setRange({ start: preset, end: "now" });
  const [start, end] = [timeOf(range().start), timeOf(range().end)];
  if (move) setTimes(...MOVES[move](start, end, end - start));
}

// Done when a link is about to be used, so that it also serves those that a refresh brought.
function carryRange(event) {
  const link = event.target.closest?.("a[href]");
  if (!link || !/[?&](range|start)=/.test(location.search)) return;
  if (/^\/components\/\d+$/.test(link.pathname) && !link.search && !link.hash) link.dataset.keepsRange = "";
  if ("keepsRange" in link.dataset) link.href = withRange(link.href, range());
}

if (picker) {
  show();
  history.replaceState({ range: range() }, "");
  onRangeChange(show);
  onRangeChange(() => document.getElementById("range-error")?.remove());
  addEventListener("popstate", (event) => event.state?.range && announce(event.state.range));
  picker.addEventListener("click", choose);
  // The server judges what was typed, and says what it could not read.
  picker.addEventListener("submit", (event) => {
    event.preventDefault();
    const { start, end } = event.target.elements;
    location.assign(withRange(location.href, { start: start.value.trim(), end: end.value.trim() }));
  });
  for (const type of ["pointerdown", "focusin", "click"]) document.addEventListener(type, carryRange, true);
}
