// Chooses the view: one station, the overview of many, or the participant's targets.

import { $, url } from "./dom.js";
import { showOverview } from "./overview.js";
import { showStation } from "./station.js";
import { showTargetsPage } from "./targets.js";

function useTheme(theme) {
  document.documentElement.dataset.theme = theme;
  $("#theme").textContent = theme === "dark" ? "Light theme" : "Dark theme";
}

useTheme(localStorage.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"));
$("#theme").onclick = () =>
  useTheme((localStorage.theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark"));

const setup = await (await fetch(url("setup"))).json();
const query = new URLSearchParams(location.search);
const service = Number(query.get("service"));

if (query.has("targets")) showTargetsPage(service, query.get("station"));
else if (query.has("station") && service in setup.services) showStation(setup, service, query.get("station"));
else if (setup.services.length > 1) showOverview(setup);
else showStation(setup, 0, null, () => showOverview(setup));
