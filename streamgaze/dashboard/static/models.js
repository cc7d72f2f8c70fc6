// A card for each model: its decision or why there is none, its probabilities over time, and its reasons.

import { estimateChart, probabilityChart, series } from "./charts.js";
import { $, colour, counted, fixed, html, intervalOf, percent, sentence, setChildren, skillNumber, svg, withInterval } from "./dom.js";

const SHOWN_REASONS = 3;
const CARD_PADDING = 34;
const CARDS = { patterns: patternsCard, reference: referenceCard, skill: skillCard };

export function showModels(session, study) {
  const width = $("#models").clientWidth - CARD_PADDING;
  const cards = Object.entries(study.models).map(([name, model]) =>
    (CARDS[model.kind] ?? card)(session, name, model, study.threshold, width),
  );
  const none = "The study has none. Train one with streamgaze train, and list it under [models].";
  setChildren(
    $("#models"),
    cards.length
      ? cards
      : html("section", { class: "card" }, html("h2", {}, "Models"), html("p", { class: "soft" }, none)),
  );
}

function patternsCard({ trial }, name) {
  const match = trial.matches.get(name);
  const latest = match ? `Last matched: ${match.pattern}, typical of ${match.label}.` : "No pattern in this trial yet.";
  const parts = [html("h2", {}, name), html("p", { class: "soft" }, latest)];
  return html("section", { class: "card", "data-model": name }, parts);
}

function referenceCard({ trial }, name) {
  const coverage = trial.result?.coverage?.[name];
  const listed = (words, places) => (places.length ? [`${words}: ${places.map((place) => place.name).join(", ")}.`] : []);
  const lines =
    !coverage || coverage.undecided
      ? [sentence(coverage?.undecided ?? "it compares gaze with the experts' during trials")]
      : [
          `Looked at ${coverage.n_places - coverage.missed.length} of the experts' ${counted(coverage.n_places, "place")}.`,
          ...listed(trial.result.status === "running" ? "Not yet" : "Missed", coverage.missed),
          ...listed("Only briefly", coverage.brief),
        ];
  const parts = [html("h2", {}, name), ...lines.map((line) => html("p", { class: "soft" }, line))];
  return html("section", { class: "card", "data-model": name }, parts);
}

function skillCard(session, name, { labels: [unit] }, threshold, width) {
  const { trial } = session;
  const estimates = trial.scores.get(name) ?? [];
  const skill = trial.result?.skills[name] ?? estimates.at(-1);
  const why = skill ? skill.undecided : "it estimates during trials";
  const entry = (term, value) => html("div", {}, html("dt", {}, term), html("dd", {}, value));
  const pooled = session.pooled.get(name);
  const overTrials = () =>
    `Over ${counted(pooled.n_trials, "finished trial")}: ${withInterval(pooled)}${pooled.undecided ? ", undecided" : ""}`;
  return html(
    "section",
    { class: "card model", "data-model": name },
    html("header", {}, html("h2", {}, name), why && html("span", { class: "pill" }, "Undecided")),
    html(
      "dl",
      { class: "legend" },
      entry(unit, skill ? skillNumber(skill.value, skill) : "–"),
      entry(`${percent(2 * threshold - 1)} interval`, skill ? intervalOf(skill) : "–"),
    ),
    html("p", { class: "why soft" }, why ? sentence(why) : `From ${counted(skill.n_fixations, "fixation")}.`),
    html("div", { class: "chart" }, estimateChart(width, session.view, estimates, trial.triggers)),
    reasons(trial.result?.reasons[name] ?? [], ["higher", "lower"], "standard deviations of skill"),
    pooled?.n_trials ? html("p", { class: "pooled soft" }, overTrials()) : null,
  );
}

/** A score as it is shown. That of a whole trial follows a change of strategy slowly, so the strategy now stands in. */
export function shownNow(score) {
  if (!score?.current) return score;
  const undecided = score.current_label === null ? (score.undecided ?? "the strategy may be changing") : null;
  return { ...score, probabilities: score.current, label: score.current_label, undecided };
}

function card(session, name, { kind, labels }, threshold, width) {
  const { trial } = session;
  const ofResponses = kind === "learners";
  const scores = (ofResponses ? session.responseScores : trial.scores).get(name) ?? [];
  // The engine's result also knows of poor data since the last fixation.
  const score = shownNow(ofResponses ? scores.at(-1) : (trial.result?.scores[name] ?? scores.at(-1)));
  const fromS = scores[0]?.time_s ?? session.nowS;
  const view = ofResponses ? { zeroS: fromS, fromS, toS: session.nowS } : session.view;
  const label = score?.label ?? null;
  const why = score?.undecided ?? (ofResponses ? "there is no response yet" : "it scores during trials");
  const seen = counted(score?.n_fixations, "fixation");
  const ofGaze = score?.current ? `In use after ${seen}.` : `Over the whole trial: ${seen}.`;
  const basis = ofResponses ? "From the responses so far." : ofGaze;
  const change = trial.changes.get(name);
  const since = change?.to_label === label ? ` since ${fixed(change.time_s - trial.startS, 0, " s")}` : "";
  const pill = (text, of) => html("span", { class: "decided pill", "--colour": colour(labels.indexOf(of)) }, text);
  const chart = probabilityChart(width, view, labels, scores.map(shownNow), threshold, trial.triggers);
  const key = (index) => svg("svg", { "aria-hidden": true }, series(index, "M0 5H20"));
  const entry = (each, index) =>
    html("div", {}, html("dt", {}, key(index), each), html("dd", {}, percent(score?.probabilities[each])));
  return html(
    "section",
    { class: "card model", "data-model": name },
    html(
      "header",
      {},
      html("h2", {}, name),
      html(
        "span",
        { class: "decision" },
        label === null ? html("span", { class: "pill" }, "Undecided") : pill(label + since, label),
      ),
    ),
    html("dl", { class: "legend" }, labels.map(entry)),
    html("p", { class: "why soft" }, label === null ? sentence(why) : basis),
    html("div", { class: "chart" }, chart),
    !ofResponses && reasons(trial.result?.reasons[name] ?? [], labels),
    pooled(session.pooled.get(name), kind),
  );
}

function reasons(all, labels, unit = "log odds") {
  const strongest = Math.max(...all.map((reason) => Math.abs(reason.weight)), 1e-9);
  const row = ({ feature, label, weight }) => [
    html("span", { title: feature }, feature),
    html(
      "span",
      { title: `${weight.toFixed(2)} in ${unit}` },
      html("i", { class: "meter", "--share": Math.abs(weight) / strongest, "--colour": colour(labels.indexOf(label)) }),
    ),
    html("span", { class: "soft" }, `for ${label}`),
  ];
  return html(
    "div",
    { class: "reasons", role: "group", "aria-label": "Reasons" },
    all.slice(0, SHOWN_REASONS).map(row),
  );
}

function pooled(score, kind) {
  if (!score?.n_trials) return null;
  const shares = Object.entries(score.probabilities).map(([label, share]) => `${label} ${percent(share)}`);
  const lead = `${kind === "strategy" ? "Share of" : "Over"} ${counted(score.n_trials, "finished trial")}`;
  const verdict = kind !== "strategy" && score.label === null ? " (undecided)" : "";
  return html("p", { class: "pooled soft" }, `${lead}: ${shares.join(", ")}${verdict}`);
}
