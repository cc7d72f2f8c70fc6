// The stimulus with its AOIs, heat map, fixations and gaze.

import { $, html, setChildren, svg } from "./dom.js";
import { drawAois, Screen } from "./shapes.js";

const HEAT_COLUMNS = 192;
const HEAT_SIGMA = 4; // in cells: about a degree on a desktop screen
const HEAT_RAMP = [
  [255, 226, 110],
  [250, 160, 60],
  [222, 73, 104],
  [120, 28, 129],
]; // darker is longer
const SHOWN_FIXATIONS = 12;
const TRAIL_S = 0.5;
const RING = 11; // in the page's pixels

export class Stage {
  #screen;
  #layers = {
    heat: html("canvas"),
    aois: svg("svg", { role: "img", "aria-label": "The stimulus and its AOIs" }),
    fixations: svg("svg", { "aria-hidden": true }),
    trail: svg("svg", { class: "trail", "aria-hidden": true }, svg("path"), svg("path")),
  };
  #aois = null;
  #heated = null;
  #trail = [];

  constructor() {
    this.#screen = new Screen($("#stage"), ...Object.values(this.#layers));
    $("#layers").onchange = ({ target }) => this.#layers[target.name].toggleAttribute("hidden", !target.checked);
  }

  /** Of a scanpath that `isWhole`, every fixation is drawn, and otherwise only the latest. */
  show({ sizePx, stimulus, aois, fixations, isWhole }) {
    this.#screen.show(sizePx, stimulus);
    if (aois !== this.#aois) setChildren(this.#layers.aois, drawAois((this.#aois = aois)));
    this.#markFixated();
    const placed = fixations.filter((fixation) => fixation.x_px !== null);
    this.#drawFixations(isWhole ? placed : placed.slice(-SHOWN_FIXATIONS));
    const heated = `${sizePx} ${placed.length} ${placed.at(-1)?.time_s}`;
    if (heated !== this.#heated) this.#drawHeat(placed);
    this.#heated = heated;
  }

  /** Take the latest gaze, or null when there is none. */
  follow(gaze) {
    if (!gaze && !this.#trail.length) return;
    const earlier = this.#trail.at(-1);
    if (gaze === earlier) return;
    this.#trail = gaze ? [...this.#trail.filter(({ clock_s: clockS }) => gaze.clock_s - clockS < TRAIL_S), gaze] : [];
    if (gaze?.aoi !== earlier?.aoi) this.#markFixated();
    this.#drawTrail();
  }

  #markFixated() {
    const [groups, name] = [this.#layers.aois.children, this.#trail.at(-1)?.aoi];
    this.#aois?.forEach((aoi, index) => groups[index].classList.toggle("current", aoi.name === name));
  }

  #drawTrail() {
    const points = this.#trail.map((gaze) => [Math.round(gaze.x_px), Math.round(gaze.y_px)]);
    const r = Math.round(RING * this.#screen.scale);
    const d = points.length ? `M${points.join("L")}m${r} 0a${r} ${r} 0 0 0 ${-2 * r} 0a${r} ${r} 0 0 0 ${2 * r} 0` : "";
    for (const path of this.#layers.trail.children) path.setAttribute("d", d);
  }

  #drawFixations(fixations) {
    const circles = fixations.map(({ x_px: cx, y_px: cy, duration_s: durationS }, index) => {
      const r =
        (this.#screen.sizePx[0] / (fixations.length > SHOWN_FIXATIONS ? 110 : 45)) * Math.sqrt(Math.min(durationS, 2));
      return svg("circle", { class: "fixation", cx, cy, r, opacity: 0.3 + (0.7 * (index + 1)) / fixations.length });
    });
    const points = fixations.map((fixation) => [fixation.x_px, fixation.y_px]).join(" ");
    setChildren(this.#layers.fixations, svg("polyline", { class: "scanpath", points }), circles);
  }

  /** Fixations weighted by their duration, on a coarse grid that the browser smooths as it stretches it. */
  #drawHeat(fixations) {
    const cellPx = this.#screen.sizePx[0] / HEAT_COLUMNS;
    const [width, height] = [HEAT_COLUMNS, Math.ceil(this.#screen.sizePx[1] / cellPx)];
    const heat = new Float32Array(width * height);
    const near = (centre, limit) => {
      const first = Math.max(Math.round(centre - 3 * HEAT_SIGMA), 0);
      const length = Math.min(Math.round(centre + 3 * HEAT_SIGMA), limit) - first;
      const weight = (cell) => Math.exp(-0.5 * ((cell + 0.5 - centre) / HEAT_SIGMA) ** 2);
      return Array.from({ length }, (_, index) => [first + index, weight(first + index)]);
    };
    for (const fixation of fixations) {
      const columns = near(fixation.x_px / cellPx, width);
      for (const [row, down] of near(fixation.y_px / cellPx, height)) {
        for (const [column, across] of columns) heat[row * width + column] += fixation.duration_s * down * across;
      }
    }
    const hottest = heat.reduce((a, b) => Math.max(a, b), 1);
    const image = new ImageData(width, height);
    heat.forEach((value, cell) => {
      if (!value) return;
      const along = (0.999 * (HEAT_RAMP.length - 1) * value) / hottest;
      const [from, to] = HEAT_RAMP.slice(Math.floor(along));
      for (let part = 0; part < 3; part++)
        image.data[4 * cell + part] = from[part] + (to[part] - from[part]) * (along % 1);
      image.data[4 * cell + 3] = Math.min((650 * value) / hottest, 150);
    });
    Object.assign(this.#layers.heat, { width, height }).getContext("2d").putImageData(image, 0, 0);
  }
}
