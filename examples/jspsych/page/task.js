// A matrix task that shows a hint when the solver falls into the weak strategy.

const query = new URLSearchParams(location.search);
const server = `127.0.0.1:${Number(query.get("port") ?? 5591)}`;

async function connect() {
  const { Client } = await import(`http://${server}/streamgaze.js`);
  return Client.connect(`ws://${server}/ws`);
}

const gaze = await connect().catch((error) => {
  document.body.textContent = `Start streamgaze run --dashboard, and list ${location.origin} in the study's origins.`;
  throw error;
});
await gaze.setParticipant(query.get("participant") ?? "anonymous");

const jsPsych = initJsPsych({
  on_finish() {
    gaze.close();
    jsPsych.data.displayData();
  },
});

let hinted = false;
gaze.on("Trigger", ({ name }) => {
  if (name !== "hint") return;
  document.querySelector("#hint").hidden = false;
  hinted = true;
  gaze.note("hint shown");
});

const matrix = (trial) => ({
  type: jsPsychHtmlKeyboardResponse,
  stimulus: `
    <img id="matrix" crossorigin src="http://${server}/picture?stimulus=matrix" alt="A matrix with eight options">
    <p id="hint" hidden>Work out the missing piece from the rows before you look at the options.</p>`,
  choices: [..."12345678"],
  async on_load() {
    hinted = false;
    await document.querySelector("#matrix").decode();
    requestAnimationFrame(() => gaze.startTrial(trial, "matrix")); // with the frame that first shows it
  },
  async on_finish(data) {
    const result = await gaze.endTrial();
    Object.assign(data, { hinted, fixations: result.scan.fixations, strategy: result.scores.strategy.label });
  },
});

jsPsych.run([
  { type: jsPsychFullscreen, message: "<p>Which piece completes the matrix? Answer with the keys 1 to 8.</p>" },
  matrix(1),
  matrix(2),
]);
