// Asking the dashboard's own server.

import { url } from "./dom.js";

/** Resolves with the answer's JSON, or rejects with the server's reason. */
export async function fetched(path, query = {}, request = {}) {
  const response = await fetch(url(path, query), request).catch(() => null);
  if (!response) throw new Error("The dashboard doesn't answer. Start it again, and leave this page open.");
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
