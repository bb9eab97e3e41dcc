// Replaces parts of a page while somebody may be about to press a button in them.

import { FROM_SCRIPT, all } from "./page.js";

const SETTLE_MS = 2000;
const PRESS_MS = 600;
const UNITS = [["d", 86400, 172800], ["h", 3600, 7200], ["min", 60, 60], ["s", 1, -Infinity]]; // name, seconds, used from

const shown = new Map(all("[data-part], [data-refresh]").map((part) => [part.id, part.innerHTML]));
const settledAt = new Map();
let pressedAt = 0;

const buttonsIn = (part) => all("[data-cases], [data-alerts]", part);
const targetOf = (button) => `${button.dataset.cases} ${button.dataset.alerts}`;

/** A button that takes another's place rests for a moment: a press that was meant for the other must not hit it. */
export function replacePart(id, html) {
  const part = document.getElementById(id);
  // Replacing a button between press and release would swallow the click.
  if (!part || shown.get(id) === html || Date.now() - pressedAt < PRESS_MS) return;
  const before = buttonsIn(part).map(targetOf);
  const opened = all("details[open][id]", part).map((details) => details.id);
  part.innerHTML = html;
  part.style.fontSize = ""; // it is fitted anew
  shown.set(id, html);
  for (const details of all("details", part)) details.open = opened.includes(details.id);
  buttonsIn(part).map(targetOf).forEach((target, place) => {
    if (before[place] && before[place] !== target) settledAt.set(target, Date.now() + SETTLE_MS);
  });
}

/** Fetches the page again, and takes from it the parts that are marked `data-refresh`. */
export async function refreshParts() {
  const parts = all("[data-refresh]");
  if (!parts.length) return;
  const response = await fetch(location.href, { headers: FROM_SCRIPT, signal: AbortSignal.timeout(10_000) });
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of parts) {
    const successor = fresh.getElementById(part.id);
    if (successor) replacePart(part.id, successor.innerHTML);
    if (successor && shown.get(part.id) === successor.innerHTML) part.toggleAttribute("data-refresh", "refresh" in successor.dataset);
  }
}

export function ago(seconds) {
  const [name, length] = UNITS.find(([, , least]) => seconds >= least);
  return `${Math.max(0, Math.floor(seconds / length))} ${name}`;
}

/** Brings up to date what changes with time alone. `now` is the console's, in seconds. */
export function tickParts(now) {
  for (const time of all("[data-since]")) time.textContent = ago(now - time.dataset.since);
  for (const [target, time] of settledAt) if (time < Date.now()) settledAt.delete(target);
  for (const button of buttonsIn(document)) button.disabled = settledAt.has(targetOf(button));
}

addEventListener("pointerdown", () => { pressedAt = Date.now(); });
