// The experimenter's commands to a live station.

import { $, setText, toast } from "./dom.js";

const LONGEST_START_MS = 5000; // a trial starts once its samples have come, which the service waits 3 s for

/** A handler that does its `action` once for a double click, and shows what goes wrong. */
export function once(action) {
  let isBusy = false;
  return async (event) => {
    event.preventDefault();
    if (isBusy || event.detail > 1) return;
    isBusy = true;
    try {
      await action();
    } catch (error) {
      toast(error.message);
    } finally {
      isBusy = false;
    }
  };
}

export class Commands {
  #client;
  #stimuli;
  #choiceKey;
  #lastStimulus; // of the latest trial; undefined before any
  #shownStimuli;
  #isTyping = false;
  #startedMs = -Infinity; // of a start that the service's health doesn't show yet
  #startS = Infinity;

  /** `stimuli` gives the names for the menu. The choice among them is kept for this `place` across a reload. */
  constructor(client, stimuli, place) {
    [this.#client, this.#stimuli, this.#choiceKey] = [client, stimuli, `stimulus at ${place}`];
    $("#participant").oninput = () => ((this.#isTyping = true), this.show());
    $("#participant").onkeydown = ({ key }) => void (key === "Escape" && (this.#isTyping = false));
    $("#participant-form").onsubmit = (event) => {
      event.preventDefault();
      this.#setParticipant().catch((error) => toast(error.message));
    };
    $("#stimulus").onchange = ({ target }) => (sessionStorage[this.#choiceKey] = target.value);
    $("#start-trial").onclick = once(() => this.#startTrial());
    $("#end-trial").onclick = once(() => client.endTrial());
    $("#note-form").onsubmit = (event) => (event.preventDefault(), this.#addNote());
    client.on("TrialStarted", ({ stimulus }) => (this.#lastStimulus = stimulus ?? ""));
    client.on("TrialResult", ({ time_s: endS }) => endS >= this.#startS && (this.#startedMs = -Infinity));
  }

  show() {
    const { connected, health } = this.#client;
    if (health?.trial) this.#startedMs = -Infinity;
    const isStarting = performance.now() - this.#startedMs < LONGEST_START_MS;
    // A command given now would wait, and land on whatever runs when the service is back.
    for (const button of $("#commands").querySelectorAll("button")) button.disabled = !connected;
    $("#start-trial").disabled ||= isStarting;
    $("#end-trial").disabled ||= health.trial === null;
    this.#showParticipant();
    this.#showStimuli();
  }

  get #typedName() {
    return $("#participant").value.trim() || null;
  }

  get #isUnset() {
    return this.#isTyping && this.#typedName !== (this.#client.health?.participant ?? null);
  }

  #showParticipant() {
    const name = this.#client.health?.participant ?? null;
    if (!this.#isUnset && document.activeElement !== $("#participant")) this.#isTyping = false;
    if (!this.#isTyping) $("#participant").value = name ?? "";
    $("#participant-form").classList.toggle("unset", this.#isUnset);
    const whose = name === null ? "Trials have no participant" : `Trials still go to ${name}`;
    setText($("#participant-unset"), this.#isUnset ? `Not set yet. ${whose} until you press Set.` : "");
  }

  #showStimuli() {
    const names = this.#stimuli();
    const wanted = sessionStorage[this.#choiceKey] ?? this.#lastStimulus;
    const shown = JSON.stringify([names, wanted]);
    if (shown === this.#shownStimuli) return;
    this.#shownStimuli = shown;
    const option = (name, value = name) => new Option(name, value, false, value === wanted);
    $("#stimulus").replaceChildren(...names.map((name) => option(name)), option("none", ""));
  }

  #mayEndTrial(action) {
    const { trial } = this.#client.health;
    return trial === null || confirm(`${action} ends trial ${trial}. Go on?`);
  }

  async #setParticipant() {
    const [name, current] = [this.#typedName, this.#client.health.participant];
    const goesOn = name !== current && (current === null || this.#mayEndTrial("Setting another participant"));
    if (goesOn) await this.#client.setParticipant(name);
    this.#isTyping = false;
  }

  async #startTrial() {
    if (!this.#mayEndTrial("Starting another trial")) return;
    if (this.#isUnset) {
      if (!confirm(`Set the participant to ${this.#typedName ?? "nobody"}, and start the trial?`)) return;
      await this.#client.setParticipant(this.#typedName);
      this.#isTyping = false;
    }
    this.#startedMs = performance.now();
    this.show();
    this.#startS = await this.#client.startTrial(null, $("#stimulus").value);
  }

  /** The field is emptied at once, so that a second click has nothing to add. */
  #addNote() {
    const text = $("#note").value;
    if (!text.trim()) return;
    $("#note").value = "";
    this.#client.note(text).catch((error) => {
      $("#note").value ||= text;
      toast(error.message);
    });
  }
}
