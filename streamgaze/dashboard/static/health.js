// Whether a station is well, in words and signs that carry across a room.

import { $, fixed, milliseconds, percent, sentence, setChildren, setText, svg } from "./dom.js";

const FIRST_ANSWER_MS = 1000;
const MAX_BEHIND_S = 3;
const SIGNS = {
  idle: "M12 2a10 10 0 1 0 0 20a10 10 0 1 0 0-20M12 7v5l3 2",
  good: "M12 2a10 10 0 1 0 0 20a10 10 0 1 0 0-20M7.5 12.5l3 3 6-6.5",
  warn: "M12 2.5 23 21H1zM12 9.5v5M12 17.8v.1",
  bad: "M8 2h8l6 6v8l-6 6H8l-6-6V8zM8.5 8.5l7 7M15.5 8.5l-7 7",
};

/** Follows a client. Its `verdict` has a level of idle, good, warn or bad, a title, and a detail. */
export class Watch {
  #client;
  #maxLagS;
  #openedMs = performance.now();
  #eyesLost = false;
  #refusal = null;
  #behindS = 0;

  constructor(client, maxLagS) {
    this.#client = client;
    this.#maxLagS = maxLagS;
    client.on("TrackingLost", () => (this.#eyesLost = true));
    for (const type of ["TrackingResumed", "FixationStarted"]) client.on(type, () => (this.#eyesLost = false));
    for (const type of ["Health", "Quality"]) client.on(type, (_, ageS) => (this.#behindS = ageS));
    client.on("Refused", ({ error }) => (this.#refusal = error));
    client.on("Welcome", ({ restarted }) => {
      this.#refusal = null;
      if (restarted) this.#eyesLost = false;
    });
  }

  /** Whether the figures on the page are of the present. */
  get isLive() {
    return this.#client.connected && this.#client.health.state === "connected";
  }

  get verdict() {
    const { connected, health, quality } = this.#client;
    const say = (level, title, detail) => ({ level, title, detail });
    if (this.#refusal) return say("bad", "Refused", this.#refusal);
    if (!health && performance.now() - this.#openedMs < FIRST_ANSWER_MS) return say("idle", "Connecting", "");
    if (!health) return say("bad", "No service", "Start one with streamgaze run, or check its address and key.");
    if (health.state === "stopped") return say("bad", "Service stopped", health.message);
    if (!connected) return say("bad", "Service lost", "It doesn't answer. This page reconnects by itself.");
    if (this.#behindS > MAX_BEHIND_S) return say("idle", "Catching up", "The page is reading earlier events.");
    if (health.state === "stalled") return say("bad", "Tracker stalled", health.message);
    if (health.recording_error) return say("bad", "Not recording", health.recording_error);
    if (health.state === "waiting") return say("warn", "No tracker yet", health.message);
    if (health.lag_s > this.#maxLagS) return say("warn", "Data is late", "Nothing is decided on late samples.");
    if (this.#eyesLost) return say("warn", "Eyes not found", "The tracker runs, and sees no gaze.");
    if (health.accuracy_problem) {
      const [, title, why] = health.accuracy_problem.match(/^(.*?): (.*)/s);
      return say("warn", title, `${sentence(why)} Validate again, after a calibration if need be.`);
    }
    if (quality?.problem) return say("warn", "Poor data", sentence(quality.problem));
    if (health.lost_samples) return say("good", "Good data", `Earlier, ${health.lost_samples} samples were lost.`);
    if (!quality) return say("idle", "Measuring", health.message);
    return say("good", "Good data", health.stream ? `Reading ${health.stream}` : "");
  }

  get vitals() {
    const { quality, health } = this.isLive ? this.#client : {};
    return {
      loss: percent(quality?.loss),
      precision: fixed(quality?.rms_deg, 2, "°"),
      rate: fixed(quality?.rate_hz, 0, " Hz"),
      lag: milliseconds(health?.lag_s, " ms"),
    };
  }
}

export function showLevel(element, level) {
  if (element.dataset.level === level) return;
  element.dataset.level = level;
  setChildren(
    $(".sign", element),
    svg("svg", { viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: SIGNS[level] })),
  );
}

export function showVerdict({ level, title, detail }) {
  showLevel($("#health"), level);
  setText($("#health h1"), title);
  setText($("#health p"), detail);
  setText($("title"), `${{ bad: "✖ ", warn: "▲ " }[level] ?? ""}${title} · streamgaze`);
}

export function showVitals(watch, client) {
  for (const [name, text] of Object.entries(watch.vitals)) setText($(`#${name}`), text);
  const { recording, recording_error: error } = client.health ?? {};
  const state = !client.connected ? "–" : error ? "Failing" : recording ? "● Recording" : "Off";
  setText($("#recording"), state);
  setText($("#recording-file"), recording?.split(/[\\/]/).pop() ?? "Recording");
  $("#recording-file").title = recording ?? "";
}
