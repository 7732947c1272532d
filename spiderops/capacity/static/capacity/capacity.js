// Draws the forecasts and the treemap from the JSON inside their elements.
"use strict";

(() => {
  const DAY = 86400000;
  const UNITS = ["B", "kB", "MB", "GB", "TB", "PB", "EB"];
  const OLDEST_DAYS = 60;
  const style = getComputedStyle(document.body);
  const colour = (name) => style.getPropertyValue(name).trim();
  // Plotly reads tags in labels, and anyone can name a directory.
  const asText = (name) => name.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  const asTime = (day) => new Date(day * DAY).toISOString().slice(0, 16);

  function sizeText(bytes) {
    const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), UNITS.length - 1);
    return `${Number((bytes / 1000 ** power).toPrecision(3))} ${UNITS[power]}`;
  }

  function plot(element, traces, layout) {
    const font = { family: style.fontFamily, size: 11, color: colour("--muted") };
    const shared = { font, paper_bgcolor: "transparent", plot_bgcolor: "transparent" };
    return Plotly.newPlot(element, traces, { ...shared, ...layout }, { displayModeBar: false, responsive: true });
  }

  function drawForecast(element, { days, levels, ahead, low, expected, high, marks }) {
    const line = { width: 1.5, color: "#0072b2" };
    const traces = [{ x: days.map(asTime), y: levels, name: "Measured", mode: days.length > 1 ? "lines" : "markers", line }];
    if (ahead) {
      const x = ahead.map(asTime);
      const edge = { x, mode: "lines", line: { width: 0 }, hoverinfo: "skip" };
      traces.push(
        { ...edge, y: low, showlegend: false },
        { ...edge, y: high, name: "Likely range", fill: "tonexty", fillcolor: "rgba(230, 159, 0, 0.2)" },
        { x, y: expected, name: "Expected", mode: "lines", line: { ...line, color: "#e69f00" } },
      );
    }
    const shapes = marks.map((level, index) => ({
      type: "line", xref: "paper", x0: 0, x1: 1, y0: level, y1: level,
      line: { width: 1, dash: "dash", color: colour(index ? "--critical" : "--warning") },
    }));
    const gridcolor = colour("--line");
    const top = Math.min(Math.max(...levels, ...(high ?? []), ...marks) + 0.05, 1.01);
    plot(element, traces, {
      hoverlabel: { bgcolor: colour("--card") },
      hovermode: "x unified",
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
      margin: { l: 40, r: 8, t: 30, b: 36 },
      shapes,
      showlegend: true,
      xaxis: { type: "date", gridcolor, ticklabelstandoff: 6 },
      yaxis: { gridcolor, zerolinecolor: gridcolor, tickformat: ".0%", hoverformat: ".1%", range: [0, top], fixedrange: true },
    });
  }

  async function drawTreemap(element, usage) {
    const boxes = usage.children.filter((child) => child.bytes);
    const rest = usage.bytes - boxes.reduce((sum, child) => sum + child.bytes, 0);
    // Sums of petabytes are not exact in a double.
    if (rest > usage.bytes * 1e-9) boxes.push({ name: usage.has_more_children ? "(the rest)" : "(files here)", bytes: rest });
    const listed = Math.max(...usage.listings.map((each) => Date.parse(each.taken_at)));
    const field = usage.last_used ? "last_used" : "last_modified";
    const verb = usage.last_used ? "used" : "modified";
    const ages = boxes.map((box) => (box[field] ? Math.max((listed - Date.parse(box[field])) / DAY, 0) : null));
    const trace = {
      type: "treemap",
      ids: boxes.map((_, index) => `box ${index}`),
      labels: boxes.map((box) => asText(box.name)),
      parents: boxes.map(() => ""),
      values: boxes.map((box) => box.bytes),
      customdata: boxes.map((box) => box.quoted_path ?? ""),
      text: boxes.map((box, index) => sizeText(box.bytes) + (ages[index] === null ? "" : `<br>${verb} ${Math.floor(ages[index])} d ago`)),
      hoverinfo: "label+text",
      textfont: { size: 13, color: "#10151c" },
      pathbar: { visible: false },
      tiling: { pad: 2 },
      marker: {
        // The grey at the foot of the scale is for boxes without an age.
        colors: ages.map((age) => (age === null ? -OLDEST_DAYS / 99 : Math.min(age, OLDEST_DAYS))),
        colorscale: [[0, "#c3c9d1"], [0.009, "#c3c9d1"], [0.01, "#56b4e9"], [0.3, "#f3e7c4"], [1, "#e69f00"]],
        cmin: -OLDEST_DAYS / 99,
        cmax: OLDEST_DAYS,
        showscale: Boolean(usage[field]),
        colorbar: { title: { text: `Days since anything in it was ${verb}`, side: "right" }, thickness: 10, outlinewidth: 0 },
        pad: { t: 0, l: 0, r: 0, b: 0 },
      },
    };
    await plot(element, [trace], { margin: { l: 0, r: 0, t: 0, b: 0 } });
    element.on("plotly_treemapclick", ({ points: [{ customdata }] }) => {
      if (customdata) location.search = `?path=${customdata}`;
      return false;
    });
  }

  for (const [selector, draw] of [[".capacity-forecast", drawForecast], [".capacity-treemap", drawTreemap]]) {
    for (const element of document.querySelectorAll(selector)) {
      const data = JSON.parse(element.firstElementChild.textContent);
      draw(element, data);
      matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => draw(element, data));
    }
  }
})();
