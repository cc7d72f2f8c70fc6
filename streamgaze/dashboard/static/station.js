// One station's page, live or in review. It draws at the pace of the heartbeat, however fast events come.

import { Commands } from "./commands.js";
import { connectPlayback } from "./controls.js";
import { $, html, setText, socketUrl, toast, url } from "./dom.js";
import { Editor } from "./editor.js";
import { EyeView } from "./eyes.js";
import { showVerdict, showVitals, Watch } from "./health.js";
import { Monitor } from "./monitor.js";
import { fetched } from "./server.js";
import { Session } from "./session.js";
import { withDefaults } from "./shapes.js";
import { Client } from "./streamgaze.js";
import { showLog } from "./tables.js";
import { keyOf } from "./trials.js";
import { ValidationView } from "./validation.js";

const GAZE_HZ = 20;
const HEALTH_EVERY_MS = 100;
const ASK_EVERY_MS = 1000; // with no new fixation, only moving AOIs and the reason for doubt can change
const NO_STUDY = { size_px: null, aois: [], models: {}, threshold: 1 };
const NOBODYS = new Session(); // shown while a new participant's name waits for the last one's samples

/** `onSeveral` takes over if no station is named and the service turns out to have several. */
export function showStation(setup, service, station, onSeveral) {
  $("main").replaceChildren($("#station").content.cloneNode(true));
  const options = { station, history: true, gazeHz: GAZE_HZ, triggerLastsS: Infinity, experimenter: true };
  const client = new Client(socketUrl(service), { ...options, restore: !setup.recording });
  const page = new StationPage(client, setup, service, station);
  client.on("Refused", () => {
    if (!onSeveral || client.stations.length < 2) return;
    page.close();
    onSeveral();
  });
}

class StationPage {
  #client;
  #setup;
  #watch;
  #monitor;
  #session = new Session();
  #study = NO_STUDY;
  #eyes;
  #validation;
  #editor = null;
  #commands = null;
  #playback = null;
  #place;
  #timer;
  #askedMs = -Infinity;
  #aoisJson = "";
  #gazeFrame = 0;

