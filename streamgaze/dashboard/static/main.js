import { Client } from "./streamgaze.js";

const client = new Client(`ws://${location.host}/ws${location.search}`);
client.on("Health", (health) => (document.querySelector("pre").textContent = JSON.stringify(health, null, 2)));
