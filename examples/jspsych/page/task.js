// A matrix task that shows a hint when the solver falls into the weak strategy.

import { until, withNotice } from "./waiting.js";

const TRIALS = [1, 2];

const query = new URLSearchParams(location.search);
const server = `127.0.0.1:${Number(query.get("port") ?? 5591)}`;
const participant = query.get("participant") ?? "anonymous";

// Connecting

const NO_SERVICE = "The eye-tracking service doesn't answer. Please call the experimenter. The task goes on by itself.";
const NO_GAZE = "The tracker can't see your eyes. Please look at the screen, or call the experimenter.";
const HOW_TO_START = `Start streamgaze run --dashboard, and list ${location.origin} in the study's origins.`;

async function connect() {
  // The picture is fetched once, so that no trial depends on the service to show it.
  const response = await until(() => fetch(`http://${server}/picture?stimulus=matrix`));
  if (response.status !== 200) throw new Error("The study has no picture of the stimulus matrix.");
  const picture = URL.createObjectURL(await response.blob());
  const { Client } = await import(`http://${server}/streamgaze.js`);
  const gaze = new Client(`ws://${server}/ws`);
  await until(() => gaze.connected);
  await gaze.setParticipant(participant);
  return { gaze, picture };
}

const { gaze, picture } = await withNotice(connect(), () => HOW_TO_START).catch((error) => {
  document.body.textContent = `${error.message} Put that right, and reload this page.`;
  throw error;
});

// Keeping the answers. They go into the recording, and stay in this tab so that a reload loses none.

const storageKey = `matrices ${participant}`;
const answers = JSON.parse(sessionStorage.getItem(storageKey) ?? "[]");
const keepAnswers = () => sessionStorage.setItem(storageKey, JSON.stringify(answers));

/** For an answer whose trial the service could not end, as when the experimenter had ended it already. */
async function sendAsNote(answer, problem) {
  const note = gaze.note(`answer ${JSON.stringify(answer)}`);
  await withNotice(note, () => NO_SERVICE).catch(console.warn);
  Object.assign(answer, { status: "unknown", problem });
  keepAnswers();
}

async function finishTrial(trial, variables) {
  const answer = { trial, ...variables, status: null, fixations: null, strategy: null };
  answers.push(answer);
  keepAnswers();
  try {
    const result = await withNotice(gaze.endTrial({ variables }), () => (gaze.connected ? NO_GAZE : NO_SERVICE));
    answer.status = result.status;
    // Any other trial was measured only in part, and its numbers would pass for the whole.
    if (result.status === "complete") {
      Object.assign(answer, { fixations: result.scan.fixations, strategy: result.scores.strategy.label });
    }
    keepAnswers();
  } catch (error) {
    await sendAsNote(answer, error.message);
  }
  return answer;
}

for (const answer of answers.filter(({ status }) => !status)) await sendAsNote(answer, "The page was reloaded.");

// The task

const jsPsych = initJsPsych({
  display_element: "task",
  on_finish() {
    gaze.close();
    jsPsych.data.displayData();
    const lost = answers.filter(({ status }) => status !== "complete");
    const listed = lost.map(({ trial, status }) => `trial ${trial} (${status})`).join(", ");
    if (listed) jsPsych.getDisplayElement().prepend(`The gaze data of these trials doesn't count: ${listed}.`);
  },
});

let hinted = false;
gaze.on("Trigger", ({ name }) => {
  const hint = document.querySelector("#hint");
  if (name !== "hint" || !hint) return;
  hint.hidden = false;
  hinted = true;
  requestAnimationFrame(() => gaze.confirm("hint"));
});

/** A step that ends once the service is there and has gaze. */
class WaitForGaze {
  static info = { name: "wait-for-gaze", version: "1", parameters: {}, data: {} };

  async trial() {
    const ready = until(() => gaze.connected && gaze.position);
    await withNotice(ready, () => (gaze.connected ? NO_GAZE : NO_SERVICE));
  }
}

const matrix = (trial) => ({
  type: jsPsychHtmlKeyboardResponse,
  stimulus: `
    <img id="matrix" src="${picture}" alt="A matrix with eight options">
    <p id="hint" hidden>Work out the missing piece from the rows before you look at the options.</p>`,
  choices: [..."12345678"],
  async on_load() {
    hinted = false;
    await document.querySelector("#matrix").decode();
    requestAnimationFrame(() => gaze.startTrial(trial, "matrix")); // with the frame that first shows it
  },
  async on_finish(data) {
    Object.assign(data, await finishTrial(trial, { response: data.response, rt: data.rt, hinted }));
  },
});

for (const answer of answers) jsPsych.data.get().push(answer); // those from before a reload
const unanswered = TRIALS.filter((trial) => !answers.some((answer) => answer.trial === trial));
jsPsych.run([
  { type: jsPsychFullscreen, message: "<p>Which piece completes the matrix? Answer with the keys 1 to 8.</p>" },
  ...unanswered.flatMap((trial) => [{ type: WaitForGaze, record_data: false }, matrix(trial)]),
]);
