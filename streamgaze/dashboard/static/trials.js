// The finished trials: all that the service and its recordings hold of the participant, or a review's so far.

import { once } from "./commands.js";
import { $, counted, empty, fixed, html, percent, sentence, setChildren, setText, toast, withInterval } from "./dom.js";
import { fetched } from "./server.js";
import { cell, table, textCell } from "./tables.js";

const MAX_ROWS = 5000;

/** A trial's name in tables. */
export const keyOf = ({ trial, repeat }) => (repeat > 1 ? `${trial} (${repeat})` : trial);
const idOf = (record) => JSON.stringify([record.participant, record.session, keyOf(record)]);
const variablesOf = ({ variables }) => Object.entries(variables).map(([name, value]) => `${name} = ${value ?? "–"}`);

export class TrialList {
  #client;
  #setup;
  #place;
  #onOpen;
  #rows = new Map(); // each is the protocol's `TrialSummary`
  #shown = [];
  #running = null;
  #fired = new Map();
  #reviewed = new Map(); // a reviewed file's exclusions, which it only has after the trial
  #whose;
  #isChanged = true;

  /** `place` has the service and station, and `onOpen` gets a trial's `TrialDetail`. */
  constructor(client, setup, place, onOpen) {
    [this.#client, this.#setup, this.#place, this.#onOpen] = [client, setup, place, onOpen];
    client.on("*", (event) => this.#take(event));
    client.on("Welcome", ({ restarted }) => this.#welcomed(restarted));
    client.on("Health", ({ participant }) => this.#follow(participant));
    $("#trials").onclick = ({ target }) => {
      const row = this.#shown[target.closest("tr")?.dataset.row];
      if (row && target.matches(".exclude")) this.toggle(row);
      else if (row) this.#open(row).catch((error) => toast(error.message));
    };
    $("#exclude-cancel").onclick = () => $("#exclude").close();
    if (setup.recording?.takes_exclusions) this.#askRecordings();
  }

  /** The row as it is now. */
  rowOf(record) {
    return this.#rows.get(idOf(record));
  }

  /** The status, why the trial doesn't count if it doesn't, and the name of the button that changes that. */
  verdictOn({ result, excluded }) {
    const status = excluded ? "excluded" : result.status;
    const words = (status === "poor_data" && result.quality?.problem) || this.#setup.status_words[status];
    const mayChange = this.#setup.recording?.takes_exclusions ?? true;
    return {
      pill: html("span", { class: `status ${status}` }, status.replace("_", " ")),
      reason: excluded ?? (words ? sentence(words) : ""),
      variables: variablesOf(result).join("; "),
      action: mayChange && (excluded ? "Include" : "Exclude"),
    };
  }

  /** Ask for a reason and exclude the trial, or take its exclusion back. */
  toggle(row) {
    if (row.excluded) return this.#exclude(row, null).catch((error) => toast(error.message));
    setText($("#exclude h2"), `Exclude trial ${keyOf(row.result)}`);
    $("#exclude form").reset();
    $("#exclude form").onsubmit = once(() => {
      $("#exclude").close();
      return this.#exclude(row, $("#exclude-reason").value.trim());
    });
    $("#exclude").showModal();
  }

  draw() {
    if (!this.#isChanged) return;
    this.#isChanged = false;
    const all = [...this.#rows.values()];
    if (!this.#setup.recording) all.sort((a, b) => a.result.session.localeCompare(b.result.session));
    const whose = this.#whose ?? all.at(-1)?.result.participant;
    const rows = this.#setup.recording ? all : all.filter((row) => row.result.participant === whose);
    this.#shown = rows.slice(-MAX_ROWS).reverse();
    setChildren($("#trials"), rows.length ? this.#table() : empty("None yet."));
    const leftOut = rows.filter((row) => row.excluded || row.result.status !== "complete").length;
    const facts = [
      counted(rows.length, "trial") + (whose && !this.#setup.recording ? ` of ${whose}` : ""),
      leftOut ? `${leftOut} left out` : "all count",
      rows.length > MAX_ROWS ? `the last ${MAX_ROWS} are listed` : "click one to open it",
    ];
    setText($("#trials-shown"), rows.length ? facts.join(" · ") : "");
  }

  #table() {
    const rows = this.#shown;
    const namesIn = (field) => [...new Set(rows.flatMap(({ result }) => Object.keys(result[field])))];
    const varies = (field) => rows.some(({ result }) => result[field] !== rows[0].result[field]);
    const undecided = () => html("span", { class: "soft" }, "undecided");
    const decision = (score) =>
      score?.label ? `${score.label} ${percent(score.probabilities[score.label])}` : undecided();
    const estimate = (skill) => (skill && !skill.undecided ? withInterval(skill) : undecided());
    const texts = [
      varies("participant") && ["Participant", (result) => result.participant],
      ["Stimulus", (result) => result.stimulus],
      ...namesIn("scores").map((model) => [model, (result) => decision(result.scores[model])]),
      ...namesIn("skills").map((model) => [model, (result) => estimate(result.skills[model])]),
    ].filter(Boolean);
    const line = (row, index) => {
      const { result } = row;
      const { pill, reason, variables, action } = this.verdictOn(row);
      const { loss, rms_deg: rmsDeg } = result.quality ?? {};
      const aside = (text) => text && html("small", { title: text }, text);
      return html(
        "tr",
        { "data-row": index },
        html(
          "th",
          { scope: "row" },
          html("button", { class: "link" }, keyOf(result)),
          aside(varies("session") && !varies("participant") && result.session),
        ),
        html("td", { class: "text wraps" }, pill, aside(reason)),
        html("td", { class: "text" }, action && html("button", { class: "link exclude" }, action)),
        texts.map(([, of]) => textCell(of(result))),
        html("td", { class: "text wraps" }, aside(variables)),
        [
          fixed(result.time_s - result.start_s, 1),
          result.scan?.fixations ?? "–",
          percent(loss),
          fixed(rmsDeg, 2, "°"),
          row.fired,
        ].map(cell),
      );
    };
    const headings = ["Trial", "Status", "", ...texts.map(([name]) => name), "Variables"];
    return table(
      headings.length,
      [...headings, "Duration, s", "Fixations", "Loss", "Precision", "Triggers"],
      rows.map(line),
    );
  }

  #put(row) {
    this.#rows.set(idOf(row.result), row);
    this.#isChanged = true;
  }

  #take(event) {
    if (event.type === "TrialStarted") {
      this.#running = event;
    } else if (event.type === "Trigger" && event.trial !== null) {
      this.#fired.set(event.trial, (this.#fired.get(event.trial) ?? 0) + 1);
    } else if (event.type === "TrialResult") {
      this.#put({
        result: event,
        fired: this.#fired.get(event.trial) ?? 0,
        excluded: this.#reviewed.get(idOf(event)) ?? null,
      });
      this.#fired.delete(event.trial);
      if (this.#running && keyOf(this.#running) === keyOf(event)) this.#running = null;
    } else if (event.type === "TrialExcluded" && !this.#setup.recording) {
      for (const row of this.#rows.values()) {
        if (row.result.session === event.session && keyOf(row.result) === event.trial)
          this.#put({ ...row, excluded: event.reason });
      }
    } else if (event.type === "Missed" && event.count && !this.#setup.recording) {
      this.#askService();
    }
  }

  #welcomed(restarted) {
    if (restarted) {
      // A service that was killed sends no result. Its recording, if there is one, gives the rest of this row.
      const unknown = { status: "interrupted", participant: this.#whose ?? null, scores: {}, skills: {} };
      if (this.#setup.recording) this.#rows.clear();
      else if (this.#running) this.#put({ result: { ...this.#running, ...unknown }, fired: "–", excluded: null });
      [this.#running, this.#whose, this.#isChanged] = [null, undefined, true];
      this.#fired.clear();
    }
    if (!this.#setup.recording) this.#askService();
  }

  #follow(participant) {
    if (participant === this.#whose || this.#setup.recording) return;
    [this.#whose, this.#isChanged] = [participant, true];
    for (const [id, { result }] of this.#rows)
      if (participant && result.participant !== participant) this.#rows.delete(id);
    this.#askRecordings();
  }

  async #askService() {
    this.#putInOrder(await this.#client.ask("trials").catch(() => []));
  }

  async #askRecordings() {
    const rows = await fetched("trials", this.#place).catch((error) => (toast(error.message), []));
    if (!this.#setup.recording) return this.#putInOrder(rows);
    this.#reviewed = new Map(rows.map((row) => [idOf(row.result), row.excluded]));
    for (const [id, row] of this.#rows) this.#put({ ...row, excluded: this.#reviewed.get(id) ?? null });
  }

  /** The events that a page gets as it opens may begin in the middle of a session. */
  #putInOrder(rows) {
    for (const row of rows) {
      this.#rows.delete(idOf(row.result));
      this.#put(row);
    }
  }

  /** Whether the running service knows the trial. Otherwise only its recording does. */
  #isHeld({ result }) {
    return !this.#setup.recording && this.#client.connected && result.session === this.#client.health.session;
  }

  async #open(row) {
    const { participant, session } = row.result;
    const trial = keyOf(row.result);
    let detail = this.#isHeld(row) ? (await this.#client.request({ type: "Ask", what: "trial", trial })).value : null;
    if (!detail?.is_whole) detail = (await fetched("trial", { ...this.#place, participant, session, trial })) ?? detail;
    if (!detail?.is_whole) toast(`The fixations of trial ${trial} are in no recording on this machine.`);
    if (detail) this.#onOpen(detail);
  }

  async #exclude(row, reason) {
    const command = { type: "ExcludeTrial", session: row.result.session, trial: keyOf(row.result), reason };
    if (this.#isHeld(row)) {
      await this.#client.command(command);
      if (!this.#client.health.recording) toast("The service keeps no recording, so this lasts only while it runs.");
    } else {
      await fetched("trials", this.#place, { method: "POST", body: JSON.stringify({ ...command, time_s: 0 }) });
      await this.#askRecordings();
    }
  }
}
