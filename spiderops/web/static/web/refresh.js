// What makes live refresh safe: it says when it fails, and keeps the reader's place.
import { rove } from "./roving.js";

const FOCUSABLE = "a[href], button, summary, input, select";
const LONGEST_PAUSE = 30000;
let restore = () => {};
let selectedAt = 0;

// A page that can no longer refresh must not go on looking current.
document.addEventListener("htmx:afterRequest", (event) => {
  if (!event.target.closest(".finder")) document.getElementById("offline").hidden = event.detail.successful === true;
});

document.addEventListener("htmx:configRequest", ({ target, detail }) => {
  const { start, end } = document.body.dataset;
  if ("followsRange" in target.dataset) Object.assign(detail.parameters, { start, end });
});

/** Elements are new after a swap, so each is known by its text or link, and by how many like it come before. */
function named(selector) {
  const counts = new Map();
  return [...document.querySelectorAll(selector)].map((each) => {
    const name = each.tagName + (each.pathname ?? (each.querySelector("summary, h2") ?? each).textContent.slice(0, 40).replace(/\d+/g, ""));
    counts.set(name, (counts.get(name) ?? 0) + 1);
    return [`${name}/${counts.get(name)}`, each];
  });
}

document.addEventListener("selectionchange", () => (selectedAt = Date.now()));
document.addEventListener("htmx:beforeSwap", (event) => {
  if (event.target.closest(".finder")) return;
  // Someone is copying a serial number.
  if (!getSelection().isCollapsed && Date.now() - selectedAt < LONGEST_PAUSE && !event.detail.requestConfig.triggeringEvent) {
    return event.preventDefault();
  }
  const active = document.activeElement;
  const focused = active.matches(FOCUSABLE) && named(FOCUSABLE).find(([, each]) => each === active)?.[0];
  const open = new Set(named("details").filter(([, each]) => each.open).map(([name]) => name));
  const scrolled = [...document.querySelectorAll(".scroll")].map((each) => each.scrollLeft);
  restore = () => {
    for (const [name, each] of named("details")) each.open ||= open.has(name);
    document.querySelectorAll(".scroll").forEach((each, index) => (each.scrollLeft = scrolled[index] ?? 0));
    if (focused && !active.isConnected) new Map(named(FOCUSABLE)).get(focused)?.focus({ preventScroll: true });
  };
});

const roveAll = () => document.querySelectorAll("[data-roving]").forEach(rove);
document.addEventListener("htmx:afterSwap", () => (restore(), (restore = () => {}), roveAll()));
roveAll();
