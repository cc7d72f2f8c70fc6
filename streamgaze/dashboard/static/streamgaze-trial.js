// What the web client knows of the running trial: its scores, its fresh triggers, and the commands that set it up.

const isBoundary = (request) => request.id > 0 && ["StartTrial", "EndTrial"].includes(request.command?.type);

export class TrialState {
  quality = null;
  scores = new Map();

  #isRecent;
  #lastsForEver;
  #restorable = new Map();
  #unclaimed = new Map();
  #boundaryS = -Infinity; // the latest start or end of a trial
  #boundariesOnTheWay = 0;

  /** `ageMs` gives the age of a time on the service's clock. */
  constructor(triggerLastsS, ageMs) {
    this.#lastsForEver = triggerLastsS === Infinity;
    this.#isRecent = (clockS) => ageMs(clockS) <= 1000 * triggerLastsS;
  }

  requested(request) {
    if (isBoundary(request)) this.#boundariesOnTheWay++;
    if (request.command?.type === "StartTrial") this.#forgetGazeScores();
  }

  replied(request, reply) {
    if (isBoundary(request)) {
      this.#boundariesOnTheWay--;
      this.#boundaryS = Math.max(this.#boundaryS, reply.time_s ?? -Infinity);
      if (!reply.error) this.#unclaimed.clear(); // they were decided without this marker
    }
    if (!reply.error && request.command && reply.id > 0) this.#remember(request.command);
  }

  /** The service has restarted. Returns what it has to be told again. */
  restart() {
    this.#restartClock();
    this.#forgetGazeScores();
    return ["SetParticipant", "StartTrial", "SetAois"].flatMap((type) => this.#restorable.get(type) ?? []);
  }

  /** Yields the events, each stale trigger as a `TriggerExpired`. It judges each only as it is asked for. */
  *take(events, clockS) {
    for (const event of events) this.#follow(event); // first, since a trial may end just after its trigger
    for (const event of events) {
      const isStale = event.type === "Trigger" && !this.#isFresh(event, clockS);
      if (event.type === "Trigger") this.#unclaimed.set(event.name, { trigger: event, clockS });
      yield isStale ? { ...event, type: "TriggerExpired" } : event;
    }
  }

  claim(name) {
    const held = this.#unclaimed.get(name);
    this.#unclaimed.delete(name);
    return held && this.#isFresh(held.trigger, held.clockS) ? held.trigger : null;
  }

  #remember(command) {
    const kept = this.#restorable;
    const isAnother = command.type === "SetParticipant" && command.participant !== kept.get(command.type)?.participant;
    const endsTrial = command.type === "StartTrial" || (isAnother && kept.has(command.type));
    if (command.type === "EndTrial" || (endsTrial && kept.has("StartTrial"))) {
      kept.delete("StartTrial");
      kept.delete("SetAois");
    }
    if (command.type === "SetAois" && !command.replace && kept.has("SetAois")) {
      const moved = new Set(command.aois.map((aoi) => aoi.name));
      const others = kept.get("SetAois").aois.filter((aoi) => !moved.has(aoi.name));
      command = { ...kept.get("SetAois"), aois: [...others, ...command.aois] };
    }
    kept.set(command.type, command);
  }

  #follow(event) {
    if (event.type === "Quality") this.quality = event;
    if (event.type === "Status" && event.state === "stalled") this.quality = null;
    if (event.type === "Score" && (event.time_s > this.#boundaryS || event.basis === "responses")) {
      this.scores.set(event.model, event);
    }
    if (event.type === "TrialStarted") {
      this.#forgetGazeScores();
      this.#unclaimed.clear();
    }
    if (["TrialStarted", "TrialResult"].includes(event.type)) this.#boundaryS = Math.max(this.#boundaryS, event.time_s);
    if (event.type === "ClockJumped" || event.state === "restarted") this.#restartClock();
  }

  #forgetGazeScores() {
    for (const [model, score] of this.scores) if (score.basis !== "responses") this.scores.delete(model);
  }

  /** The clock of the events starts again. The trial goes on, and keeps its scores. */
  #restartClock() {
    this.#boundaryS = -Infinity;
    this.#unclaimed.clear();
  }

  #isFresh(trigger, clockS) {
    const isInItsTrial = !this.#boundariesOnTheWay && trigger.time_s >= this.#boundaryS;
    return this.#lastsForEver || (isInItsTrial && this.#isRecent(clockS));
  }
}
