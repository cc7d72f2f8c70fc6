// The participant's page, which shows the targets of the validations that the experimenter starts.

import { $, setText, socketUrl } from "./dom.js";
import { Client, showTargets } from "./streamgaze.js";

export function showTargetsPage(service, station) {
  $("main").replaceChildren($("#participant-page").content.cloneNode(true));
  const client = new Client(socketUrl(service), {
    station,
    history: true,
    gazeHz: 0,
    experimenter: true,
    restore: false,
  });
  const screen = $("#waiting");
  let unshown = null;

  // Outside full screen it does nothing, so that it can't spoil a validation that a task shows by itself.
  function showIfReady() {
    if (!(unshown && document.fullscreenElement)) return;
    const started = unshown;
    unshown = null;
    showTargets(client, started, { background: $("#background").value }).catch((error) =>
      setText($("#targets-error"), error.message),
    );
  }

  client.on("ValidationStarted", (started) => ((unshown = started), showIfReady()));
  for (const type of ["TargetMeasured", "Validated", "Missed"]) client.on(type, () => (unshown = null));
  client.on("Refused", ({ error }) => setText($("#targets-error"), error));
  // A window is still growing as it reports full screen, and a change of it stops a validation.
  document.onfullscreenchange = () => setTimeout(showIfReady, 1000);
  $("#full-screen").onclick = () => {
    screen.style.background = $("#background").value;
    screen.requestFullscreen().catch((error) => setText($("#targets-error"), error.message));
  };
}
