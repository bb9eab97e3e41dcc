"use strict";
// Keeps a page live, sounds the alarm, and maps keys. All markup comes from the server, which escapes it.

const $ = (selector) => document.querySelector(selector);
const all = (selector) => document.querySelectorAll(selector);
const SILENCE_MS = 8000;
const title = document.title;
let heard = Date.now(), skew = 0, problem = "", counts = {}, pending = {};
let pressing = false, source, audio, soundedAt = 0, alertsKnown = 0;

function beep(frequencies) {
  if (audio.state !== "running") return;
  frequencies.forEach((frequency, index) => {
    const tone = new OscillatorNode(audio, { frequency, type: "triangle" });
    const start = audio.currentTime + index * 0.22;
    tone.connect(new GainNode(audio, { gain: 0.35 })).connect(audio.destination);
    tone.start(start);
    tone.stop(start + 0.18);
  });
  soundedAt = Date.now();
}

function ago(seconds) {
  const [, unit] = [[172800, "d"], [7200, "h"], [60, "min"], [-Infinity, "s"]].find(([least]) => seconds >= least);
  return `${Math.max(0, Math.floor(seconds / { d: 86400, h: 3600, min: 60, s: 1 }[unit]))} ${unit}`;
}

function draw() {
  // Replacing a button between press and release would swallow the click.
  if (!pressing) {
    for (const [name, html] of Object.entries(pending)) $(`#${name}`).innerHTML = html;
    pending = {};
  }
  const gone = Date.now() - heard > SILENCE_MS;
  const lost = gone ? "No connection to the console. This screen is out of date."
    : problem && `The console is not receiving verdicts. ${problem}`;
  $("#lost").hidden = !lost;
  $("#lost").textContent = lost;
  $("#live").textContent = lost ? "Not live" : "Live";
  $("#live").classList.toggle("on", !lost);
  document.body.classList.toggle("cut-off", Boolean(lost));
  $("#sound").hidden = audio.state === "running";
  for (const badge of all("[data-count]")) {
    badge.textContent = counts[badge.dataset.count];
    badge.hidden = !counts[badge.dataset.count];
  }
  for (const time of all("[data-since]")) time.textContent = ago(Date.now() / 1000 + skew - time.dataset.since);
  document.title = counts.suspect ? `(${counts.suspect}) SUSPECT · ${title}` : title;
  const quiet = Date.now() - soundedAt;
  if (counts.suspect && !gone && quiet > 2500) beep([880, 660, 880, 660]);
  else if (counts.alerts > alertsKnown || ((lost || counts.alerts) && quiet > 30000)) beep([520, 520]);
  alertsKnown = counts.alerts ?? alertsKnown;
}

function receive(state) {
  heard = Date.now();
  skew = state.now - heard / 1000;
  ({ problem, counts } = state);
  Object.assign(pending, state.parts);
  draw();
}

async function pulse() {
  try {
    const response = await fetch("/pulse", { signal: AbortSignal.timeout(SILENCE_MS) });
    if (response.redirected) location.assign("/login");
    else if (!source) receive(await response.json());
  } catch {
    // `draw` reports the silence.
  }
}

function listen() {
  source?.close();
  source = new EventSource("/events");
  source.onmessage = (event) => receive(JSON.parse(event.data));
}

function goLive() {
  const isBoard = document.body.classList.contains("board");
  audio = new AudioContext();
  for (const type of ["pointerdown", "keydown"]) addEventListener(type, () => audio.resume());
  addEventListener("pointerdown", () => { pressing = true; setTimeout(() => { pressing = false; }, 600); });
  // A browser allows few connections to one host, so only the dashboard holds one open.
  if (isBoard) listen(); else pulse();
  setInterval(() => {
    const stalled = Date.now() - heard > SILENCE_MS;
    if (!isBoard || stalled) pulse();
    if (isBoard && stalled) listen();
  }, 3000);
  setInterval(draw, 1000);
}

addEventListener("click", async (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  if ("print" in button.dataset) print();
  if ("back" in button.dataset) history.back();
  const { cases = "", alerts = "" } = button.dataset;
  if (cases || alerts) {
    const body = new URLSearchParams({ cases, alerts, csrf: document.body.dataset.csrf });
    button.hidden = (await fetch("/acknowledge", { method: "POST", body })).status === 204;
  }
});

addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, select, input:not([type=radio], [type=checkbox])");
  if (event.key === "Escape") event.target.blur();
  if (typing || $("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const target = [...all("[data-key]")].find((element) => element.dataset.key === event.key.toLowerCase());
  if (!target?.offsetParent) return;
  event.preventDefault();
  target.click();
  target.form?.note?.focus();
});

addEventListener("change", ({ target }) => {
  if ("submit" in target.dataset) target.form.submit();
  if (!target.dataset.means) return;
  target.form.note.required = target.value === "overrule";
  const reference = target.form.reference;
  if (reference) reference.disabled = reference.parentElement.hidden = target.dataset.means !== "accepted";
});

addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

if ($("[data-reload]")) setTimeout(() => $("#decide :checked") || location.reload(), 2000);
if (document.body.dataset.login) goLive();
