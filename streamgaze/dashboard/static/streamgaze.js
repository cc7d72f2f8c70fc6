// The streamgaze client for web pages; docs/web-tasks.md describes it.
// Names that end in `Ms` are on `performance.now()`. Events are the protocol's own objects, in seconds.

import { Link } from "./streamgaze-link.js";
import { UnreadSamples } from "./streamgaze-samples.js";
import { Memory, TrialState } from "./streamgaze-trial.js";
import { requireFullScreen, showTargets } from "./streamgaze-validation.js";

export { showTargets };

export { ExpertFeedback } from "./streamgaze-feedback.js";

const GAZE_LASTS_MS = 250;
const PUPIL_LASTS_MS = 750; // through a blink

const text = (name) => (name === undefined || name === null ? null : String(name));
/** `atMs` may stand by itself in place of the options. */
function asOptions(given, ...valid) {
  if (typeof given === "number") return { atMs: given };
  const unknown = Object.keys(given ?? {}).find((key) => !valid.includes(key));
  if (unknown) throw new Error(`There is no option "${unknown}". The options are: ${valid.join(", ")}.`);
  return given ?? {};
}

/** A variable is a number, a text or a truth value. An array or an object becomes its JSON. */
function plain(variables = {}) {
  const entries = variables instanceof Map ? [...variables] : Object.entries(variables);
  const flat = (value) => (value !== null && typeof value === "object" ? JSON.stringify(value) : (value ?? null));
  return Object.fromEntries(entries.map(([name, value]) => [name, flat(value)]));
}

/** One station of a streamgaze service. It connects at once, and again whenever it must. */
export class Client {
  #options;
  #url;
  #link;
  #trial;
  #memory;
  #unread = new UnreadSamples((message) => this.#emitOwn("Status", { state: "warning", message }));
  #listeners = new Map();
  #validations = []; // the latest results

