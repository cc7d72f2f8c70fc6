// The controls of a review.

import { $, html, minutes, setText, toast } from "./dom.js";

const SPEEDS = [0.25, 0.5, 1, 2, 4, 8, 16, 64];
const SEEK_STEP_S = 2;
const ROUNDING_S = 0.001; // the slider's end is not quite its `max`
const MAX_CHAPTER_MARKS = 100;
const showError = (error) => toast(error.message);

/** Returns the function that gives the state of play. */
export function connectPlayback(client, { name, duration_s: durationS, chapters }) {
  const slider = Object.assign($("#position"), { max: durationS, value: 0 });
  const play = (change) => client.request({ type: "Play", ...change }).catch(showError);
  let state = { playing: true, speed: 1, position_s: 0 };
  let wantedS = null;

  // While one seek runs, only the latest wish is kept.
  async function seek(positionS) {
    const isBusy = wantedS !== null;
    slider.value = wantedS = positionS > durationS - ROUNDING_S ? durationS : Math.max(positionS, 0);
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

  connectChapters(chapters, seek);
  const toEnd = html("button", { id: "trial-end" }, "End of trial");
  if (chapters.length) $("#chapter").after(toEnd);
  toEnd.onclick = () => {
    const chapter = chapters.find(({ end_s: endS }) => endS > state.position_s) ?? chapters.at(-1);
    play({ playing: false });
    seek(chapter.end_s);
  };
  if (chapters.length <= MAX_CHAPTER_MARKS) {
    slider.after(...chapters.map((chapter) => html("i", { "--at": chapter.position_s / durationS })));
  }

  // A reload goes on where this tab was.
  const place = `review of ${name}, ${durationS} s`;
  const earlier = JSON.parse(sessionStorage.getItem(place));
  if (earlier) {
    $("#speed").value = earlier.speed;
    play({ playing: earlier.playing, speed: earlier.speed });
    seek(earlier.position_s);
  }

  client.on("Playback", (playback) => {
    state = playback;
    setText($("#play"), state.playing ? "Pause" : state.position_s < durationS ? "Play" : "Replay");
    setText($("#played"), `${minutes(state.position_s)} / ${minutes(durationS)}`);
    slider.setAttribute("aria-valuetext", minutes(state.position_s));
    if (wantedS !== null) return;
    slider.value = state.position_s;
    sessionStorage.setItem(place, JSON.stringify(state));
  });
  return () => state;
}

/** The menu returns to its prompt as it opens, since choosing what a menu already shows is no change. */
function connectChapters(chapters, seek) {
  const menu = $("#chapter");
  const isOfMany = new Set(chapters.map((chapter) => chapter.participant)).size > 1;
  const named = ({ participant, trial }) => (isOfMany ? `${participant}, trial ${trial}` : `Trial ${trial}`);
  menu.append(Object.assign(new Option("Go to trial…"), { hidden: true }));
  for (const chapter of chapters) menu.append(new Option(named(chapter)));
  menu.hidden = !chapters.length;
  const reset = () => void (menu.selectedIndex = 0);
  menu.onpointerdown = ({ target }) => void (target === menu && reset());
  menu.onblur = reset;
  menu.onkeydown = ({ key, altKey }) => void ((altKey || key === " ") && reset());
  menu.onchange = () => menu.selectedIndex && seek(chapters[menu.selectedIndex - 1].position_s);
}
