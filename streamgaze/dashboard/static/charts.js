// The charts over time: which AOI was fixated, and what a model made of it.

import { colour, minutes, skillNumber, svg } from "./dom.js";

const MAX_LANES = 24;
const DASHES = [null, "7 3", "2 3", "9 3 2 3"];
const TICKS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600];
const AXIS_HEIGHT = 18;

export const series = (index, d) =>
  svg("path", { class: "series", d, "--colour": colour(index), "stroke-dasharray": DASHES[index % DASHES.length] });

/** It grows in steps, so that what is drawn stands still. */
function timeAxis({ zeroS, fromS, toS }, left, right, top, bottom) {
  const leastS = Math.max(toS - fromS, 10);
  const tickS = TICKS_S.find((tick) => leastS / tick <= (right - left) / 70) ?? leastS / 4;
  const spanS = Math.ceil(leastS / Math.max(tickS, 10) - 1e-6) * Math.max(tickS, 10);
  const x = (timeS) => +(left + (right - left) * Math.min(Math.max((timeS - fromS) / spanS, 0), 1)).toFixed(1);
  const ticks = [];
  for (let tick = Math.ceil((fromS - zeroS) / tickS - 1e-6); tick * tickS <= fromS - zeroS + spanS + 1e-6; tick++) {
    const at = x(zeroS + tick * tickS);
    const label = tickS < 60 ? `${tick * tickS} s` : minutes(tick * tickS);
    ticks.push(svg("path", { class: "grid", d: `M${at} ${top}V${bottom}` }));
    ticks.push(svg("text", { x: at, y: bottom + 14, "text-anchor": at > right - 10 ? "end" : "middle" }, label));
  }
  return { x, ticks };
}

function triggerMarks(triggers, x, top, bottom, named) {
  let namedAt = -Infinity;
  return triggers.flatMap((trigger) => {
    const at = x(trigger.time_s);
    const line = svg("path", { class: "mark", d: `M${at} ${top}V${bottom}` });
    if (!named || at - namedAt < 80) return line;
    namedAt = at;
    return [line, svg("text", { class: "mark", x: at, y: top - 4, "text-anchor": "middle" }, short(trigger.name))];
  });
}

const short = (name) => (name.length > 14 ? `${name.slice(0, 13)}…` : name);

/** Up to `limit` of the names, in their order, preferring those that were fixated most. */
export function mostFixated(names, countOf, limit = MAX_LANES) {
  const chosen = new Set([...names].sort((a, b) => countOf(b) - countOf(a)).slice(0, limit));
  return names.filter((name) => chosen.has(name));
}

/** A lane for each AOI, and one for the rest. `colours` maps each AOI's name to its colour. */
export function sequenceChart(width, view, colours, triggers) {
  const counts = new Map();
  for (const { aoi } of view.fixations) counts.set(aoi, (counts.get(aoi) ?? 0) + 1);
  const names = mostFixated([...colours.keys()], (name) => counts.get(name) ?? 0);
  const lanes = new Map(names.map((name, lane) => [name, lane]));
  const laneHeight = Math.min(Math.max(Math.floor(170 / (names.length + 1)), 12), 26);
  const [left, top] = [92, 14];
  const bottom = top + (names.length + 1) * laneHeight;
  const { x, ticks } = timeAxis(view, left, width, top, bottom);
  const bars = Array(names.length + 1).fill("");
  const steps = [];
  for (const { aoi, time_s: timeS, duration_s: durationS } of view.fixations) {
    const lane = lanes.get(aoi) ?? names.length;
    const [from, to, y] = [x(timeS), x(timeS + durationS), top + lane * laneHeight];
    bars[lane] += `M${from} ${y + 1}H${Math.max(to, from + 1)}v${laneHeight - 2}H${from}z`;
    steps.push(`${from},${y + laneHeight / 2} ${to},${y + laneHeight / 2}`);
  }
  const label = (name, lane) =>
    svg("text", { x: left - 8, y: top + (lane + 0.5) * laneHeight + 4, "text-anchor": "end" }, short(name));
  return svg(
    "svg",
    { width, height: bottom + AXIS_HEIGHT, role: "img", "aria-label": "The AOI of each fixation over time" },
    bars.map(
      (_, lane) =>
        lane % 2 === 0 &&
        svg("path", { class: "lane", d: `M${left} ${top + lane * laneHeight}H${width}v${laneHeight}H${left}z` }),
    ),
    ticks,
    steps.length < width / 4 && svg("polyline", { class: "steps", points: steps.join(" ") }),
    bars.map((d, lane) => svg("path", { class: "looks", d, "--colour": colours.get(names[lane]) ?? "var(--edge)" })),
    [...names, "elsewhere"].map(label),
    triggerMarks(triggers, x, top, bottom, true),
  );
}

