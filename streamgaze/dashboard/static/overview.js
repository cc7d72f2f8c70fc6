// A tile for each station of each service, the troubled ones first.

import { $, counted, fact, html, percent, setChildren, setText, socketUrl, url, withInterval } from "./dom.js";
import { showLevel, showVerdict, Watch } from "./health.js";
import { shownNow } from "./models.js";
import { Client } from "./streamgaze.js";

const DRAW_EVERY_MS = 100;
const LEVELS = ["bad", "warn", "idle", "good"];
const NAMED_STATIONS = 8;

class Tile {
  #watch;
  #service;
  #serviceName;
  #station;
  #scored = null; // whose scores the client holds, if it is known

  /** With no `station`, it stands for a service's only one, or for the service until it names its stations. */
  constructor(setup, service, station) {
    this.client = new Client(socketUrl(service), { station, gazeHz: 0, experimenter: true });
    this.#watch = new Watch(this.client, setup.max_lag_s);
    this.client.on("Welcome", ({ health }) => (this.#scored = health.participant));
    this.client.on("ParticipantSet", ({ participant }) => (this.#scored = participant));
    [this.#service, this.#station] = [service, station];
    this.#serviceName = setup.services.length > 1 ? setup.services[service].replace("tcp://", "") : null;
    this.element = html(
      "a",
      { class: "tile" },
      html("header", {}, html("span", { class: "sign" }), html("div", {}, html("h2"), html("p", { class: "state" }))),
      html("p", { class: "who" }),
      html("dl", { class: "facts" }),
      html("dl", { class: "verdicts" }),
    );
  }

  get name() {
    const station = this.#station ?? this.client.health?.station;
    return station && station !== "main" ? station : (this.#serviceName ?? "main");
  }

  draw() {
    const { element, client } = this;
    const { level, title, detail } = this.#watch.verdict;
    const { participant = null, trial = null, station = this.#station, recording } = client.health ?? {};
    const { loss, precision, rate, lag } = this.#watch.vitals;
    // A new name shows at once, while the last participant's scores go only once their samples are through.
    const isCurrent = this.#watch.isLive && [null, participant].includes(this.#scored);
    const scores = isCurrent ? [...client.scores.values()].map(shownNow) : [];
    const skills = isCurrent ? [...client.skills.values()] : [];
    const shown = JSON.stringify([
      level,
      title,
      detail,
      participant,
      trial,
      station,
      loss,
      precision,
      rate,
      lag,
      scores,
      skills,
    ]);
    if (shown === this.shown) return;
    [this.shown, this.level] = [shown, level];
    showLevel(element, level);
    if (station) element.href = url(".", { service: this.#service, station });
    element.title = [this.#serviceName, detail].filter(Boolean).join(": ");
    setText($("h2", element), this.name);
    setText($(".state", element), client.connected && !recording ? `${title}, not recorded` : title);
    setText(
      $(".who", element),
      `${participant ?? "No participant"} · ${trial === null ? "no trial" : `trial ${trial}`}`,
    );
    setChildren(
      $(".facts", element),
      fact("Loss", loss),
      fact("Precision", precision),
      fact("Rate", rate),
      fact("Lag", lag),
    );
    const verdict = ({ model, label, probabilities }) => {
      const said =
        label === null
          ? html("dd", { class: "soft" }, "undecided")
          : html("dd", {}, `${label} ${percent(probabilities[label])}`);
      return html("div", {}, html("dt", {}, model), said);
    };
    const estimate = (skill) => fact(skill.model, skill.undecided ? "undecided" : withInterval(skill));
    setChildren($(".verdicts", element), scores.map(verdict), skills.map(estimate));
  }
}

export function showOverview(setup) {
  $("main").replaceChildren($("#overview").content.cloneNode(true));
  $("#tabs").replaceChildren(html("a", { href: url("."), "aria-current": "page" }, "All stations"));
  setText($("#place"), setup.services.length > 1 ? counted(setup.services.length, "service") : setup.services[0]);
  const tilesByService = [];

  // A service may come back with other stations, and then its tiles are made anew.
  function fill(service, stations) {
    for (const tile of tilesByService[service] ?? []) tile.client.close();
    tilesByService[service] = stations.map((station) => new Tile(setup, service, station));
    for (const { client } of tilesByService[service]) {
      const follow = () => {
        const named = client.stations.length > 1 ? client.stations : [null];
        if (JSON.stringify(named) !== JSON.stringify(stations)) fill(service, named);
      };
      for (const type of ["Welcome", "Refused"]) client.on(type, follow);
    }
  }

  setup.services.forEach((_, service) => fill(service, [null]));
  setInterval(() => draw(tilesByService.flat()), DRAW_EVERY_MS);
}

function draw(tiles) {
  for (const tile of tiles) tile.draw();
  tiles.sort((a, b) => LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level));
  const grid = $("#tiles");
  if (tiles.length !== grid.children.length || tiles.some((tile, index) => tile.element !== grid.children[index])) {
    const focused = document.activeElement;
    grid.replaceChildren(...tiles.map((tile) => tile.element));
    focused.focus({ preventScroll: true });
  }
  const troubled = tiles.filter((tile) => ["bad", "warn"].includes(tile.level)).map((tile) => tile.name);
  const { level } = tiles[0];
  const all = counted(tiles.length, "station");
  const title = troubled.length
    ? `${troubled.length} of ${all} ${troubled.length === 1 ? "needs" : "need"} attention`
    : `${all}${level === "good" ? ", all with good data" : ""}`;
  const detail = troubled.slice(0, NAMED_STATIONS).join(", ") + (troubled.length > NAMED_STATIONS ? ", …" : "");
  showVerdict({ level, title, detail });
}
