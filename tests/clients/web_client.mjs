// Drives the web client for test_transcripts.py: an order on each line of the input, and its answer on the output.
import { createInterface } from "node:readline";

let socket;
const sent = [];
globalThis.WebSocket = class {
  constructor() {
    socket = this;
  }
  send(text) {
    sent.push(JSON.parse(text));
  }
  close() {}
};
const client = new (await import(process.argv[2])).Client();
const camelCase = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const orders = {
  receive: (message) => socket.onmessage({ data: JSON.stringify(message) }),
  call: (options, name, ...given) =>
    void client[camelCase(name)](...given, ...(Object.keys(options).length ? [options] : [])).catch(() => {}),
  raises: (name, ...given) => {
    try {
      client[camelCase(name)](...given);
    } catch (error) {
      return error.message;
    }
  },
  scores: () => [...client.scores.keys()],
  skills: () => [[...client.skills.keys()], [...client.pooledSkills.keys()]],
  triggered: (name) => client.triggered(name) !== null,
  sent: () => sent.splice(0),
};
for await (const line of createInterface({ input: process.stdin })) {
  const [order, ...given] = JSON.parse(line);
  console.log(JSON.stringify(orders[order](...given) ?? null));
}
client.close();
