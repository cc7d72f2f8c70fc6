// The AOI editor. It holds the whole table, and sends back untouched whatever it doesn't show.

import { $, counted, setText, toast } from "./dom.js";
import { connectNewStimulus } from "./new-stimulus.js";
import { fetched } from "./server.js";
import { withDefaults } from "./shapes.js";
import { between, Sketch } from "./sketch.js";

const MAX_UNDO = 200;
const BOX = ["x_px", "y_px", "width_px", "height_px"];
const FIELDS = { rectangle: BOX, ellipse: BOX, grid: [...BOX, "rows", "columns"], polygon: ["points_px"] };

function parseCorners(text) {
  const corners = text
    .split(";")
    .filter((pair) => pair.trim())
    .map((pair) => pair.trim().split(/\s+/).map(Number));
  return corners.length > 2 && corners.every((pair) => pair.length === 2 && pair.every(Number.isFinite))
    ? corners
    : null;
}

export class Editor {
  selected = null;
  #client;
  #onSaved;
  #sketch = new Sketch(this);
  #file = null; // as the server last gave it
  #aois = [];
  #earlier = [];
  #isBusy = false;

  constructor(client, onSaved) {
    [this.#client, this.#onSaved] = [client, onSaved];
    $("#edit-stimulus").onchange = () => this.select(null);
    $("#aoi-list").onchange = ({ target }) => this.select(this.#shown()[target.selectedIndex]);
    $("#aoi-form").onchange = ({ target }) => this.#takeField(target);
    $("#tools").onchange = () => (this.#sketch.cancel(), this.#show());
    $("#add").onclick = () => this.#addInTheMiddle();
    $("#delete").onclick = () => this.remove();
    $("#undo").onclick = () => this.#undo();
    $("#discard").onclick = () => confirm("Discard your edits?") && this.#fetch();
    $("#end-for-save").onclick = () =>
      confirm(`End trial ${client.health.trial}?`) && client.endTrial().catch((error) => toast(error.message));
    $("#save").onclick = () => this.#save();
    $("#aoi-form").onkeyup = ({ key, target }) => key === "Enter" && target.validity.valid && $("#canvas").focus();
    $("#aoi-list").onkeydown = ({ key }) => void (key === "Delete" && this.selected && this.remove());
    addEventListener("keydown", (event) => {
      const isOurs = !$("#editor").hidden && !event.target.matches("input:not([type=radio], [type=checkbox])");
      if (!isOurs || !(event.ctrlKey || event.metaKey) || event.key !== "z") return;
      event.preventDefault(); // or the browser would undo the last typing too
      this.#undo();
    });
    connectNewStimulus((name, knownAs) => this.#takeStimulus(name, knownAs));
    window.onbeforeunload = (event) => void (this.#isEdited && event.preventDefault());
  }

  get tool() {
    return $("#tools :checked").value;
  }

  get #isEdited() {
    return this.#earlier.length > 0;
  }

  /** What the AOIs call the chosen stimulus; null for all of them. */
  get #stimulus() {
    const chosen = $("#edit-stimulus").value;
    return chosen ? this.#file.stimuli[chosen] : null;
  }

  open() {
    if (!this.#isEdited) this.#fetch();
  }

  select(aoi) {
    [this.selected, this.#sketch.isFresh] = [aoi, false];
    this.#show();
  }

  add(geometry) {
    const names = new Set([...this.#aois, ...this.#file.others].map((aoi) => aoi.name));
    let number = 1;
    while (names.has(`aoi_${number}`)) number++;
    const cells = this.tool === "grid" ? { rows: 2, columns: 2 } : {};
    const aoi = withDefaults({
      name: `aoi_${number}`,
      shape: this.tool,
      stimulus: this.#stimulus,
      ...cells,
      ...geometry,
    });
    this.#sketch.isFresh = true;
    this.#edit([...this.#aois, aoi], aoi);
    $("#canvas").focus({ preventScroll: true });
  }

  /** What is typed next replaces the name. */
  rename() {
    const { name } = $("#aoi-form").elements;
    name.focus();
    name.select();
  }

  change(fields) {
    const changed = { ...this.selected, ...fields };
    this.#edit(
      this.#aois.map((aoi) => (aoi === this.selected ? changed : aoi)),
      changed,
    );
  }

  remove() {
    this.#edit(
      this.#aois.filter((aoi) => aoi !== this.selected),
      null,
    );
  }

  showState() {
    const isInTrial = this.#client.connected && this.#client.health.trial !== null;
    $("#save").disabled = !this.#isEdited || isInTrial || this.#isBusy;
    $("#new-stimulus").disabled = !this.#file;
    $("#end-for-save").hidden = !isInTrial;
    $("#undo").disabled = $("#discard").disabled = !this.#isEdited || this.#isBusy;
    $("#editor .panels").inert = this.#isBusy;
    const state = this.#isEdited ? `Unsaved edits of ${this.#file.file}` : (this.#file?.file ?? "");
    setText($("#edit-state"), isInTrial ? "A trial is running. You can save once it has ended." : state);
  }

  #edit(aois, selected) {
    this.#earlier = [...this.#earlier.slice(-MAX_UNDO), [this.#aois, this.selected]];
    [this.#aois, this.selected] = [aois, selected];
    this.#show();
  }

  #undo() {
    if (!this.#isEdited) return;
    [this.#aois, this.selected] = this.#earlier.pop();
    if (!this.#isEdited && this.#aois !== this.#file.aois) this.#earlier.push([this.#file.aois, null]);
    this.#show();
  }

  #addInTheMiddle() {
    const at = (across, down) => [across, down].map((share, axis) => Math.round(share * this.#file.size_px[axis]));
    const triangle = { points_px: [at(0.5, 0.4), at(0.6, 0.6), at(0.4, 0.6)] };
    this.add(this.tool === "polygon" ? triangle : between(at(0.4, 0.4), at(0.6, 0.6)));
  }

  #takeField(input) {
    const text = input.value.trim();
    const corners = input.name === "points_px" ? parseCorners(text) : undefined;
    const isBlank = input.required && !text;
    input.setCustomValidity(
      corners === null
        ? "Give three or more corners, like 10 20; 90 20; 50 80."
        : isBlank
          ? "This can't be empty."
          : "",
    );
    if (!input.reportValidity()) return;
    const fields =
      input.name === "shared"
        ? { stimulus: input.checked ? null : this.#stimulus }
        : { [input.name]: corners ?? (input.type === "number" ? input.valueAsNumber : text || null) };
    if (["name", "shared"].includes(input.name) && !this.#mayBecome({ ...this.selected, ...fields })) this.#show();
    else this.change(fields);
  }

  /** Shapes of one name are one AOI, and a stimulus's own hides the one of that name which all stimuli have. */
  #mayBecome({ name, stimulus }) {
    const meets = (aoi) => aoi.stimulus === stimulus || aoi.stimulus === null || stimulus === null;
    const other = [...this.#aois, ...this.#file.others].find(
      (aoi) => aoi !== this.selected && aoi.name === name && meets(aoi),
    );
    if (!other) return true;
    const result =
      other.stimulus === stimulus
        ? "The two shapes would be measured as one AOI."
        : `On ${other.stimulus ?? stimulus}, only its own would be measured.`;
    return confirm(`There is an AOI named ${name} already. ${result} Go on?`);
  }

  #takeStimulus(name, knownAs) {
    this.#file.stimuli[name] = knownAs;
    this.#listStimuli(name);
    this.select(null);
    this.#sketch.loadPicture(name);
    this.#onSaved();
  }

  #listStimuli(chosen) {
    const option = (name, value = name) => new Option(name, value, false, value === chosen);
    const names = Object.keys(this.#file.stimuli).filter((name) => name !== "*");
    $("#edit-stimulus").replaceChildren(...names.map((name) => option(name)), option("every stimulus", ""));
  }

  async #save() {
    const body = JSON.stringify({ version: this.#file.version, aois: this.#aois });
    if (await this.#fetch({ method: "PUT", body })) {
      toast(this.#file.message);
      this.#onSaved();
    }
  }

  /** On any failure the edits stay. */
  async #fetch(request) {
    this.#isBusy = true;
    this.showState();
    const file = await fetched("aois", {}, request).catch((error) => setText($("#edit-error"), error.message));
    $("#edit-error").hidden = Boolean(file);
    if (file) {
      const chosen = this.#file && $("#edit-stimulus").value;
      this.#file = { ...file, aois: file.aois.map(withDefaults), others: file.others.map(withDefaults) };
      [this.#aois, this.#earlier, this.selected] = [this.#file.aois, [], null];
      this.#listStimuli(chosen);
    }
    this.#isBusy = false;
    this.#show();
    return Boolean(file);
  }

  #isHere(aoi) {
    return aoi.stimulus === null || aoi.stimulus === this.#stimulus;
  }

  #shown(aois = this.#aois) {
    return aois.filter((aoi) => this.#isHere(aoi) && aoi.time_s === null && aoi.visible);
  }

  #show() {
    $("#editor .panels").hidden = !this.#file;
    if (!this.#file) return;
    const [shown, locked] = [this.#shown(), this.#shown(this.#file.others)];
    if (!shown.includes(this.selected)) this.selected = null;
    this.#sketch.show(this.#file.size_px, $("#edit-stimulus").value || null, shown, locked);
    $("#aoi-list").replaceChildren(...shown.map((aoi) => new Option(aoi.name)));
    $("#aoi-list").selectedIndex = shown.indexOf(this.selected);
    $("#delete").disabled = !this.selected;
    const unshown = this.#aois.filter((aoi) => this.#isHere(aoi)).length - shown.length;
    const notes = [
      locked.length && "Dashed AOIs come from other files, and are edited there.",
      unshown && `Not shown, and kept: ${counted(unshown, "row")} of moving or hidden AOIs.`,
    ];
    setText($("#edit-others"), notes.filter(Boolean).join(" "));
    const help =
      this.tool === "polygon" ? "Click each corner, then the first again." : "Drag to draw. Click an AOI to select it.";
    setText($("#edit-help"), `${help} Then drag it, or type its name.`);
    this.#showFields();
    this.showState();
  }

  #showFields() {
    const aoi = this.selected;
    const wanted = ["name", "role", "group", "shared", ...FIELDS[aoi?.shape ?? "rectangle"]];
    for (const input of $("#aoi-form").elements) {
      input.parentElement.hidden = !wanted.includes(input.name);
      input.disabled = !aoi || (input.name === "shared" && this.#stimulus === null);
      input.setCustomValidity("");
      if (input.name === "shared") input.checked = aoi?.stimulus === null;
      else if (input.name === "points_px")
        input.value = aoi?.points_px?.map((point) => point.join(" ")).join("; ") ?? "";
      else input.value = aoi?.[input.name] ?? "";
    }
  }
}
