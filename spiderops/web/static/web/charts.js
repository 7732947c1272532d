// Draws each figure.chart from the REST API, and keeps it current.
"use strict";

// Okabe and Ito's colours, which stay apart without colour vision.
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8a8f98"];
const AXES = {
  B: { tickformat: ".3~s", ticksuffix: "B" },
  "B/s": { tickformat: ".3~s", ticksuffix: "B/s" },
  "count/s": { tickformat: ".3~s", ticksuffix: "/s" },
  s: { tickformat: ".3~s", ticksuffix: "s" },
  "s/s": { tickformat: ".1~%" },
  fraction: { tickformat: ".0%", range: [0, 1] },
  "°C": { ticksuffix: " °C" },
};

// Plotly reads tags in names, and names come from devices.
const asText = (name) => name.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
// Plotly has no time zones: it shows a time as it is written.
const asUtc = (milliseconds) => new Date(milliseconds).toISOString().slice(0, 19);

function completePoints({ points, reporting }, step, end) {
  // In the newest steps some servers have yet to report, which would look like a drop.
  let count = points.length;
  const isRecent = (index) => end - Date.parse(points[index][0]) < 2000 * step + 5000;
  const usual = reporting ? Math.max(...reporting.slice(-4)) : 0;
  while (reporting && count > 1 && isRecent(count - 1) && reporting[count - 1] < usual) count -= 1;
  return points.slice(0, count).map(([time, value]) => [Date.parse(time), value]);
}

function trace(points, step, name) {
  const spacings = points.slice(1).map(([time], index) => time - points[index][0]).sort((a, b) => a - b);
  const longest = 2.5 * (spacings.length > 2 ? spacings[spacings.length >> 1] : step * 1000);
  const isGap = (index) => index <= 0 || index >= points.length || points[index][0] - points[index - 1][0] > longest;
  const x = [], y = [], size = [];
  points.forEach(([time, value], index) => {
    // Time without data is drawn as a gap, and a point between two gaps as a dot.
    if (index && isGap(index)) x.push(asUtc(time - 1000)), y.push(null), size.push(0);
    x.push(asUtc(time)), y.push(value), size.push(isGap(index) && isGap(index + 1) ? 6 : 0);
  });
  const mode = size.some(Boolean) ? "lines+markers" : "lines";
  return { x, y, name: asText(name), mode, marker: { size, opacity: 1 }, line: { width: 1.6 } };
}

function layout(reply, isEmpty) {
  const style = getComputedStyle(document.body);
  const gridcolor = style.getPropertyValue("--line");
  return {
    colorway: COLOURS,
    font: { family: style.fontFamily, size: 11, color: style.getPropertyValue("--muted") },
    hoverlabel: { bgcolor: style.getPropertyValue("--card"), namelength: -1 },
    hovermode: "x unified",
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    margin: { l: 64, r: 12, t: 28, b: 36 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    showlegend: true,
    uirevision: "kept across refreshes",
    xaxis: { type: "date", gridcolor, range: [reply.start, reply.end].map((time) => asUtc(Date.parse(time))) },
    yaxis: { gridcolor, zerolinecolor: gridcolor, rangemode: "tozero", fixedrange: true, visible: !isEmpty, ...structuredClone(AXES[reply.unit]) },
  };
}

async function fetchLine(line, range) {
  const response = await fetch(`${line.url}&start=-${range}`, { signal: AbortSignal.timeout(40000) });
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.error);
  return { ...reply, label: line.label };
}

async function draw(figure, range) {
  const note = figure.querySelector(".note");
  let step = 10;
  try {
    const replies = await Promise.all(JSON.parse(figure.dataset.lines).map((line) => fetchLine(line, range)));
    const traces = replies.flatMap((reply) =>
      reply.series.map((series) =>
        trace(completePoints(series, reply.step, Date.parse(reply.end)), reply.step, reply.label || series.name),
      ),
    );
    const options = { displayModeBar: false, responsive: true };
    await Plotly.react(figure.querySelector(".plot"), traces, layout(replies[0], !traces.length), options);
    note.textContent = traces.length ? "" : "No data in this range. A rate takes two polls.";
    step = replies[0].step;
  } catch (error) {
    note.textContent = `Not current: ${error.message}`;
  }
  const again = () => (document.hidden ? setTimeout(again, 1000) : draw(figure, range));
  setTimeout(again, 1000 * Math.min(Math.max(step, 5), 60));
}

for (const figure of document.querySelectorAll("figure.chart")) draw(figure, figure.parentElement.dataset.range);
