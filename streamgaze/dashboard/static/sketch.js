// Drawing, moving and resizing AOIs on the stimulus, with pointer and keys.

import { $, svg } from "./dom.js";
import { boxOf, drawAois, outline, Screen } from "./shapes.js";

const HANDLE = 5; // in the page's pixels, as is the next
const LEAST_DRAG = 4;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export function between([x1, y1], [x2, y2]) {
  const side = (a, b) => Math.max(Math.abs(a - b), 1);
  return { x_px: Math.min(x1, x2), y_px: Math.min(y1, y2), width_px: side(x1, x2), height_px: side(y1, y2) };
}

const isTyped = ({ key, ctrlKey, metaKey }) => key === "F2" || (/^\S$/u.test(key) && !ctrlKey && !metaKey);

function moved(aoi, dx, dy) {
  if (aoi.shape === "polygon") return { points_px: aoi.points_px.map(([x, y]) => [x + dx, y + dy]) };
  return { x_px: aoi.x_px + dx, y_px: aoi.y_px + dy };
}

function cornersOf(aoi) {
  const { x, y, width, height } = boxOf(aoi);
  return aoi.shape === "polygon"
    ? aoi.points_px
    : [
        [x, y],
        [x + width, y],
        [x + width, y + height],
        [x, y + height],
      ];
}

function withCorner(aoi, index, point) {
  if (aoi.shape === "polygon") return { points_px: aoi.points_px.map((old, i) => (i === index ? point : old)) };
  return between(cornersOf(aoi)[(index + 2) % 4], point);
}

/** `editor` owns the AOIs: it has `selected` and `tool`, and takes `select`, `add`, `change`, `rename` and `remove`. */
export class Sketch {
  #editor;
  #screen;
  #layer = svg("svg");
  #aois = [];
  #locked = [];
  #corners = []; // of the polygon being drawn
  #drag = null;
  #draft = null; // what the drag would make
  /** Whether the selected AOI has just been drawn. It has no handles then, since the next often starts at its corner. */
  isFresh = false;

  constructor(editor) {
    const canvas = $("#canvas");
    this.#editor = editor;
    this.#screen = new Screen(canvas, this.#layer);
    canvas.onpointerdown = (event) => event.button === 0 && this.#press(event);
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = (event) => this.#release(event);
    canvas.onpointercancel = () => this.cancel();
    canvas.onkeydown = (event) => void this.#key(event);
  }

  show(sizePx, stimulus, aois, locked) {
    this.#screen.show(sizePx, stimulus);
    [this.#aois, this.#locked] = [aois, locked];
    this.#draw();
  }

  loadPicture(stimulus) {
    this.#screen.load(stimulus);
  }

  cancel() {
    [this.#corners, this.#drag, this.#draft] = [[], null, null];
    this.#draw();
  }

  #draw() {
    const { selected } = this.#editor;
    const edited = this.#drag?.change && this.#draft ? { ...selected, ...this.#draft } : selected;
    const groups = drawAois([...this.#aois.map((aoi) => (aoi === selected ? edited : aoi)), ...this.#locked]);
    groups.forEach((group, index) => {
      group.dataset.index = index;
      group.setAttribute(
        "class",
        index >= this.#aois.length ? "locked" : this.#aois[index] === selected ? "current" : "",
      );
    });
    const handle = ([cx, cy], corner) =>
      svg("circle", { class: "handle", cx, cy, r: HANDLE * this.#screen.scale, "data-corner": corner });
    const isNew = this.#draft && !this.#drag?.change;
    this.#layer.replaceChildren(
      ...groups,
      ...(isNew ? [outline({ shape: this.#editor.tool, rows: 2, columns: 2, ...this.#draft }, "draft")] : []),
      ...(this.#corners.length ? this.#corners : edited && !this.isFresh ? cornersOf(edited) : []).map(handle),
    );
  }

  #pointOf(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.#layer.getScreenCTM().inverse());
    return [x, y].map((value, axis) => Math.round(Math.min(Math.max(value, 0), this.#screen.sizePx[axis])));
  }

  #isNear([x1, y1], [x2, y2], reach) {
    return Math.hypot(x1 - x2, y1 - y2) < reach * this.#screen.scale;
  }

  #isAtEdge(aoi, [x, y]) {
    const box = boxOf(aoi);
    const insidePx = Math.min(x - box.x, box.x + box.width - x, y - box.y, box.y + box.height - y);
    return insidePx < HANDLE * this.#screen.scale;
  }

  /** A drag that leaves nothing to see of an AOI was a slip. */
  #flattens(aoi, fields) {
    const isFlat = ({ width, height }) => Math.min(width, height) < LEAST_DRAG * this.#screen.scale;
    return isFlat(boxOf({ ...aoi, ...fields })) && !isFlat(boxOf(aoi));
  }

  /** Only the selected AOI moves, so that a new one can be drawn inside another. */
  #press(event) {
    const { selected } = this.#editor;
    const [from, { corner }] = [this.#pointOf(event), event.target.dataset];
    const hit = this.#aois[event.target.closest("g")?.dataset.index] ?? null;
    let change = null;
    if (!this.#corners.length && corner !== undefined) change = (to) => withCorner(selected, Number(corner), to);
    else if (!this.#corners.length && hit && hit === selected && !(this.isFresh && this.#isAtEdge(hit, from)))
      change = (to) => moved(selected, to[0] - from[0], to[1] - from[1]);
    this.#drag = { from, hit, change };
    event.currentTarget.setPointerCapture(event.pointerId);
  }

  #move(event) {
    const [drag, to] = [this.#drag, this.#pointOf(event)];
    if (this.#corners.length) this.#draft = { points_px: [...this.#corners, to] };
    else if (!drag || (!this.#draft && this.#isNear(drag.from, to, LEAST_DRAG))) return;
    else if (drag.change) this.#draft = drag.change(to);
    else if (this.#editor.tool !== "polygon") this.#draft = between(drag.from, to);
    this.#draw();
  }

  #release(event) {
    const [drag, draft, editor] = [this.#drag, this.#draft, this.#editor];
    if (!drag) return;
    this.#drag = this.#draft = null;
    if (drag.change) {
      this.isFresh = false;
      if (draft && !this.#flattens(editor.selected, draft)) editor.change(draft);
    } else if (editor.tool === "polygon") this.#addCorner(this.#pointOf(event));
    else if (draft) editor.add(draft);
    else editor.select(drag.hit);
    this.#draw();
  }

  #addCorner(point) {
    const closes = [this.#corners[0], this.#corners.at(-1)].some((end) => end && this.#isNear(end, point, 2 * HANDLE));
    if (closes) this.#closePolygon();
    else this.#corners.push(point);
  }

  #closePolygon() {
    const corners = this.#corners;
    if (corners.length < 3) return;
    this.cancel();
    this.#editor.add({ points_px: corners });
  }

  #key(event) {
    const { selected } = this.#editor;
    const arrow = ARROWS[event.key]?.map((step) => step * (event.shiftKey ? 10 : 1));
    if (event.key === "Escape") this.cancel();
    else if (event.key === "Enter") this.#closePolygon();
    else if (selected && arrow) this.#editor.change(moved(selected, ...arrow));
    else if (selected && ["Delete", "Backspace"].includes(event.key)) this.#editor.remove();
    else return selected && isTyped(event) && this.#editor.rename();
    event.preventDefault();
  }
}
