// Where the participant's eyes are in front of the tracker, for seating them.

import { $, colour, empty, fixed, html, setChildren, setText, svg } from "./dom.js";
import { cell, table } from "./tables.js";

const HALF_VIEW_MM = [220, 150];
const BLINK_S = 0.6; // an eye that is lost for less stays where it was
const NEAR_ENOUGH = 0.1; // of the study's distance; degrees are then off by no more than this either
const centimetres = (mm, unit = "") => fixed((mm ?? NaN) / 10, 1, unit);

export class EyeView {
  #wantedMm;
  #seen = new Map();

  /** `wantedMm` is the study's distance from the screen, if the page knows it. */
  constructor(wantedMm) {
    this.#wantedMm = wantedMm;
  }

  show(health) {
    const eyes = health?.eyes;
    $("#eye-view").hidden = !eyes;
    if (!eyes) {
      const lack =
        health?.state === "connected" ? "This tracker doesn't say where the eyes are." : "No tracker is sending.";
      setText($("#distance"), "");
      return setChildren($("#eye-table"), empty(lack));
    }
    const [left, right, distanceMm] = ["left_mm", "right_mm", "distance_mm"].map((name) => {
      if (eyes[name] !== null) this.#seen.set(name, [eyes[name], health.clock_s]);
      const [value, seenS] = this.#seen.get(name) ?? [];
      return health.clock_s - seenS < BLINK_S ? value : null;
    });
    const found = [left, right].filter(Boolean);
    const meanMm = distanceMm ?? (found.length ? found.reduce((sum, [, , z]) => sum + z, 0) / found.length : null);
    setText($("#distance"), this.#advice(meanMm));
    setChildren($("#eye-view"), picture([left, right]));
    const row = (name, position) =>
      html(
        "tr",
        {},
        html("th", { scope: "row" }, name),
        (position?.map((mm) => centimetres(mm)) ?? ["not found", "", ""]).map(cell),
      );
    const hasPositions = this.#seen.has("left_mm") || this.#seen.has("right_mm");
    $("#eye-view").hidden = !hasPositions;
    const headings = ["Eye", "Across, cm", "Up, cm", "Away, cm"];
    setChildren($("#eye-table"), hasPositions ? table(1, headings, [row("Left", left), row("Right", right)]) : []);
  }

  #advice(distanceMm) {
    if (distanceMm === null) return "No eyes are found.";
    const [away, offMm] = [`${fixed(distanceMm / 10, 0, " cm")} away`, distanceMm - this.#wantedMm];
    if (!this.#wantedMm) return `${away}.`;
    const wanted = `the study's ${fixed(this.#wantedMm / 10, 0, " cm")}`;
    if (Math.abs(offMm) <= NEAR_ENOUGH * this.#wantedMm) return `${away}, close to ${wanted}.`;
    return `${away}. Move ${fixed(Math.abs(offMm) / 10, 0, " cm")} ${offMm > 0 ? "closer" : "back"} for ${wanted}.`;
  }
}

/** As in a mirror, with the tracker's axis in the middle. An eye beyond the view stays at its edge. */
function picture(positions) {
  const [halfWidth, halfHeight] = HALF_VIEW_MM;
  const within = (mm, half) => Math.min(Math.max(mm, 20 - half), half - 20);
  const eye = (position, index) => {
    if (!position) return null;
    const [x, y] = [within(position[0], halfWidth), within(-position[1], halfHeight)];
    return svg(
      "g",
      { "--colour": colour(index) },
      svg("circle", { class: "eye", cx: x, cy: y, r: 17 }),
      svg("text", { x, y }, "LR"[index]),
    );
  };
  return svg(
    "svg",
    {
      viewBox: `${-halfWidth} ${-halfHeight} ${2 * halfWidth} ${2 * halfHeight}`,
      role: "img",
      "aria-label": "The eyes, as in a mirror",
    },
    svg("path", { class: "axes", d: `M${-halfWidth} 0H${halfWidth}M0 ${-halfHeight}V${halfHeight}` }),
    positions.map(eye),
  );
}
