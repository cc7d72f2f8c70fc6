// The web client's link to one station: no event missed in silence, and no command lost or done twice.

const VERSION = 1;
const SILENT_AFTER_MS = 750; // three heartbeats
const RETRY_MS = 500;
const MAX_REQUEST_BYTES = 2_000_000;

/**
 * It connects at once, and again whenever it must. Its `owner` has these functions:
 * `message(message, ageS)` for all but events, `events(events, clockS)`, `emit(type, fields)` for an event of its own,
 * `requested(request)`, `replied(request, reply)`, `silent()`, and `restarted()`, which gives the commands to repeat.
 */
export class Link {
  health = null;
  gaze = null;
  stations = [];
  triggers = null;
  connected = false;
  id = Array.from(crypto.getRandomValues(new Uint32Array(2)), (part) => part.toString(16)).join("");

  #url;
  #options;
  #owner;
  #socket;
  #timer;
  #closed = false;
  #run = null;
  #welcomed = false;
  #awaitsWelcome = false;
  #nextEvent = 0;
  #lastRequest = 0;
  #pending = new Map();
  #heardMs = -Infinity;
  #helloMs = 0;
  // The service's clock less ours lies between these two.
  #leastOffsetMs = -Infinity;
  #mostOffsetMs = Infinity;

