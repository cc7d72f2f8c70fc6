// The samples that the web client has received and the task hasn't taken.

const MAX_UNREAD = 240_000; // two minutes at 2000 Hz

/** The protocol sends each as a bare array. */
function named(row) {
  const [time_s, x_px, y_px, left_x_px, left_y_px, right_x_px, right_y_px] = row;
  const [pupil, left_pupil, right_pupil, distance_mm] = row.slice(7);
  const gaze = { time_s, x_px, y_px, left_x_px, left_y_px, right_x_px, right_y_px };
  return { ...gaze, pupil, left_pupil, right_pupil, distance_mm };
}

export class UnreadSamples {
  missed = 0;

  #rows = [];
  #next = null;
  #onMissed;

  /** `onMissed` gets the words for each gap. */
  constructor(onMissed) {
    this.#onMissed = onMissed;
  }

  add({ first, samples }) {
    if (this.#next !== null && first !== this.#next) this.#miss(first - this.#next);
    this.#next = first + samples.length;
    for (const row of samples) this.#rows.push(row);
    if (this.#rows.length > MAX_UNREAD) this.#miss(this.#rows.splice(0, MAX_UNREAD / 2).length);
  }

  take() {
    return this.#rows.splice(0).map(named);
  }

  /** Another run of the service numbers them afresh. */
  restart() {
    this.#next = null;
  }

  #miss(count) {
    this.missed += count;
    this.#onMissed(`${count} samples were missed. Take them more often; the recording has them all.`);
  }
}
