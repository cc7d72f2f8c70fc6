// Waiting for the service or for gaze, with a message on the screen in place of a blank page.

const notice = document.querySelector("#notice");
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Resolves as `promise` does. If that takes more than a second, `message()` covers the page meanwhile. */
export async function withNotice(promise, message) {
  const timer = setInterval(() => Object.assign(notice, { textContent: message(), hidden: false }), 1000);
  try {
    return await promise;
  } finally {
    clearInterval(timer);
    notice.hidden = true;
  }
}

/** Resolves with the first truthy value of `attempt()`, however often that fails first. */
export async function until(attempt) {
  for (;;) {
    const value = await Promise.resolve().then(attempt).catch(console.warn);
    if (value) return value;
    await pause(250);
  }
}
