// A trial's picture, scores and measures: those of the latest, or of a finished one that was opened from the list.

import { sequenceChart } from "./charts.js";
import { $, counted, html, minutes, setChildren, setText } from "./dom.js";
import { showModels } from "./models.js";
import { Session } from "./session.js";
import { aoiColours, withDefaults } from "./shapes.js";
import { Stage } from "./stage.js";
import { showMeasures, showTransitions } from "./tables.js";
import { keyOf, TrialList } from "./trials.js";

export class Monitor {
  #stage = new Stage();
  #trials;
  #isReview;
  #opened = null; // a session that holds only the opened trial
  #drawn = null;

  constructor(client, setup, place) {
    this.#isReview = setup.recording !== null;
    this.#trials = new TrialList(client, setup, place, (detail) => this.#open(detail));
    $("#close-trial").onclick = () => (this.#opened = null);
    $("#toggle-trial").onclick = () => this.#trials.toggle(this.#trials.rowOf(this.#drawn.trial.result));
    setText($("#close-trial"), this.#isReview ? "Back to the playback" : "Back to live");
    client.on("ParticipantSet", () => this.#isReview || (this.#opened = null));
    client.on("Welcome", () => this.#isReview && (this.#opened = null)); // after a seek
  }

  /** Take the latest gaze, or null when there is none. */
  follow(gaze) {
    this.#stage.follow(this.#opened ? null : gaze);
  }

  redraw() {
    this.#drawn = null;
  }

  draw(latest, study, participant) {
    const session = this.#opened ?? latest;
    const { trial, view } = session;
    const isChanged = session.changed.delete("trial") || session !== this.#drawn;
    this.#drawn = session;
    this.#trials.draw();
    this.#showHeading(session, this.#isReview && (trial.result?.participant ?? participant));
    this.#showRecord(trial);
    if (!isChanged) return;

    // The study's own AOIs stand in for a finished trial's until the service has told those.
    trial.aois ??=
      trial.endS < Infinity ? study.aois.map(withDefaults).filter((aoi) => isStillOn(aoi, trial.stimulus)) : null;
    const aois = trial.aois ?? [];
    const colours = aoiColours(aois.filter((aoi) => aoi.shape !== "grid"));
    for (const name of Object.keys(trial.result?.aois ?? {}))
      if (!colours.has(name)) colours.set(name, "var(--accent)");
    const { fixations } = view;
    const sizePx = study.size_px ?? extentOf(fixations);
    this.#stage.show({ sizePx, stimulus: trial.stimulus, aois, fixations, isWhole: this.#opened !== null });
    setChildren($("#sequence"), sequenceChart($("#sequence").clientWidth, view, colours, trial.triggers));
    showModels(session, study);
    showMeasures(trial.result, colours);
    showTransitions(trial.result, colours);
  }

  #open({ events, aois }) {
    const session = (this.#opened = new Session());
    const result = events.at(-1);
    // Events go on until the result is known. Those from before a jump of the clock can't be held against its end.
    const jump = events.findLastIndex((event) => event.type === "ClockJumped");
    events.forEach((event, index) => (index <= jump || event.time_s <= result.time_s) && session.take(event));
    session.nowS = result.time_s;
    session.trial.aois = aois?.map(withDefaults) ?? null;
    this.#stage.follow(null);
    scrollTo({ top: 0 });
  }

  #showHeading({ trial, nowS }, participant) {
    setText(
      $("#trial-name"),
      trial.name === null ? "No trial" : `Trial ${trial.result ? keyOf(trial.result) : trial.name}`,
    );
    const facts = [
      participant,
      trial.name === null && !this.#isReview && "Start one for AOI measures and scores.",
      trial.stimulus,
      trial.name !== null && minutes(Math.min(nowS, trial.endS) - trial.startS),
      trial.result && counted(trial.result.scan.fixations, "fixation"),
      trial.endS < Infinity && "ended",
    ];
    setText($("#trial-facts"), facts.filter(Boolean).join(" · "));
  }

  /** The status of an opened trial, or of one that has just ended and doesn't count. */
  #showRecord(trial) {
    const row = trial.endS < Infinity && this.#trials.rowOf(trial.result);
    const isOpened = this.#opened !== null;
    $("#monitor").classList.toggle("opened", isOpened);
    $("#record").hidden = !(isOpened || (row && (row.excluded || row.result.status !== "complete")));
    $("#close-trial").hidden = !isOpened;
    const { pill, reason, variables, action } = row ? this.#trials.verdictOn(row) : {};
    const lead = html("b", {}, isOpened ? "An earlier trial" : "This trial doesn't count");
    setChildren(
      $("#record p"),
      row ? [lead, pill, html("span", {}, reason), html("span", { class: "soft" }, variables)] : [lead],
    );
    $("#toggle-trial").hidden = !action;
    setText($("#toggle-trial"), action || "");
  }
}

function isStillOn(aoi, stimulus) {
  const stem = (name) => name?.replace(/\.\w+$/, "");
  return aoi.visible && aoi.time_s === null && (aoi.stimulus === null || stem(aoi.stimulus) === stem(stimulus));
}

/** A table of fixations may come with no screen. */
function extentOf(fixations) {
  const reach = Math.max(...fixations.flatMap((fixation) => [fixation.x_px / 1920, fixation.y_px / 1080]), 1);
  return [1920 * reach, 1080 * reach];
}
