// A validation's targets, shown on a page that fills the participant's screen.

const SHRINKS_FROM = 3; // a target draws the eyes by shrinking from this many times its size

/** A page can't know where its window is, so only in full screen are its positions the tracker's. */
export function requireFullScreen(purpose) {
  if (!document.fullscreenElement && !matchMedia("(display-mode: fullscreen)").matches) {
    throw new Error(`A page can't know where its window is on the screen. Go full screen before ${purpose}.`);
  }
}

/**
 * Show the targets of `started`, a `ValidationStarted` that any client may have caused, and resolve with the `Validated`.
 * Escape, leaving full screen or hiding the page stops it. The `background` should be as bright as the task's own.
 */
export async function showTargets(client, started, { background = "#808080", sizePx = 20 } = {}) {
  const cover = document.createElement("div");
  let isOver = false;
  let interrupt;
  const interrupted = new Promise((resolve) => (interrupt = () => resolve((isOver = true))));
  const stopListening = client.on("Validated", (result) => result.start_s === started.time_s && interrupt());
  const listeners = new AbortController();
  try {
    requireFullScreen("showing targets");
    const { signal } = listeners;
    addEventListener("keydown", (event) => event.key === "Escape" && interrupt(), { signal });
    for (const type of ["fullscreenchange", "visibilitychange"]) document.addEventListener(type, interrupt, { signal });
    const [widthPx, heightPx] = (await client.ask("study")).size_px;
    const target = cover.appendChild(newTarget(sizePx));
    cover.className = "streamgaze-targets";
    Object.assign(cover.style, { position: "fixed", inset: 0, zIndex: 2147483647, cursor: "none", background });
    (document.fullscreenElement ?? document.documentElement).append(cover);
    const durationMs = 1000 * started.target_s;
    for (const [xPx, yPx] of started.targets_px) {
      Object.assign(target.style, { left: `${(100 * xPx) / widthPx}%`, top: `${(100 * yPx) / heightPx}%` });
      target.animate({ scale: [SHRINKS_FROM, 1] }, durationMs / 3);
      await Promise.race([interrupted, new Promise((resolve) => setTimeout(resolve, durationMs))]);
      if (isOver) break;
      client.measureTarget(xPx, yPx).catch(interrupt);
    }
  } catch (error) {
    client.endValidation(started).catch(() => {});
    throw error;
  } finally {
    stopListening();
    listeners.abort();
    cover.remove();
  }
  return client.endValidation(started);
}

/** A black disc with a white rim and centre, which shows on any background. */
function newTarget(sizePx) {
  const target = document.createElement("div");
  Object.assign(target.style, {
    position: "absolute",
    width: `${sizePx}px`,
    height: `${sizePx}px`,
    margin: `${-sizePx / 2}px`,
    borderRadius: "50%",
    background: "radial-gradient(closest-side, white 20%, black 25% 85%, white 90%)",
  });
  return target;
}
