// The controls of a review.

import { $, html, minutes, setText, toast } from "./dom.js";

const SPEEDS = [0.25, 0.5, 1, 2, 4, 8, 16, 64];
const SEEK_STEP_S = 2;
const INTO_CHAPTER_S = 0.2; // a trial starts once the samples have reached its marker
const MAX_CHAPTER_MARKS = 100;
const showError = (error) => toast(error.message);

/** Returns the function that gives the state of play. */
export function connectPlayback(client, { duration_s: durationS, chapters }) {
  const slider = Object.assign($("#position"), { max: durationS, value: 0 });
  const play = (change) => client.request({ type: "Play", ...change }).catch(showError);
  let state = { playing: true, speed: 1, position_s: 0 };
  let wantedS = null;

  // While one seek runs, only the latest wish is kept.
  async function seek(positionS) {
    const isBusy = wantedS !== null;
    slider.value = wantedS = Math.min(Math.max(positionS, 0), durationS);
    if (isBusy) return;
    for (let askedS = null; askedS !== wantedS;) await play({ position_s: (askedS = wantedS) });
    wantedS = null;
  }

  slider.oninput = () => seek(slider.valueAsNumber);
  slider.onkeydown = (event) => {
    const steps = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
    if (steps) seek(slider.valueAsNumber + steps * SEEK_STEP_S);
    if (event.key === " ") $("#play").click();
    if (steps || event.key === " ") event.preventDefault();
  };
  $("#play").onclick = () =>
    play(state.position_s < durationS ? { playing: !state.playing } : { playing: true, position_s: 0 });
  $("#speed").append(...SPEEDS.map((speed) => new Option(`${speed}×`, speed, speed === 1, speed === 1)));
  $("#speed").onchange = ({ target }) => play({ speed: Number(target.value) });

  const isOfMany = new Set(chapters.map((chapter) => chapter.participant)).size > 1;
  const named = ({ participant, trial }) => (isOfMany ? `${participant}, trial ${trial}` : `Trial ${trial}`);
  for (const chapter of chapters) $("#chapter").append(new Option(named(chapter)));
  $("#chapter").hidden = !chapters.length;
  $("#chapter").onchange = ({ target }) => seek(chapters[target.selectedIndex].position_s + INTO_CHAPTER_S);
  if (chapters.length <= MAX_CHAPTER_MARKS) {
    slider.after(...chapters.map((chapter) => html("i", { "--at": chapter.position_s / durationS })));
  }

  client.on("Playback", (playback) => {
    state = playback;
    setText($("#play"), state.playing ? "Pause" : state.position_s < durationS ? "Play" : "Replay");
    setText($("#played"), `${minutes(state.position_s)} / ${minutes(durationS)}`);
    slider.setAttribute("aria-valuetext", minutes(state.position_s));
    if (wantedS === null) slider.value = state.position_s;
    if (document.activeElement === $("#chapter")) return;
    $("#chapter").selectedIndex = Math.max(
      chapters.findLastIndex((chapter) => chapter.position_s <= state.position_s),
      0,
    );
  });
  return () => state;
}
