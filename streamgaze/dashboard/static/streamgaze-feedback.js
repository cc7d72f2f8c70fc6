// The experts' places as highlights over a task's page, and an expert's scanpath as a worked example.

const TRAIL = 4; // fixations
const DOT_OF_HEIGHT = 0.02;

function svg(name, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return element;
}

function outline({ shape, points_px: points, x_px: x, y_px: y, width_px: width, height_px: height }) {
  if (shape === "polygon") return svg("polygon", { points: points.join(" ") });
  if (shape !== "ellipse") return svg("rect", { x, y, width, height });
  return svg("ellipse", { cx: x + width / 2, cy: y + height / 2, rx: width / 2, ry: height / 2 });
}

/** A layer over the page, which takes no clicks. `sizePx` is the study's screen, which the page must fill. */
export class ExpertFeedback {
  #layer;
  #outlines = svg("g", {});
  #trail = svg("polyline", { opacity: 0.5 });
  #dot;
  #playing = null;

  constructor(sizePx, { colour = "orange" } = {}) {
    const frame = { viewBox: `0 0 ${sizePx[0]} ${sizePx[1]}`, preserveAspectRatio: "none" };
    this.#layer = svg("svg", { ...frame, class: "streamgaze-feedback", fill: "none", stroke: colour, "stroke-width": 4 });
    this.#layer.style.cssText = "position: fixed; inset: 0; width: 100vw; height: 100vh; pointer-events: none; z-index: 999";
    this.#dot = svg("circle", { r: DOT_OF_HEIGHT * sizePx[1], fill: colour, opacity: 0.7 });
    this.#layer.append(this.#outlines);
  }

  /** Outline these places, and no others. */
  highlight(places) {
    this.#outlines.replaceChildren(...places.flatMap((place) => place.shapes.map(outline)));
    this.#show();
  }

  /** Move a dot along the scanpath. Resolves when it has ended or was stopped. A `speed` of 0.5 takes twice as long. */
  async play(scanpath, { speed = 1 } = {}) {
    if (!(speed > 0)) throw new Error(`speed is ${speed}. Give a number above 0.`);
    const [startMs, turn] = [performance.now(), (this.#playing = {})];
    this.#show();
    for (const [n, { onset_s: onsetS, duration_s: durationS, x_px: x, y_px: y }] of scanpath.entries()) {
      const recent = scanpath.slice(Math.max(n + 1 - TRAIL, 0), n + 1);
      this.#trail.setAttribute("points", recent.map((each) => [each.x_px, each.y_px]).join(" "));
      this.#dot.setAttribute("cx", x);
      this.#dot.setAttribute("cy", y);
      this.#layer.append(this.#trail, this.#dot);
      const untilS = (scanpath[n + 1]?.onset_s ?? onsetS + durationS) / speed;
      await new Promise((resolve) => setTimeout(resolve, startMs + 1000 * untilS - performance.now()));
      if (this.#playing !== turn) return;
    }
    this.#stop();
  }

  /** Remove the highlights, and stop the scanpath. */
  clear() {
    this.#stop();
    this.#outlines.replaceChildren();
    this.#layer.remove();
  }

  #stop() {
    this.#playing = null;
    this.#trail.remove();
    this.#dot.remove();
  }

  /** Only what lies within the full-screen element is shown. */
  #show() {
    (document.fullscreenElement ?? document.body).append(this.#layer);
  }
}
