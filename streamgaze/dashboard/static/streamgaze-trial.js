// What the web client knows of the running trial: its scores, its fresh triggers, and the commands that set it up.

const JUST_BEFORE_S = 0.3; // AOIs set this shortly before a start belong to the trial that starts

const isBoundary = (request) => request.id > 0 && ["StartTrial", "EndTrial"].includes(request.command?.type);

export class TrialState {
  quality = null;
  scores = new Map();
  skills = new Map();
  pooledSkills = new Map();

  #isRecent;
  #lastsForEver;
  #unclaimed = new Map();
  #boundaryS = -Infinity; // the latest start or end of a trial
  #boundariesOnTheWay = 0;
  #session = null;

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
  }

  /** The service has restarted. */
  restart() {
    this.#restartClock();
    this.#forgetGazeScores();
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

  #follow(event) {
    if (event.type === "Quality") this.quality = event;
    if (event.type === "Status" && event.state === "stalled") this.quality = null;
    if (event.type === "Score" && (event.time_s > this.#boundaryS || event.basis === "responses")) {
      this.scores.set(event.model, event);
    }
    if (event.type === "SkillEstimate" && event.time_s > this.#boundaryS) this.skills.set(event.model, event);
    if (event.type === "ParticipantSkill") this.pooledSkills.set(event.model, event);
    if (event.type === "ParticipantSet" && event.session !== this.#session) {
      for (const latest of [this.scores, this.skills]) latest.clear();
    }
    if (["ParticipantSet", "TrialStarted"].includes(event.type)) this.#session = event.session;
    if (event.type === "TrialStarted") {
      this.#forgetGazeScores();
      this.#unclaimed.clear();
    }
    if (["TrialStarted", "TrialResult"].includes(event.type)) this.#boundaryS = Math.max(this.#boundaryS, event.time_s);
    if (event.type === "ClockJumped" || event.state === "restarted") this.#restartClock();
  }

  #forgetGazeScores() {
    for (const [model, score] of this.scores) if (score.basis !== "responses") this.scores.delete(model);
    this.skills.clear();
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

/** What a restarted service has to be told: the participant, whoever set them, and this client's trial and AOIs. */
export class Memory {
  #client;
  participant = null;
  #variables = null; // those that this client gave the participant
  #start = null;
  #aois = null;
  #latestAois = null;
  #startS = -Infinity;
  #latestAoisS = -Infinity;
  #hasEnded = false;
  #serviceKnowsParticipant = false;

  constructor(client) {
    this.#client = client;
  }

  commands() {
    this.#hasEnded = this.#serviceKnowsParticipant = false;
    const named = this.participant && { type: "SetParticipant", participant: this.participant };
    if (named && this.#variables) named.variables = this.#variables;
    return [named, this.#start && { ...this.#start, resumed: true }, this.#aois].filter(Boolean);
  }

  acknowledged(command, { error, time_s: timeS }) {
    if (command.type === "EndTrial") return this.#forgetTrial();
    if (error) return;
    if (command.type === "SetParticipant") {
      this.#become(command.participant);
      if (command.variables) this.#variables = { ...this.#variables, ...command.variables };
    } else if (command.type === "StartTrial") {
      if (this.#start) this.#aois = timeS - this.#latestAoisS < JUST_BEFORE_S ? this.#latestAois : null;
      [this.#start, this.#startS, this.#hasEnded, this.#latestAois] = [command, timeS, false, null];
    } else if (command.type === "SetVariables" && this.#start) {
      this.#start = { ...this.#start, variables: { ...this.#start.variables, ...command.variables } };
    } else if (command.type === "SetAois") {
      [this.#latestAois, this.#latestAoisS] = [command, timeS];
      const moved = new Set(command.aois.map((aoi) => aoi.name));
      const others = this.#aois?.aois.filter((aoi) => !moved.has(aoi.name));
      this.#aois = others && !command.replace ? { ...this.#aois, aois: [...others, ...command.aois] } : command;
    }
  }

  follow(event) {
    if (event.type === "TrialResult" && event.started_by === this.#client && event.time_s > this.#startS) {
      this.#hasEnded = this.#start !== null;
    }
  }

  /** A trial that ended while the service went on is over. One that ended as it stopped is taken up again. */
  followHealth(health) {
    if (this.#hasEnded && health.state !== "stopped") this.#forgetTrial();
    // The health has a change of participant at once. Its event may wait for late gaze, and be outdated by then.
    // A service that has just restarted names nobody only because it is yet to be told.
    if (health.participant || this.#serviceKnowsParticipant) this.#become(health.participant);
  }

  #become(participant) {
    this.#serviceKnowsParticipant = true;
    if (this.#start && ![null, participant].includes(this.participant)) this.#forgetTrial();
    if (participant !== this.participant) [this.participant, this.#variables] = [participant, null];
  }

  #forgetTrial() {
    this.#start = this.#aois = this.#latestAois = null;
    this.#hasEnded = false;
  }
}
