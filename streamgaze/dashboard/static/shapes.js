// AOIs as SVG over a stimulus, for the monitor and the editor alike. Units are the screen's pixels.

import { colour, html, svg, url } from "./dom.js";
import { fetched } from "./server.js";

const MAX_LABELS = 60;
const SERIES = [2, 6, 5, 4, 7, 0, 1, 3]; // those of labels and triggers come last

/** The protocol leaves out the fields that have their default. */
export function withDefaults(aoi) {
  const unset = { stimulus: null, role: null, group: null, time_s: null };
  return { shape: "rectangle", x_px: 0, y_px: 0, rows: 1, columns: 1, visible: true, ...unset, ...aoi };
}

/** Each name's colour: that of its group if it has one. */
export function aoiColours(aois) {
  const kinds = new Map();
  const kindOf = ({ group, name }) => kinds.get(group ?? name) ?? kinds.set(group ?? name, kinds.size).size - 1;
  return new Map(aois.map((aoi) => [aoi.name, colour(SERIES[kindOf(aoi) % SERIES.length])]));
}

export function boxOf(aoi) {
  if (aoi.shape !== "polygon") return { x: aoi.x_px, y: aoi.y_px, width: aoi.width_px, height: aoi.height_px };
  const [xs, ys] = [0, 1].map((axis) => aoi.points_px.map((point) => point[axis]));
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return { x, y, width: Math.max(...xs) - x, height: Math.max(...ys) - y };
}

export function outline(aoi, className = "outline") {
  const { x, y, width, height } = boxOf(aoi);
  if (aoi.shape === "polygon") return svg("polygon", { class: className, points: aoi.points_px.join(" ") });
  if (aoi.shape === "ellipse") {
    return svg("ellipse", { class: className, cx: x + width / 2, cy: y + height / 2, rx: width / 2, ry: height / 2 });
  }
  let d = `M${x} ${y}h${width}v${height}h${-width}z`;
  if (aoi.shape === "grid") {
    for (let row = 1; row < aoi.rows; row++) d += `M${x} ${y + (row * height) / aoi.rows}h${width}`;
    for (let column = 1; column < aoi.columns; column++) d += `M${x + (column * width) / aoi.columns} ${y}v${height}`;
  }
  return svg("path", { class: className, d });
}

/** A group for each AOI, in their order. */
export function drawAois(aois) {
  const colours = aoiColours(aois);
  return aois.map((aoi) => {
    const { x, y } = boxOf(aoi);
    const label = aois.length <= MAX_LABELS && svg("text", { x, y, dx: "0.4em", dy: "1.15em" }, aoi.name);
    return svg("g", { "--colour": colours.get(aoi.name) }, outline(aoi), label);
  });
}

/** The participant's screen: a stimulus's picture, under layers that share its pixels. */
export class Screen {
  sizePx = [1920, 1080];
  #element;
  #picture = html("img", { alt: "", draggable: "false", hidden: true });
  #problem = html("p", { class: "notice caution", role: "alert" });
  #stimulus;
  #loads = 0;

  constructor(element, ...layers) {
    this.#element = element;
    element.append(this.#picture, ...layers);
    element.before(this.#problem);
    this.#picture.onload = this.#picture.onerror = ({ type }) => (this.#picture.hidden = type === "error");
    new ResizeObserver(() => this.#scale()).observe(element);
  }

  /** How many of the screen's pixels one of the page's covers. */
  get scale() {
    return Number(this.#element.style.getPropertyValue("--px")) || 1;
  }

  show(sizePx, stimulus) {
    if (stimulus !== this.#stimulus) this.load(stimulus);
    if (this.#element.style.getPropertyValue("--aspect") && String(sizePx) === String(this.sizePx)) return;
    this.sizePx = sizePx;
    this.#element.style.setProperty("--aspect", sizePx[0] / sizePx[1]);
    sizePx.forEach((sidePx, axis) => this.#element.style.setProperty(`--screen-${"xy"[axis]}`, sidePx));
    for (const layer of this.#element.querySelectorAll("svg")) layer.setAttribute("viewBox", `0 0 ${sizePx.join(" ")}`);
    this.#scale();
  }

  /** The server places the picture, as it does for reports and for AOIs that were drawn on it elsewhere. */
  async load(stimulus) {
    const load = ++this.#loads;
    this.#stimulus = stimulus;
    this.#picture.hidden = true;
    const { box, problem } = await fetched("placement", { stimulus }).catch((error) => ({ problem: error.message }));
    if (load !== this.#loads) return;
    this.#problem.textContent = problem ?? "";
    if (!box) return this.#picture.removeAttribute("src");
    ["left", "top", "width", "height"].forEach((side, index) =>
      this.#picture.style.setProperty(`--${side}`, box[index]),
    );
    // An SVG would otherwise keep its shape even where the study stretches it.
    this.#picture.src = `${url("picture", { stimulus })}#svgView(preserveAspectRatio(none))`;
  }

  #scale() {
    if (this.#element.clientWidth) this.#element.style.setProperty("--px", this.sizePx[0] / this.#element.clientWidth);
  }
}
