// What the page remembers of a station. Every list has a limit, so that it can stay open all day.

import { counted, fixed } from "./dom.js";

const MAX_FIXATIONS = 3000; // about a quarter of an hour in one trial
const MAX_LOG = 100;
const FREE_VIEW_S = 30;
const LEAST_OVERLAP_S = 1e-6; // as in the engine

function keep(list, item, limit) {
  list.push(item);
  if (list.length > limit) list.shift();
}

/** The running or last trial. One without a name stands for the gaze before any. */
class Trial {
  endS = Infinity;
  fixations = [];
  triggers = [];
  scores = new Map();
  changes = new Map(); // each model's latest change of strategy
  matches = new Map(); // each model's latest pattern
  result = null; // the engine's measures, so far or final
  aois = null;
  hasFinalAois = false;

  constructor(name = null, stimulus = null, startS = -Infinity) {
    Object.assign(this, { name, stimulus, startS });
  }

  get isRunning() {
    return this.name !== null && this.endS === Infinity;
  }

  holds({ time_s: timeS, duration_s: durationS = 0 }) {
    return timeS + durationS >= this.startS && timeS <= this.endS;
  }

  overlaps({ time_s: timeS, duration_s: durationS }) {
    return timeS + durationS - this.startS > LEAST_OVERLAP_S && this.endS - timeS > LEAST_OVERLAP_S;
  }

  shift(byS) {
    this.startS += byS;
    for (const event of [this.fixations, this.triggers, ...this.scores.values(), ...this.changes.values()].flat())
      event.time_s += byS;
  }
}

export class Session {
  trial = new Trial();
  nowS = 0;
  participant; // undefined until it is known
  log = [];
  fired = 0;
  pooled = new Map();
  responseScores = new Map(); // they run across trials
  /** Which of "trial" and "log" need drawing, and whether the engine has "measures" to fetch. */
  changed = new Set(["trial", "log", "measures"]);

  #name = null; // the service's name for the session

  /** The fixations to show, and the time that they lie in. */
  get view() {
    const { name, startS, endS, fixations } = this.trial;
    const toS = Math.min(this.nowS, endS);
    if (name === null) {
      const recent = fixations.filter(({ time_s: timeS }) => timeS > toS - FREE_VIEW_S && timeS <= toS);
      return { fixations: recent, zeroS: toS, fromS: toS - FREE_VIEW_S, toS };
    }
    return { fixations, zeroS: startS, fromS: fixations.length < MAX_FIXATIONS ? startS : fixations[0].time_s, toS };
  }

  /** A trial may have begun before the oldest event that the service keeps. */
  takeProgress(soFar) {
    if (soFar.trial !== this.trial.name || !this.trial.isRunning) {
      const earlier = this.trial;
      this.trial = new Trial(soFar.trial, soFar.stimulus, soFar.start_s);
      if (earlier.name === null) {
        this.trial.fixations = earlier.fixations.filter((fixation) => this.trial.overlaps(fixation));
        this.trial.scores = earlier.scores;
      }
    }
    Object.assign(this.trial, { result: soFar, startS: soFar.start_s });
    this.changed.add("trial");
  }

  /** The service has started again. It pools only the trials that it sees itself. */
  restart() {
    this.#forgetParticipant();
    this.participant = undefined;
  }

  /** Whether what it holds is this participant's. */
  isOf(participant) {
    return this.participant === undefined || this.participant === participant || this.#mayBeNamed;
  }

  /** `date` is when a live event was sent. */
  take(event, date = null) {
    const { trial } = this;
    switch (event.type) {
      case "TrialStarted":
        this.trial = new Trial(event.trial, event.stimulus, event.time_s);
        this.nowS = event.time_s;
        this.changed.add("trial").add("measures");
        break;
      case "Fixation":
      case "Followed": // drawn like a fixation, as it counts like one
        // The one that runs across a trial's end comes after its result. Others may fit it on a clock that began again.
        if (!trial.overlaps(event) || (trial.endS < Infinity && event.trial !== trial.name)) break;
        keep(trial.fixations, event, MAX_FIXATIONS);
        this.changed.add("trial").add("measures");
        break;
      case "Score":
      case "SkillEstimate":
        this.#takeScore(event);
        break;
      case "StrategyChanged":
        if (event.trial === trial.name) trial.changes.set(event.model, event);
        break;
      case "PatternMatched":
        if (event.trial === trial.name) trial.matches.set(event.model, event);
        this.changed.add("trial");
        break;
      case "TrialResult":
        this.#takeResult(event);
        break;
      case "ParticipantScore":
      case "ParticipantSkill":
        this.pooled.set(event.model, event);
        this.changed.add("trial");
        break;
      case "ParticipantSet":
        if (event.participant === null && !this.participant) return; // as at the start of a replay
        this.#takeParticipant(event);
        break;
      case "ClockJumped":
        if (trial.isRunning && event.time_s < (trial.fixations.at(-1)?.time_s ?? trial.startS)) {
          trial.shift(event.time_s - event.from_s);
        }
        break;
      case "Trigger":
        this.fired++;
        if (trial.holds(event)) keep(trial.triggers, event, MAX_LOG);
        this.changed.add("trial");
    }
    this.#log(event, date);
  }

