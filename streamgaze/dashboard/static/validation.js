// Starting a validation from the experimenter's page, and its error at each target.

import { once } from "./commands.js";
import { $, colour, fixed, html, percent, sentence, setChildren, setText, svg, url } from "./dom.js";
import { cell, table } from "./tables.js";

const EYES = {
  left: ["Left", colour(0)],
  right: ["Right", colour(1)],
  combined: ["Combined", "var(--ink)"],
};

export class ValidationView {
  #client;
  #started = null; // while one runs
  #targetsPx = [];
  #measures = [];
  #result = null;

  constructor(client, place) {
    this.#client = client;
    $("#targets-link").href = url(".", { ...place, targets: 1 });
    $("#validate").onclick = once(() =>
      client.startValidation({ targets: Number($("#target-count").value), correct: $("#correct").checked }),
    );
    $("#stop-validation").onclick = once(() => client.command({ type: "EndValidation" }));
    client.on("ValidationStarted", (started) => this.#become(started, started.targets_px, [], null));
    client.on("TargetMeasured", ({ measures }) => this.#measures.push(...measures));
    client.on("Validated", (result) =>
      this.#become(null, this.#started ? this.#targetsPx : [], result.targets, result),
    );
    client.on("Welcome", ({ restarted }) => restarted && this.#become(null, [], [], null));
    let session = null;
    client.on("Health", (health) => {
      if (session !== null && health.session !== session) this.#become(null, [], [], null);
      session = health.session;
    });
  }

  show(sizePx) {
    const { connected, health } = this.#client;
    $("#validate").disabled =
      !connected || health.state !== "connected" || health.trial !== null || this.#started !== null;
    $("#stop-validation").disabled = !connected || this.#started === null;
    const passed = this.#result?.passed;
    const verdict =
      this.#result &&
      html("span", { class: `status ${passed ? "complete" : "poor_data"}` }, passed ? "Passed" : "Failed");
    setChildren($("#validation-verdict"), verdict ?? []);
    setText($("#validation-state"), this.#words());
    setChildren($("#vectors"), sizePx ? this.#picture(sizePx) : []);
    setChildren($("#validation-table"), this.#result ? eyeTable(this.#result.eyes) : []);
  }

  #become(started, targetsPx, measures, result) {
    [this.#started, this.#targetsPx, this.#measures, this.#result] = [started, targetsPx, measures, result];
  }

  #words() {
    if (this.#started) {
      const done = new Set(this.#measures.map(({ target }) => target)).size;
      return done
        ? `${done} of ${this.#targetsPx.length} targets are measured.`
        : "Started. The targets show once the participant's page is in full screen.";
    }
    if (this.#client.health?.trial) return "A validation can start once the trial has ended.";
    if (!this.#result) return "Open the participant's page on their screen, make it full screen, and then start.";
    const { problem, accuracy_deg: meanDeg, worst_accuracy_deg: worstDeg, correction, corrected } = this.#result;
    const left = corrected ? `, which leaves ${fixed(this.#result.corrected_accuracy_deg, 2, "°")}` : "";
    const measured = problem ?? `the mean error is ${fixed(meanDeg, 2, "°")}, and the worst ${fixed(worstDeg, 2, "°")}`;
    return [measured, correction && correction + left].filter(Boolean).map(sentence).join(" ");
  }

  /** Each line runs from a target to where gaze rested, at its true size. */
  #picture([widthPx, heightPx]) {
    const unit = widthPx / 100;
    const targetsPx = this.#targetsPx.length ? this.#targetsPx : this.#measures.map((each) => [each.x_px, each.y_px]);
    const vector = ({ eye, x_px: x, y_px: y, error_x_px: dx, error_y_px: dy }) =>
      dx !== null &&
      svg(
        "g",
        { class: `vector ${eye}`, "--colour": EYES[eye][1] },
        svg("line", { x1: x, y1: y, x2: x + dx, y2: y + dy }),
        svg("circle", { cx: x + dx, cy: y + dy, r: 0.45 * unit }),
      );
    const label = ({ eye, x_px: x, y_px: y, accuracy_deg: deg }) =>
      eye === "combined" &&
      svg("text", { x, y: y + 4.2 * unit, "font-size": 2.6 * unit }, deg === null ? "no gaze" : fixed(deg, 1, "°"));
    return svg(
      "svg",
      { viewBox: `0 0 ${widthPx} ${heightPx}`, role: "img", "aria-label": "The targets, and the error at each" },
      targetsPx.map(([cx, cy]) => svg("circle", { class: "target", cx, cy, r: unit })),
      this.#measures.toReversed().map(vector),
      this.#measures.map(label),
    );
  }
}

function eyeTable(eyes) {
  const row = ([eye, measures]) =>
    html(
      "tr",
      { "--colour": EYES[eye][1] },
      html("th", { scope: "row" }, html("i", { class: "swatch" }), EYES[eye][0]),
      [measures.accuracy_deg, measures.worst_accuracy_deg, measures.rms_deg].map((deg) => cell(fixed(deg, 2, "°"))),
      cell(percent(measures.loss)),
    );
  return table(1, ["Eye", "Mean error", "Worst", "RMS noise", "Loss"], Object.entries(eyes).map(row));
}
