// Getting a chart's lines from the REST API.
import { timeOf } from "./range.js";
import { getJson } from "./shared.js";

const HOUR = 3600000;
// Late polls and rollups may still change so many of the newest steps.
const UNSETTLED_STEPS = 8;

/** Over many components, a step that a rollup has reads a fraction of the rows that the default step would. */
function stepFor(line, { start, end }) {
  const hours = (timeOf(end) - timeOf(start)) / HOUR;
  if (!/aggregate=|top=/.test(line.url) || !(hours >= 3 && hours < 16 * 24)) return {};
  return { step: hours < 36 ? 300 : 3600 };
}

async function fetchLine(line, parameters) {
  const reply = await getJson(line.url, parameters);
  const series = reply.series.map(({ name, component_id, points, reporting }) => ({
    key: `${line.url} ${component_id ?? name}`,
    name: line.label || name,
    points: points.map(([time, value], index) => ({ time: Date.parse(time), value, reporting: reporting?.[index] })),
  }));
  return { unit: reply.unit, step: reply.step, start: Date.parse(reply.start), end: Date.parse(reply.end), series };
}

/** Given what was read before for the same live range, it asks only for the newest steps. */
export async function readLine(line, range, before) {
  const from = before && before.end - 1000 * UNSETTLED_STEPS * before.step;
  if (!before || from <= before.start || line.url.includes("top=")) return fetchLine(line, { ...range, ...stepFor(line, range) });
  const tail = await fetchLine(line, { start: from / 1000, end: "now", step: before.step });
  const start = Math.floor(timeOf(range.start, tail.end) / 1000 / before.step) * 1000 * before.step;
  const merged = new Map();
  for (const each of before.series) {
    merged.set(each.key, { ...each, points: each.points.filter(({ time }) => time >= start && time < tail.start) });
  }
  for (const each of tail.series) merged.set(each.key, { ...each, points: [...(merged.get(each.key)?.points ?? []), ...each.points] });
  return { ...tail, start, series: [...merged.values()].filter(({ points }) => points.length) };
}

/** In the newest steps some servers have yet to report, which would look like a drop. */
export function completePoints(points, { step, end }) {
  const usual = Math.max(...points.slice(-4).map(({ reporting }) => reporting ?? 0));
  const isPartial = ({ time, reporting }) => end - time < 2000 * step + 5000 && reporting < usual;
  let count = points.length;
  while (count > 1 && isPartial(points[count - 1])) count -= 1;
  return points.slice(0, count);
}

/** Milliseconds between points, past which the time between them counts as a gap. */
export function longestSpacing(points, step) {
  const spacings = points.slice(1).map(({ time }, index) => time - points[index].time).sort((a, b) => a - b);
  // Polls drift across short steps and skip one now and then. A long step that is empty was an outage.
  const usual = spacings.length > 2 ? spacings[(spacings.length - 1) >> 1] : 1000 * step;
  return usual * (step >= 1800 ? 1.5 : 2.5);
}
