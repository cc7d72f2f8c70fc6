// The streamgaze client for web pages; docs/web-tasks.md describes it.
// Names that end in `Ms` are on `performance.now()`. Events are the protocol's own objects, in seconds.

import { Link } from "./streamgaze-link.js";
import { TrialState } from "./streamgaze-trial.js";

const GAZE_LASTS_MS = 250;

const text = (name) => (name === undefined || name === null ? null : String(name));

/** One station of a streamgaze service. It connects at once, and again whenever it must. */
export class Client {
  #options;
  #url;
  #link;
  #trial;
  #listeners = new Map();

  constructor(url = "ws://127.0.0.1:5591/ws", options = {}) {
    const defaults = { station: null, history: false, gazeHz: 60, triggerLastsS: 1, timeoutS: 5, restore: true };
    this.#options = { ...defaults, ...options };
    this.#url = new URL(url);
    if (options.key) this.#url.searchParams.set("key", options.key);
    const trial = (this.#trial = new TrialState(this.#options.triggerLastsS, (clockS) => this.#link.ageMs(clockS)));
    this.#link = new Link(this.#url, this.#options, {
      message: (message, ageS) => this.#call(message.type, message, ageS),
      events: (events, clockS) => {
        for (const event of trial.take(events, clockS)) this.#emit(event, this.#link.ageMs(clockS) / 1000);
      },
      emit: (type, fields) => this.#emitOwn(type, fields),
      requested: (request) => trial.requested(request),
      replied: (request, reply) => trial.replied(request, reply),
      silent: () => (trial.quality = null),
      restarted: () => trial.restart().filter(() => this.#options.restore),
    });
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

  /** The trigger of this name, once, if it has just fired. */
  triggered(name) {
    return this.#trial.claim(name);
  }

  /** Where gaze is now, in the screen's pixels; null if no usable sample is younger than a quarter of a second. */
  get position() {
    const { gaze } = this.#link;
    return gaze && this.#link.ageMs(gaze.clock_s) < GAZE_LASTS_MS ? gaze : null;
  }

  /** Resolves with the gaze once a fixation in `aoi` has lasted `durationS`, or with null after `timeoutS`. */
  waitForFixation(aoi, timeoutS, durationS = 0.1) {
    const reached = (gaze) =>
      !this.#link.isWaiting && this.position && gaze.aoi === aoi && gaze.fixation_s >= durationS;
    return this.#next(["Gaze"], reached, timeoutS);
  }

  // Commands. Each resolves with its stamp once the service has it. `atMs` says when it happened, if not now.

  startTrial(trial, stimulus, atMs) {
    return this.command({ type: "StartTrial", trial: text(trial), stimulus: text(stimulus) }, atMs);
  }

  /** Resolves with the `TrialResult`, about 0.15 s later. */
  endTrial(atMs) {
    return this.#outcome({ type: "EndTrial" }, "TrialResult", atMs);
  }

  setParticipant(participant) {
    return this.command({ type: "SetParticipant", participant: text(participant) });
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

  async command(command, atMs = performance.now()) {
    return (await this.request({ type: "Do", command }, atMs)).time_s;
  }

  /** `what` is "progress", "aois" or "study". */
  async ask(what) {
    return (await this.request({ type: "Ask", what })).value;
  }

  /** Any request of the protocol. Resolves with the reply. */
  request(body, atMs = null) {
    return this.#link.request(body, atMs);
  }

  /** The event that a command causes, which bears the command's stamp and may come before its reply. */
  async #outcome(command, type, atMs) {
    let latest = null;
    const stop = this.on(type, (event) => (latest = event));
    const stampS = await this.command(command, atMs).finally(stop);
    const isOurs = (event) => event?.time_s >= stampS;
    const event = isOurs(latest) ? latest : await this.#next([type], isOurs, this.#options.timeoutS);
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
  if (!document.fullscreenElement && !matchMedia("(display-mode: fullscreen)").matches) {
    throw new Error("A page can't know where its window is on the screen. Go full screen before placing AOIs.");
  }
  const { x, y, width, height } = element.getBoundingClientRect();
  const [across, down] = [sizePx[0] / innerWidth, sizePx[1] / innerHeight];
  return { name, x_px: x * across, y_px: y * down, width_px: width * across, height_px: height * down };
}