  constructor(client, setup, service, station) {
    [this.#client, this.#setup, this.#watch] = [client, setup, new Watch(client, setup.max_lag_s)];
    this.#place = [station, setup.services[service]].filter(Boolean).join(" · ");
    this.#monitor = new Monitor(client, setup, { service, station });
    [this.#eyes, this.#validation] = [new EyeView(setup.distance_mm), new ValidationView(client, { service, station })];
    document.body.classList.toggle("reviewing", setup.recording !== null);
    if (setup.recording) this.#playback = connectPlayback(client, setup.recording);
    else this.#commands = new Commands(client, () => this.#stimuli(), this.#place);
    if (setup.recording?.notes.length) toast(setup.recording.notes.join(" "));
    if (setup.editable && service === 0) this.#editor = new Editor(client, () => this.#followEdit());

    client.on("*", (event, ageS) => {
      if (!setup.recording) this.#session.take(event, new Date(Date.now() - 1000 * ageS));
      else if (event.type !== "Missed") this.#session.take(event); // a seek looks like a restart
    });
    client.on("Status", () => client.connected || this.#showHealth());
    client.on("Welcome", ({ restarted }) => this.#welcomed(restarted));
    client.on("Health", (health) => this.#beat(health));
    client.on("Gaze", () => (this.#gazeFrame ||= requestAnimationFrame(() => this.#followGaze())));
    window.onresize = () => this.#monitor.redraw();
    window.onhashchange = () => this.#showTab(station !== null);
    this.#showTab(station !== null);
    this.#timer = setInterval(() => this.#showHealth(), HEALTH_EVERY_MS);
    this.#showHealth();
  }

  close() {
    clearInterval(this.#timer);
    window.onresize = window.onhashchange = null;
    this.#client.close();
  }

  #stimuli() {
    const { stimuli } = this.#setup;
    return stimuli.length ? stimuli : [...new Set(this.#study.aois.map((aoi) => aoi.stimulus).filter(Boolean))];
  }

  #showTab(hasOverview) {
    const edits = this.#editor !== null && location.hash === "#aois";
    const seats = !this.#playback && location.hash === "#setup";
    const tab = (href, name, isCurrent) => html("a", { href, "aria-current": isCurrent && "page" }, name);
    const tabs = [
      hasOverview && tab(url("."), "All stations", false),
      !this.#playback && tab("#setup", "Set up", seats),
      tab("#", this.#playback ? "Review" : "Monitor", !edits && !seats),
      this.#editor && tab("#aois", "Edit AOIs", edits),
    ];
    const focused = [...$("#tabs").children].indexOf(document.activeElement);
    $("#tabs").replaceChildren(...tabs.filter(Boolean));
    $("#tabs").children[focused]?.focus();
    setText($("#place"), this.#place);
    [$("#monitor").hidden, $("#editor").hidden, $("#seating").hidden] = [edits || seats, !edits, !seats];
    $("#commands").hidden = $("#participant-unset").hidden = edits;
    if (edits) this.#editor.open();
    this.#monitor.redraw();
  }

  #welcomed(restarted) {
    if (restarted && this.#playback) this.#session = new Session();
    else if (restarted) this.#session.restart();
    this.#monitor.follow(null);
    if (this.#study === NO_STUDY || !this.#playback) this.#askStudy();
  }

  async #followEdit() {
    this.#askStudy();
    const setup = await fetched("setup").catch((error) => (toast(error.message), this.#setup));
    this.#setup.stimuli = setup.stimuli;
  }

  async #askStudy() {
    this.#study = await this.#client.ask("study");
    this.#monitor.redraw();
  }

  /** A heartbeat only comes once every earlier event has, so the answers will fit what the session holds. */
  async #beat(health) {
    const session = this.#session;
    const sinceMs = performance.now() - this.#askedMs;
    session.nowS = health.time_s;
    if (session.participant === undefined) session.participant = health.participant;
    if (sinceMs > 0 && (session.changed.has("measures") || sinceMs > ASK_EVERY_MS)) {
      session.changed.delete("measures");
      this.#askedMs = Infinity;
      await this.#askMeasures().finally(() => (this.#askedMs = performance.now()));
    }
    if (sinceMs > 0 && !document.hidden && !$("#monitor").hidden) this.#draw();
  }

  async #askMeasures() {
    const answers = [this.#client.ask("progress"), this.#client.ask("aois")];
    const progress = await answers[0];
    if (progress) this.#session.takeProgress(progress.so_far);
    const { trial, changed } = this.#session;
    const aois = await answers[1];
    const areOfNextTrial = !progress && trial.name !== null;
    if (areOfNextTrial) return this.#askFinalAois(trial, changed);
    const json = JSON.stringify(aois);
    if (trial.aois && json === this.#aoisJson) return;
    if (trial.aois) changed.add("measures"); // they move, so ask again soon
    [trial.aois, this.#aoisJson] = [aois.map(withDefaults), json];
    changed.add("trial");
  }

  /** A trial may change its AOIs and end between two questions, or be over before the first. */
  async #askFinalAois(trial, changed) {
    if (trial.isRunning || trial.hasFinalAois) return;
    const { value } = await this.#client.request({ type: "Ask", what: "aois", trial: keyOf(trial.result) });
    [trial.aois, trial.hasFinalAois] = [value?.map(withDefaults) ?? trial.aois, true];
    changed.add("trial");
  }

  #followGaze() {
    this.#gazeFrame = 0;
    this.#monitor.follow(this.#client.position);
  }

  #showHealth() {
    const [client, watch] = [this.#client, this.#watch];
    const { verdict } = watch;
    const isSound = this.#playback && ["good", "idle"].includes(verdict.level);
    showVerdict(isSound ? { level: "idle", title: "Review", detail: "This is a recording, not live gaze." } : verdict);
    showVitals(watch, client);
    $("#monitor").classList.toggle("stale", !client.connected || client.health.state === "stalled");
    this.#commands?.show();
    this.#editor?.showState();
    if (!$("#seating").hidden) {
      this.#eyes.show(client.connected ? client.health : null);
      this.#validation.show(this.#study.size_px);
    }
    if (!client.position && this.#playback?.().playing !== false) this.#monitor.follow(null);
    if (!client.connected && !$("#monitor").hidden) this.#draw();
  }

  #draw() {
    const [session, participant] = [this.#session, this.#client.health?.participant ?? null];
    if (session.changed.delete("log")) showLog(session);
    const isOutdated = !this.#playback && this.#client.connected && !session.isOf(participant);
    this.#monitor.draw(isOutdated ? NOBODYS : session, this.#study, participant);
  }
}