  constructor(url = "ws://127.0.0.1:5591/ws", options = {}) {
    const defaults = { station: null, history: false, gazeHz: 60, triggerLastsS: 1, timeoutS: 5, restore: true };
    this.#options = { ...defaults, experimenter: false, samples: false, ...options };
    this.#url = new URL(url);
    if (options.key) this.#url.searchParams.set("key", options.key);
    const trial = (this.#trial = new TrialState(this.#options.triggerLastsS, (clockS) => this.#link.ageMs(clockS)));
    this.#link = new Link(this.#url, this.#options, {
      message: (message, ageS) => {
        if (message.type === "SampleBlock") this.#unread.add(message);
        if (message.type === "Health") this.#memory.followHealth(message);
        if (message.type === "Welcome" && !message.restarted) this.#memory.followHealth(message.health);
        this.#call(message.type, message, ageS);
      },
      events: (all, clockS) => {
        const events = all.filter(({ type }) => type !== "TriggerWithheld" || this.#options.experimenter);
        for (const event of events) this.#memory.follow(event);
        for (const event of trial.take(events, clockS)) this.#emit(event, this.#link.ageMs(clockS) / 1000);
      },
      emit: (type, fields) => this.#emitOwn(type, fields),
      requested: (request) => trial.requested(request),
      replied: (request, reply) => {
        trial.replied(request, reply);
        if (request.command && reply.id > 0) this.#memory.acknowledged(request.command, reply);
      },
      silent: () => (trial.quality = null),
      restarted: () => {
        trial.restart();
        this.#unread.restart();
        const { restore, experimenter } = this.#options;
        return this.#memory.commands().filter(({ type }) => restore && (!experimenter || type === "SetParticipant"));
      },
    });
    this.#memory = new Memory(this.#link.id);
    this.on("Validated", (result) => (this.#validations = [result, ...this.#validations.slice(0, 15)]));
  }

  /** A client that the service has welcomed, or an error that says why there is none. */
  static async connect(url, options) {
    const client = new Client(url, options);
    const message = await client.#next(["Welcome", "Refused"], () => true, client.#options.timeoutS);
    if (message?.type === "Welcome") return client;
    client.close();
    throw message ? new Error(message.error) : client.#noAnswer();
  }

  close() {
    this.#link.close();
  }

  // The latest

  get health() {
    return this.#link.health;
  }

  get quality() {
    return this.#trial.quality;
  }

  /** Each model's latest `Score` in this trial. */
  get scores() {
    return this.#trial.scores;
  }

  /** Each skill model's latest `SkillEstimate` in this trial. */
  get skills() {
    return this.#trial.skills;
  }

  /** Each skill model's `ParticipantSkill` over the present participant's finished trials. */
  get pooledSkills() {
    return new Map([...this.#trial.pooledSkills].filter(([, skill]) => skill.participant === this.#memory.participant));
  }

  get stations() {
    return this.#link.stations;
  }

  /** Whether the service has just been heard. Commands wait while it hasn't. */
  get connected() {
    return this.#link.connected;
  }

  // Events

  /** Call `listener(event, ageS)` for each event of this type; "*" is every event. Returns a function that stops it. */
  on(type, listener) {
    if (!this.#listeners.has(type)) this.#listeners.set(type, new Set());
    this.#listeners.get(type).add(listener);
    return () => this.#listeners.get(type).delete(listener);
  }

  /** The trigger of this name, once, if it has just fired. An unknown name throws. */
  triggered(name) {
    const { triggers } = this.#link;
    if (triggers && !triggers.includes(name)) {
      throw new Error(`The study has no trigger "${name}". Its triggers are: ${triggers.join(", ") || "none"}.`);
    }
    return this.#trial.claim(name);
  }

  /** Every sample since the last call, oldest first. It needs the option `samples`. */
  samples() {
    if (!this.#options.samples) throw new Error("This client gets no samples. Connect with { samples: true }.");
    return this.#unread.take();
  }

  /** How many samples this client has lost for good, by falling behind or to a broken connection. */
  get missedSamples() {
    return this.#unread.missed;
  }

  /** Where gaze is now, in the screen's pixels; null if no usable sample is younger than a quarter of a second. */
  get position() {
    const { gaze } = this.#link;
    return gaze && this.#link.ageMs(gaze.clock_s) < GAZE_LASTS_MS ? gaze : null;
  }

  /** The pupil's `size`, and its `change` from the trial's baseline. It holds its last value through a blink. */
  get pupil() {
    const { gaze } = this.#link;
    return gaze && this.#link.ageMs(gaze.clock_s) < PUPIL_LASTS_MS ? gaze.pupil : null;
  }

  /**
   * Resolves with the gaze once a fixation in `aoi` has lasted `durationS`, or with null after `timeoutS`.
   * An unknown name rejects. If a trial starts next, a fixation cross that was awaited here takes none of its dwell.
   */
  async waitForFixation(aoi, timeoutS, durationS = 0.1) {
    const command = { type: "AwaitFixation", aoi: String(aoi) };
    const reached = (gaze) =>
      !this.#link.isWaiting && this.position && gaze.aoi === aoi && gaze.fixation_s >= durationS;
    const fixated = this.#next(["Gaze"], reached, timeoutS);
    const gaze = await Promise.race([fixated, this.command(command).then(() => fixated)]);
    this.command(command).catch(() => {}); // the wait's end tells whether a trial comes next
    return gaze;
  }

  // Commands. Each resolves with its stamp once the service has it. `atMs` says when it happened, if not now.

  /** The options are `variables`, such as `{ condition: "hard" }`, the trial's own `aois`, and `atMs`. */
  startTrial(trial, stimulus, options) {
    const { variables, aois = [], atMs } = asOptions(options, "variables", "aois", "atMs");
    const names = { trial: text(trial), stimulus: text(stimulus) };
    return this.command({ type: "StartTrial", ...names, variables: plain(variables), aois }, atMs);
  }

  /** Add to the running trial's variables, or change them. */
  setVariables(variables, atMs) {
    return this.command({ type: "SetVariables", variables: plain(variables) }, atMs);
  }

  /** Resolves with this client's own `TrialResult`, about 0.15 s later. An `abandoned` trial doesn't count. */
  endTrial(options) {
    const { variables, abandoned, atMs } = asOptions(options, "variables", "abandoned", "atMs");
    if (abandoned) this.command({ type: "MarkTrial", status: "abandoned" }, atMs).catch(() => {}); // the end says why
    return this.#outcome({ type: "EndTrial", variables: plain(variables) }, "TrialResult", atMs);
  }

  /** Each of their trials starts with the option `variables`, such as `{ arm: "tutor" }`. */
  setParticipant(participant, options) {
    const { variables } = asOptions(options, "variables");
    const own = variables && { variables: plain(variables) };
    return this.command({ type: "SetParticipant", participant: text(participant), ...own });
  }

  /** Say that the participant has been shown what this trigger's latest firing asked for. */
  confirm(name, atMs) {
    return this.command({ type: "Confirm", name: String(name) }, atMs);
  }

  /** Add or move AOIs by name until the trial ends; between trials, for the next. `replace` drops the others. */
  setAois(aois, { replace = false, atMs } = {}) {
    return this.command({ type: "SetAois", aois, replace }, atMs);
  }

  respond(signal, response, atMs) {
    return this.command({ type: "Respond", signal, response }, atMs);
  }

  note(note, atMs) {
    return this.command({ type: "Note", text: String(note) }, atMs);
  }

  /** Say that this point was looked at for the last `durationS`. Resolves with the `DriftChecked`. */
  checkDrift(xPx, yPx, { durationS = 0.5, correct = false } = {}) {
    return this.#outcome({ type: "CheckDrift", x_px: xPx, y_px: yPx, duration_s: durationS, correct }, "DriftChecked");
  }

  /**
   * Show targets on this page, which must be full screen, and resolve with the `Validated`.
   * `targets` is 1, 5, 9 or 13, or a list of [xPx, yPx]. `correct` corrects gain and offset, if that helps.
   */
  async validate(options) {
    const { targets, correct, ...look } = asOptions(options, "targets", "correct", "background", "sizePx");
    if (typeof options === "number") throw new Error(`Give the number of targets as { targets: ${options} }.`);
    requireFullScreen("showing targets");
    return showTargets(this, await this.startValidation({ targets, correct }), look);
  }

  /** Start a validation whose targets any client may show. Resolves with the `ValidationStarted`. */
  startValidation({ targets = 9, correct = false } = {}) {
    return this.#outcome({ type: "StartValidation", targets, correct }, "ValidationStarted");
  }

  /** Say that the target at this point has been shown until now. */
  measureTarget(xPx, yPx, atMs) {
    return this.command({ type: "MeasureTarget", x_px: xPx, y_px: yPx }, atMs);
  }

  /** End the validation `started`, unless it is over. Resolves with its `Validated`. */
  async endValidation(started) {
    const isOurs = (result) => result.start_s === started.time_s;
    if (!this.#validations.some(isOurs)) await this.command({ type: "EndValidation" });
    const result = this.#validations.find(isOurs) ?? (await this.#next(["Validated"], isOurs, this.#options.timeoutS));
    if (!result) throw new Error(`No Validated came within ${this.#options.timeoutS} s. It may still come as an event.`);
    return result;
  }

  async command(command, atMs = performance.now()) {
    return (await this.request({ type: "Do", command }, atMs)).time_s;
  }

  /** `what` is "progress", "aois" or "study". */
  async ask(what) {
    return (await this.request({ type: "Ask", what })).value;
  }

  /** The places that most experts would have examined by now, and this trainee has not, with their shapes. */
  async missedPlaces(model) {
    return (await this.request({ type: "Ask", what: "missed_places", model: text(model) })).value;
  }

  /** A typical expert's fixations on a stimulus, by default the running trial's. */
  async expertScanpath(stimulus, model) {
    const question = { type: "Ask", what: "expert_scanpath", stimulus: text(stimulus), model: text(model) };
    return (await this.request(question)).value;
  }

  /** Any request of the protocol. Resolves with the reply. */
  request(body, atMs = null) {
    return this.#link.request(body, atMs);
  }

  /** The event that a command causes, which bears its stamp and may come before its reply. That names a trial's starter. */
  async #outcome(command, type, atMs = performance.now()) {
    const came = [];
    const stop = this.on(type, (event) => came.push(event));
    let event;
    try {
      const { time_s: stampS, value: starter } = await this.request({ type: "Do", command }, atMs);
      const isOurs = (each) => each.time_s >= stampS && (each.started_by ?? null) === (starter ?? null);
      if (!came.some(isOurs)) await this.#next([type], isOurs, this.#options.timeoutS);
      event = came.findLast(isOurs);
    } finally {
      stop();
    }
    if (!event) throw new Error(`No ${type} came within ${this.#options.timeoutS} s. It may still come as an event.`);
    return event;
  }

  #next(types, accepts, timeoutS) {
    return new Promise((resolve) => {
      const timer = Number.isFinite(timeoutS) ? setTimeout(() => settle(null), 1000 * timeoutS) : undefined;
      const stops = types.map((type) => this.on(type, (message) => accepts(message) && settle(message)));
      const settle = (message) => {
        clearTimeout(timer);
        for (const stop of stops) stop();
        resolve(message);
      };
    });
  }

  #noAnswer() {
    return new Error(
      `No streamgaze service answers at ${this.#url.host}. Start one with \`streamgaze run --dashboard\`, ` +
        `and list "${location.origin}" in the study's [service] origins.`,
    );
  }

  #emitOwn(type, fields) {
    const timeS = this.health?.time_s ?? 0;
    this.#emit({ type, time_s: timeS, detected_s: timeS, ...fields });
  }

  #emit(event, ageS = 0) {
    this.#call(event.type, event, ageS);
    this.#call("*", event, ageS);
  }

  #call(type, ...given) {
    for (const listener of [...(this.#listeners.get(type) ?? [])]) {
      try {
        listener(...given);
      } catch (error) {
        reportError(error); // one listener's fault must not cost the others their events
      }
    }
  }
}

/** An element's box as an AOI. `sizePx` is the study's screen, which the page must fill. */
export function aoiOf(element, name, sizePx) {
  requireFullScreen("placing AOIs");
  const { x, y, width, height } = element.getBoundingClientRect();
  const [across, down] = [sizePx[0] / innerWidth, sizePx[1] / innerHeight];
  return { name, x_px: x * across, y_px: y * down, width_px: width * across, height_px: height * down };
}
