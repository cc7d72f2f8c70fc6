// The engine's measures as tables, and the log.

import { mostFixated } from "./charts.js";
import { $, counted, empty, fact, fixed, html, milliseconds, setChildren, setText } from "./dom.js";

const MAX_ROWS = 200;
export const cell = (text) => html("td", {}, text);
export const textCell = (text) => html("td", { class: "text" }, text ?? "–");
// An AOI may be called "constructor".
const own = (object, name) => (object && Object.hasOwn(object, name) ? object[name] : undefined);

export function table(textColumns, headings, rows) {
  const heading = (text, index) => html("th", { scope: "col", class: index < textColumns && "text" }, text);
  return html("table", {}, html("thead", {}, html("tr", {}, headings.map(heading))), html("tbody", {}, rows));
}

export function showMeasures(result, colours) {
  const of = (name) => own(result?.aois, name);
  const names = mostFixated([...colours.keys()], (name) => of(name)?.fixations ?? 0, MAX_ROWS);
  const longestS = Math.max(...names.map((name) => of(name)?.dwell_s ?? 0), 1e-9);
  const row = (name) => {
    const measures = of(name) ?? { fixations: 0, visits: 0, dwell_s: 0 };
    return html(
      "tr",
      { class: !of(name) && "unseen", "--colour": colours.get(name) },
      html("th", { scope: "row" }, html("i", { class: "swatch" }), name),
      cell(html("i", { class: "meter", "--share": measures.dwell_s / longestS })),
      [milliseconds(measures.dwell_s), measures.fixations, measures.visits].map(cell),
      [milliseconds(measures.mean_duration_s), milliseconds(measures.time_to_first_s)].map(cell),
    );
  };
  const headings = ["AOI", "", "Dwell, ms", "Fixations", "Visits", "Mean fixation, ms", "First seen, ms"];
  const lack = names.length ? "Measures appear once a trial starts." : "This stimulus has no AOIs.";
  setChildren($("#measures"), result && names.length ? table(1, headings, names.map(row)) : empty(lack));
}

export function showTransitions(result, colours) {
  const names = mostFixated([...colours.keys()], (name) => own(result?.aois, name)?.fixations ?? 0);
  if (!result || !names.length) {
    setChildren($("#scan"));
    return setChildren($("#matrix"), empty("Moves between AOIs are counted during trials."));
  }
  const { scan } = result;
  const countOf = (from, to) => own(own(scan.transitions, from), to) ?? 0;
  const most = Math.max(...names.flatMap((from) => names.map((to) => (from === to ? 0 : countOf(from, to)))), 3);
  const square = (from, to) => {
    const count = countOf(from, to);
    const isStrong = count / most > 0.6;
    const shade = {
      class: isStrong && "strong",
      "--share": count && (isStrong ? 0.7 + (0.3 * count) / most : 0.1 + (0.6 * count) / most),
    };
    return html("td", from === to ? { class: "repeat" } : shade, count || "");
  };
  const row = (from) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, from),
      names.map((to) => square(from, to)),
    );
  setChildren($("#matrix"), table(0, ["", ...names.map((name) => html("span", {}, name))], names.map(row)));
  setChildren(
    $("#scan"),
    fact("Toggles", scan.toggles),
    fact("Toggle rate", fixed(scan.toggle_rate_hz, 2, " /s")),
    fact("Transition entropy", fixed(scan.transition_entropy_bits, 2, " bits")),
    fact("Stationary entropy", fixed(scan.stationary_entropy_bits, 2, " bits")),
  );
}

export function showLog({ log, fired }) {
  const item = ({ kind, when, clock, title, text }) =>
    html(
      "li",
      { class: kind },
      html("time", { title: clock ?? when }, when),
      html("span", {}, html("b", {}, title), text),
    );
  // Only new entries are added, since a screen reader reads out each addition.
  for (const entry of log) if (!entry.element) $("#log").prepend((entry.element = item(entry)));
  while ($("#log").children.length > log.length) $("#log").lastChild.remove();
  setText($("#fired"), fired ? `${counted(fired, "trigger")} fired` : "");
}
