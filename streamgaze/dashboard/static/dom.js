// Building elements, and writing numbers. Text only ever enters the page as text nodes.

export const $ = (selector, root = document) => root.querySelector(selector);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat(2).filter((child) => child !== null && child !== undefined && child !== false));
  return element;
}

/** Attributes named `--like-this` become CSS variables. */
export const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Leaves equal text alone, so that a screen reader doesn't say it again and a selection holds. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Likewise for elements: only what differs is changed, which saves most of the layout and painting. */
export function setChildren(parent, ...children) {
  const [old, fresh] = [[...parent.childNodes], children.flat()];
  fresh.forEach((child, index) => (index < old.length ? patch(old[index], child) : parent.append(child)));
  for (const extra of old.slice(fresh.length)) extra.remove();
}

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || !(old instanceof Element)) return old.replaceWith(fresh);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  setChildren(old, [...fresh.childNodes]);
}

export const fact = (name, value) => html("div", {}, html("dt", {}, name), html("dd", {}, value));
export const empty = (text) => html("p", { class: "empty" }, text);
export const colour = (index) => `var(--series-${index % 8})`;

export const fixed = (value, digits = 0, unit = "") => (Number.isFinite(value) ? value.toFixed(digits) + unit : "–");
export const percent = (share) => fixed(100 * (share ?? NaN), 0, "%");
export const milliseconds = (timeS, unit = "") => fixed(1000 * (timeS ?? NaN), 0, unit);
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

export function minutes(timeS) {
  const whole = Math.max(Math.floor(timeS), 0);
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

/** An address on this server, with the key if the page was given one. */
export function url(path, query = {}) {
  const key = new URLSearchParams(location.search).get("key");
  const given = Object.entries({ ...query, key }).filter(([, value]) => value !== null && value !== undefined);
  return new URL(`${path}?${new URLSearchParams(given)}`, location.href).href;
}

export const socketUrl = (service) => url("ws", { service, unhurried: 1 }).replace(/^http/, "ws");

let toastTimer;

export function toast(message) {
  $("#toast").textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").textContent = ""), 8000);
}

/** A skill's number, with as many decimals as give the width of its interval two digits. */
export const skillNumber = (number, { low, high }) =>
  number.toFixed(Math.min(Math.max(1 - Math.floor(Math.log10(high - low || 1)), 0), 6));

export const intervalOf = (skill) => `${skillNumber(skill.low, skill)} to ${skillNumber(skill.high, skill)}`;

export const withInterval = (skill) => `${skillNumber(skill.value, skill)} (${intervalOf(skill)})`;
