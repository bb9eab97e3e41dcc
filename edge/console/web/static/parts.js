// Replaces parts of a page while somebody may be about to press a button in them.

import { FROM_SCRIPT, all } from "./page.js";

const SETTLE_MS = 2000; // for which a button rests that has taken another's place
const PRESS_MS = 600; // after a pointer went down, in which nothing is replaced
const REFRESH_PATIENCE_MS = 10_000;
const TIME_UNITS = [
  { name: "d", seconds: 86_400, usedFromS: 2 * 86_400 },
  { name: "h", seconds: 3600, usedFromS: 2 * 3600 },
  { name: "min", seconds: 60, usedFromS: 60 },
  { name: "s", seconds: 1, usedFromS: -Infinity },
];

/** By the id of each part, its HTML as the server sent it. */
const shown = new Map(all("[data-part], [data-refresh]").map((part) => [part.id, part.innerHTML]));
/** By the target of each resting button, when its rest ends. */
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
  const response = await fetch(location.href, { headers: FROM_SCRIPT, signal: AbortSignal.timeout(REFRESH_PATIENCE_MS) });
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of parts) {
    const successor = fresh.getElementById(part.id);
    if (!successor) continue;
    replacePart(part.id, successor.innerHTML);
    const isReplaced = shown.get(part.id) === successor.innerHTML;
    if (isReplaced) part.toggleAttribute("data-refresh", "refresh" in successor.dataset);
  }
}

/** A span of time in its largest fitting unit, such as `5 min`. */
export function duration(seconds) {
  const unit = TIME_UNITS.find(({ usedFromS }) => seconds >= usedFromS);
  const count = Math.max(0, Math.floor(seconds / unit.seconds));
  return `${count} ${unit.name}`;
}

/** Brings up to date what changes with time alone. `now` is the console's, in seconds. */
export function tickParts(now) {
  for (const time of all("[data-since]")) time.textContent = duration(now - time.dataset.since);
  for (const [target, time] of settledAt) {
    if (time < Date.now()) settledAt.delete(target);
  }
  for (const button of buttonsIn(document)) button.disabled = settledAt.has(targetOf(button));
}

addEventListener("pointerdown", () => { pressedAt = Date.now(); });
