// Draws each figure.chart, and keeps it current.
import { isLive, iso, onRangeChange, range, setTimes, timeOf } from "./range.js";
import { completePoints, longestSpacing, readLine } from "./series.js";
import { element, getJson, keepCurrent, longUnit, quantity } from "./shared.js";

// Lines differ in more than colour.
const DASHES = ["", "5 2", "2 2", "9 3", "8 2 2 2", "1 4"];
const SIGNS = { critical: "■", warning: "▲", info: "i" };
const MOST_MARKS = 40;
const AXES = {
  B: { tickformat: ".3~s", ticksuffix: "B" },
  "B/s": { tickformat: ".3~s", ticksuffix: "B/s" },
  "count/s": { tickformat: ".3~s", ticksuffix: "/s" },
  s: { tickformat: ".3~s", ticksuffix: "s" },
  "s/s": { tickformat: ".1~%" },
  fraction: { tickformat: ".1~%" },
  "°C": { ticksuffix: " °C" },
};

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
// Plotly reads tags in text, and names come from devices.
const asText = (name) => name.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
// Plotly has no time zones: it shows a time as it is written.
const asUtc = (milliseconds) => iso(milliseconds).slice(0, -1);
const { component, name: componentName } = document.querySelector(".charts").dataset;
// On a server's page, its parts need not repeat its name.
const prefix = componentName ? `${componentName}/` : "";
let incidents = [];

function trace({ name, points, longest, ink, dash, unit, isShown }, divisor) {
  const isGap = (index) => index <= 0 || index >= points.length || points[index].time - points[index - 1].time > longest;
  const x = [], y = [], size = [], text = [];
  const add = (...values) => [x, y, size, text].forEach((list, index) => list.push(values[index]));
  const most = Math.max(...points.map(({ reporting }) => reporting ?? 0));
  points.forEach(({ time, value, reporting }, index) => {
    // A sum dips when a server is not heard, which says nothing of its load.
    const doubt = reporting < most ? ` (only ${reporting} of ${most} reported)` : "";
    // Time without data is drawn as a gap, and a point between two gaps as a dot.
    if (index && isGap(index)) add(asUtc(time - 1000), null, 0, "");
    add(asUtc(time), value / divisor, isGap(index) && isGap(index + 1) ? 6 : 0, quantity(value, unit) + doubt);
  });
  return {
    x, y, text, name: asText(name), visible: isShown, hovertemplate: "%{text}",
    mode: size.some(Boolean) ? "lines+markers" : "lines",
    marker: { size, opacity: 1 },
    line: { width: 1.6, color: ink, dash: dash ? dash.replace(/\d+/g, "$&px").replaceAll(" ", ",") : "solid" },
  };
}

function incidentMarks({ start, end }) {
  const shapes = [], annotations = [];
  for (const each of incidents) {
    const [from, to] = [Math.max(Date.parse(each.start), start), each.status === "open" ? end : Math.min(Date.parse(each.end), end)];
    if (from > to) continue;
    const color = colour(each.severity === "info" ? "unknown" : each.severity);
    const upright = { x0: asUtc(from), yref: "paper", y0: 0, y1: 1, layer: "below" };
    shapes.push({ ...upright, type: "rect", x1: asUtc(to), fillcolor: color, opacity: 0.07, line: { width: 0 } });
    shapes.push({ ...upright, type: "line", x1: asUtc(from), line: { color, width: 1, dash: "dot" } });
    annotations.push({
      name: String(each.id), x: asUtc(from), y: 1, yref: "paper", yanchor: "bottom", showarrow: false, borderpad: 0,
      text: SIGNS[each.severity], font: { color, size: 11 },
      hovertext: asText(each.summary).replace(/(.{40,}?) /g, "$1<br>"),
    });
  }
  return { shapes, annotations };
}

function layout(reply, isEmpty, axis) {
  const gridcolor = colour("line");
  return {
    ...incidentMarks(reply),
    // On a touch screen a drag has to scroll the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: colour("muted") },
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("edge"), font: { color: colour("text") }, namelength: -1 },
    hovermode: "x unified",
    margin: { l: 68, r: 14, t: 18, b: 40 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    showlegend: false,
    xaxis: { type: "date", showgrid: false, linecolor: gridcolor, spikethickness: -1, ticklabelstandoff: 4, range: [reply.start, reply.end].map(asUtc) },
    yaxis: { gridcolor, zerolinecolor: gridcolor, nticks: 6, ticklabelstandoff: 6, rangemode: "tozero", fixedrange: true, visible: !isEmpty, ...axis },
  };
}