  #takeScore(score) {
    const isOfResponses = score.basis === "responses";
    if (!isOfResponses && this.trial.name !== null && (score.trial !== this.trial.name || !this.trial.holds(score)))
      return;
    const series = isOfResponses ? this.responseScores : this.trial.scores;
    if (!series.has(score.model)) series.set(score.model, []);
    keep(series.get(score.model), score, MAX_FIXATIONS);
    this.changed.add("trial");
  }

  #takeResult(result) {
    const { trial } = this;
    // It comes a moment after its end, when the next trial, even one of the same name, may have begun.
    const isOfLatest = result.time_s > trial.startS || result.start_s === trial.startS;
    if (result.trial === trial.name && isOfLatest) {
      Object.assign(trial, { result, endS: result.time_s });
      // Its end marker may have come late.
      trial.fixations = trial.fixations.filter((fixation) => trial.overlaps(fixation));
    }
    this.changed.add("trial").add("measures");
  }

  /** Naming an unnamed participant in a trial, or the same one again, starts nothing. */
  #takeParticipant({ participant, session }) {
    const isSame = participant === this.participant && (this.#name ?? session) === session;
    if (!isSame && !this.#mayBeNamed) this.#forgetParticipant();
    [this.participant, this.#name] = [participant, session];
  }

  get #mayBeNamed() {
    return !this.participant && this.trial.isRunning;
  }

  #forgetParticipant() {
    this.trial = new Trial();
    for (const past of [this.pooled, this.responseScores]) past.clear();
    this.changed.add("trial").add("measures");
  }

  #log(event, date) {
    const entry = logEntry(event);
    if (!entry) return;
    const { trial } = this;
    const isInTrial = trial.name !== null && trial.holds(event);
    const clock = date?.toLocaleTimeString();
    const when = isInTrial ? `${fixed(event.time_s - trial.startS, 1)} s in trial ${trial.name}` : clock;
    keep(this.log, { when: when ?? "outside trials", clock, ...entry }, MAX_LOG);
    this.changed.add("log");
  }
}

function logEntry(event) {
  const entry = (kind, title, text) => ({ kind, title, text });
  switch (event.type) {
    case "TriggerWithheld":
      return entry("plain", `${event.name}, withheld`, `It fired, and its ${event.reason} kept it from the task.`);
    case "TriggerShown":
      return entry("plain", `${event.name}, shown`, "The task confirmed it.");
    case "Trigger": {
      const shown = (value) => (typeof value === "number" ? Number(value.toFixed(3)) : value);
      const values = Object.entries(event.values).filter(([, value]) => value !== null);
      return entry(
        "trigger",
        event.name,
        values.map(([name, value]) => `${name}\u00a0=\u00a0${shown(value)}`).join("; "),
      );
    }
    case "Noted":
      return entry("note", "Note", event.text);
    case "TrialExcluded":
      return entry("note", `Trial ${event.trial}`, event.reason ? `excluded: ${event.reason}` : "included again");
    case "ParticipantSet":
      return entry("plain", "Participant", event.participant ?? "not set");
    case "StrategyChanged":
      return entry("plain", event.model, `changed from ${event.from_label} to ${event.to_label}`);
    case "PatternMatched":
      return entry("plain", event.model, `${event.pattern}, typical of ${event.label}`);
    case "DriftChecked":
      return entry(
        "plain",
        "Drift",
        event.problem ?? fixed(event.accuracy_deg, 2, event.corrected ? "°, corrected" : "°"),
      );
    case "Validated":
      return event.passed
        ? entry("plain", "Validation", `passed, ${fixed(event.accuracy_deg, 2, "°")}`)
        : entry("warning", "Validation", `failed: ${event.problem}`);
    case "ClockJumped":
      return entry("warning", "Clock", `The stamps went back by ${fixed(event.from_s - event.time_s, 2)} s.`);
    case "Missed":
      return entry(
        "warning",
        "Gap",
        event.count ? `This page missed ${counted(event.count, "event")}.` : event.message,
      );
    case "Status": {
      const kind = { error: "error", stalled: "error", stopped: "error", warning: "warning" }[event.state] ?? "plain";
      return entry(kind, event.state[0].toUpperCase() + event.state.slice(1), event.message);
    }
    default:
      return null;
  }
}