/** A line for each label. The background is tinted while a label is chosen. */
export function probabilityChart(width, view, labels, scores, threshold, triggers) {
  const [left, top, bottom] = [36, 8, 96];
  const { x, ticks } = timeAxis(view, left, width, top, bottom);
  const y = (probability) => +(bottom - (bottom - top) * probability).toFixed(1);
  const untilS = (index) => scores[index + 1]?.time_s ?? Math.max(view.toS, scores[index].time_s);
  const line = (label) =>
    scores.map((s, i) => `${i ? "L" : "M"}${x(s.time_s)} ${y(s.probabilities[label])}`).join("") +
    (scores.length ? `H${x(untilS(scores.length - 1))}` : "");
  const tint = (label) =>
    scores
      .map((s, i) => (s.label === label ? `M${x(s.time_s)} ${top}H${x(untilS(i))}V${bottom}H${x(s.time_s)}z` : ""))
      .join("");
  return svg(
    "svg",
    { width, height: bottom + AXIS_HEIGHT, role: "img", "aria-label": "Each label's probability over time" },
    labels.map((label, index) => svg("path", { class: "decided", d: tint(label), "--colour": colour(index) })),
    ticks,
    [0, 0.5].map((level) => svg("path", { class: "grid", d: `M${left} ${y(level)}H${width}` })),
    svg("path", { class: "threshold", d: `M${left} ${y(threshold)}H${width}` }),
    (threshold > 0.65 ? [0, 0.5, threshold] : [0, threshold, 1]).map((level) =>
      svg("text", { x: left - 6, y: y(level) + 4, "text-anchor": "end" }, `${+(100 * level).toFixed(1)}%`),
    ),
    triggerMarks(triggers, x, top, bottom, false),
    labels.map((label, index) => series(index, line(label))),
  );
}

/** A skill's estimate as a line, within the band of its interval. */
export function estimateChart(width, view, estimates, triggers) {
  const [left, top, bottom] = [36, 8, 96];
  const { x, ticks } = timeAxis(view, left, width, top, bottom);
  const all = { low: Math.min(...estimates.map((e) => e.low)), high: Math.max(...estimates.map((e) => e.high)) };
  const y = (number) => +(bottom - ((bottom - top) * (number - all.low)) / (all.high - all.low || 1)).toFixed(1);
  const held = estimates.length ? [...estimates, { ...estimates.at(-1), time_s: view.toS }] : [];
  const points = (key) => held.map((estimate) => `${x(estimate.time_s)} ${y(estimate[key])}`);
  const label = (number) => svg("text", { x: left - 6, y: y(number) + 4, "text-anchor": "end" }, skillNumber(number, all));
  const band = [...points("low"), ...points("high").reverse()];
  return svg(
    "svg",
    { width, height: bottom + AXIS_HEIGHT, role: "img", "aria-label": "The estimate and its interval over time" },
    ticks,
    held.length > 0 && [
      svg("path", { class: "decided", d: `M${band.join("L")}z`, "--colour": colour(0) }),
      series(0, `M${points("value").join("L")}`),
      label(all.low),
      label(all.high),
    ],
    triggerMarks(triggers, x, top, bottom, false),
  );
}