function legendEntry({ key, name, points, longest, ink, dash, unit, isShown }, end) {
  const last = points.at(-1);
  // A line that stopped has no latest value.
  const value = end - last.time > longest + 60000 ? "no recent data" : quantity(last.value, unit);
  const button = element("button", { "aria-pressed": isShown, "data-key": key }, name, element("b", {}, value));
  button.insertAdjacentHTML("afterbegin", `<svg width="18" height="4"><path d="M0 2h18" stroke="${ink}" stroke-width="2" stroke-dasharray="${dash}"/></svg>`);
  return button;
}

class Chart {
  replies = [];
  hidden = new Set();

  constructor(figure) {
    this.lines = JSON.parse(figure.dataset.lines);
    [this.plot, this.note, this.legend] = [".plot", ".note", ".legend"].map((name) => figure.querySelector(name));
    this.legend.addEventListener("click", ({ target }) => {
      const key = target.closest("button")?.dataset.key;
      if (key) this.hidden.delete(key) || this.hidden.add(key), this.draw();
    });
    const restart = keepCurrent((isCurrent) => this.update(isCurrent));
    onRangeChange(() => ((this.replies = []), (this.note.textContent = "Loading"), restart()));
  }

  async update(isCurrent) {
    try {
      const replies = await Promise.all(this.lines.map((line, index) => readLine(line, range(), this.replies[index])));
      if (!isCurrent()) return 0;
      this.replies = replies;
      await this.draw();
      const isEmpty = replies.every(({ series }) => !series.length);
      this.note.textContent = isEmpty ? "No data in this range. Try a longer one; a rate takes two polls." : "";
      return isLive() && Math.min(Math.max(replies[0].step, 5), 60);
    } catch (error) {
      if (isCurrent()) this.note.textContent = `Not current: ${error.message}. Trying again.`;
      // Polls that were spooled meanwhile arrive late, so all is read again.
      this.replies = [];
      return 10;
    }
  }

  async draw() {
    // Drawing would end a drag.
    if (!this.replies.length || this.plot.querySelector(".zoombox")) return;
    const inks = colour("series").split(" "), isFirst = !this.plot.on;
    const lines = this.replies
      .flatMap((reply) => reply.series.map((each) => ({ ...each, reply })))
      .map(({ key, name, points, reply }, index) => ({
        key, name: name.startsWith(prefix) ? name.slice(prefix.length) : name, unit: reply.unit, isShown: !this.hidden.has(key),
        points: completePoints(points, reply), longest: longestSpacing(points, reply.step),
        ink: inks[index % inks.length], dash: DASHES[index % DASHES.length],
      }));
    const focused = [...this.legend.children].indexOf(document.activeElement);
    this.legend.replaceChildren(...lines.map((line) => legendEntry(line, this.replies[0].end)));
    this.legend.children[focused]?.focus({ preventScroll: true });
    const options = { displayModeBar: false, responsive: true, doubleClick: false, showTips: false, showAxisDragHandles: false };
    const [reply] = this.replies, highest = Math.max(...lines.map(({ points }) => Math.max(...points.map(({ value }) => value))));
    const [divisor, suffix] = (reply.unit === "s" && longUnit(highest)) || [1];
    const axis = { ...(suffix ? { ticksuffix: ` ${suffix}` } : AXES[reply.unit]), ...(highest ? {} : { range: [-0.02, 1] }) };
    // Plotly would write 0.2/s as 200m/s.
    if (highest < 3 && ["B", "B/s", "count/s"].includes(reply.unit)) axis.tickformat = ".3~r";
    const drawn = Plotly.react(this.plot, lines.map((line) => trace(line, divisor)), layout(reply, !lines.length, axis), options);
    if (isFirst) {
      this.plot.on("plotly_relayout", ({ "xaxis.range[0]": start, "xaxis.range[1]": end }) => start && setTimes(timeOf(start), timeOf(end)));
      this.plot.on("plotly_clickannotation", ({ annotation }) => location.assign(`/incidents/${annotation.name}`));
    }
    await drawn;
  }
}

const charts = [...document.querySelectorAll("figure.chart")].map((figure) => new Chart(figure));
const redraw = () => charts.forEach((chart) => chart.draw());

async function updateIncidents(isCurrent) {
  const asked = { ...range(), limit: MOST_MARKS, ...(component && { component_id: component }) };
  // The charts say so themselves when SpiderOps does not answer.
  const reply = await getJson("/api/v1/timeline", asked).catch(() => null);
  if (reply && isCurrent() && JSON.stringify(reply.items) !== JSON.stringify(incidents)) (incidents = reply.items), redraw();
  return (isLive() || !reply) && 15;
}

onRangeChange(keepCurrent(updateIncidents));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