  constructor(url, options, owner) {
    [this.#url, this.#options, this.#owner] = [url, options, owner];
    this.#open();
    this.#timer = setInterval(() => this.#noticeSilence(), 50);
  }

  get isWaiting() {
    return [...this.#pending.values()].some(({ request }) => request.command?.type !== "AwaitFixation");
  }

  ageMs(clockS) {
    return performance.now() + this.#mostOffsetMs - 1000 * clockS;
  }

  close() {
    this.#closed = true;
    this.connected = false;
    clearInterval(this.#timer);
    this.#socket.close();
    for (const { reject } of this.#pending.values()) reject(new Error("The client was closed."));
    this.#pending.clear();
  }

  /** Resolves with the reply. The request is sent again after each break until there is one, and is done once. */
  request(body, atMs = null) {
    return new Promise((resolve, reject) => {
      if (this.#closed) throw new Error("The client is closed.");
      const json = JSON.stringify(body);
      if (new TextEncoder().encode(json).length > MAX_REQUEST_BYTES - 100) {
        throw new Error(`A command may take ${MAX_REQUEST_BYTES} bytes. Split it.`);
      }
      const entry = { request: { ...JSON.parse(json), id: ++this.#lastRequest }, atMs, resolve, reject };
      this.#owner.requested(entry.request);
      this.#pending.set(entry.request.id, entry);
      if (this.#welcomed) this.#send(entry);
    });
  }

  #open() {
    if (this.#closed) return;
    this.#socket = new WebSocket(this.#url);
    this.#socket.onmessage = ({ data }) => this.#take(JSON.parse(data));
    this.#socket.onclose = () => {
      this.#welcomed = this.#awaitsWelcome = false;
      setTimeout(() => this.#open(), RETRY_MS);
    };
  }

  #send(entry) {
    entry.sentMs = performance.now();
    const stamp = entry.atMs === null ? {} : { clock_s: (entry.atMs + this.#leastOffsetMs) / 1000 };
    this.#socket.send(JSON.stringify({ ...entry.request, ...stamp }));
  }

  #take(message) {
    this.#heardMs = performance.now();
    if (message.type === "Greeting") return this.#sayHello();
    this.#leastOffsetMs = Math.max(this.#leastOffsetMs, 1000 * message.clock_s - this.#heardMs);
    this.#mostOffsetMs = Math.max(this.#mostOffsetMs, this.#leastOffsetMs);
    if (message.type === "Events") return this.#takeEvents(message);
    if (message.type === "Reply") return this.#takeReply(message);
    if (message.type === "Welcome") return this.#takeWelcome(message);
    if (message.type === "Gaze") this.gaze = message;
    if (message.type === "Health") {
      const wasConnected = this.connected;
      this.health = message;
      this.connected = message.state !== "stopped";
      if (this.connected && !wasConnected)
        this.#owner.emit("Status", { state: "recovered", message: "The service is back." });
    }
    this.#owner.message(message, this.ageMs(message.clock_s) / 1000);
  }

  /** Each probe that waited for the service brings a greeting, and one Hello is enough. */
  #sayHello() {
    if (this.#awaitsWelcome && performance.now() - this.#helloMs < this.#options.timeoutS * 1000) return;
    const { station, history, gazeHz, experimenter, samples } = this.#options;
    const since = this.#run ? this.#nextEvent : history ? 0 : null;
    const hello = {
      type: "Hello",
      version: VERSION,
      client: this.id,
      station,
      run: this.#run,
      since,
      gaze_hz: gazeHz,
      experimenter,
      samples: Boolean(samples),
    };
    [this.#welcomed, this.#awaitsWelcome] = [false, true];
    this.#helloMs = performance.now();
    this.#socket.send(JSON.stringify(hello));
  }

  #takeWelcome(welcome) {
    const restarted = this.#run !== null && this.#run !== welcome.run;
    const sameRun = this.#run === welcome.run;
    this.#mostOffsetMs = 1000 * welcome.clock_s - this.#helloMs;
    this.#leastOffsetMs = 1000 * welcome.clock_s - this.#heardMs;
    [this.#run, this.health, this.stations] = [welcome.run, welcome.health, welcome.stations];
    this.triggers = welcome.triggers ?? null;
    if (restarted) this.#restore();
    this.#welcomed = this.connected = true;
    this.#awaitsWelcome = false;
    for (const entry of this.#pending.values()) this.#send(entry);
    this.#owner.message({ ...welcome, restarted });
    if (restarted)
      this.#owner.emit("Missed", { count: null, message: "The service restarted. Gaze in between was not seen." });
    if (sameRun) this.#noticeGap(welcome.first);
    this.#nextEvent = welcome.first;
  }

  /** Tell a restarted service who is here and which trial runs. Ids below zero come first, and still rise. */
  #restore() {
    const kept = this.#owner.restarted();
    // No later than what waited meanwhile, or the old participant and trial would win over it.
    const atMs = Math.min(performance.now(), ...[...this.#pending.values()].map((entry) => entry.atMs ?? Infinity));
    const again = kept.map((command, index) => {
      const request = { type: "Do", command, id: index - kept.length };
      const reject = (error) => this.#owner.emit("Status", { state: "error", message: error.message });
      return [request.id, { request, atMs, resolve() {}, reject }];
    });
    this.#pending = new Map([...again, ...[...this.#pending].filter(([id]) => id > 0)]);
  }

  #takeReply(reply) {
    if (reply.id === null) {
      if (Array.isArray(reply.value)) this.stations = reply.value;
      if (this.#welcomed) return this.#owner.emit("Status", { state: "error", message: reply.error });
      return this.#owner.message({ ...reply, type: "Refused" });
    }
    const entry = this.#welcomed && this.#pending.get(reply.id);
    if (!entry) return;
    this.#pending.delete(reply.id);
    this.#mostOffsetMs = Math.min(this.#mostOffsetMs, 1000 * reply.clock_s - entry.sentMs);
    this.#leastOffsetMs = Math.min(this.#leastOffsetMs, this.#mostOffsetMs);
    this.#owner.replied(entry.request, reply);
    if (reply.error) return entry.reject(new Error(reply.error));
    entry.resolve(reply);
  }

  #takeEvents({ first, events, clock_s: clockS }) {
    this.#noticeGap(first);
    this.#nextEvent = first + events.length;
    this.#owner.events(events, clockS);
  }

  #noticeGap(first) {
    const count = first - this.#nextEvent;
    const message = `${count} events were missed. The recording has them all.`;
    if (count) this.#owner.emit("Missed", { count, message });
  }

  #noticeSilence() {
    const heardMs = this.#heardMs;
    if (!this.connected || performance.now() - heardMs < SILENT_AFTER_MS) return;
    // If it was this page that stood still, the service's messages are waiting, and get their turn first.
    setTimeout(() => {
      if (!this.connected || this.#heardMs !== heardMs) return;
      this.connected = false;
      this.#owner.silent();
      this.#owner.emit("Status", { state: "error", message: "The service is silent. Commands wait for its return." });
    }, 50);
  }
}
