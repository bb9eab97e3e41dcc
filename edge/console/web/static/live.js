// Keeps a page live, and sounds the alarm.

import { fitParts, labelCells } from "./layout.js";
import { $, FROM_SCRIPT, all, showBar } from "./page.js";
import { duration, refreshParts, replacePart, tickParts } from "./parts.js";
import { NOTICE_HZ, SUSPECT_HZ, beep, isAllowed, quietMs } from "./sound.js";

const DRAW_MS = 500;
const PULSE_MS = 3000;
const SILENCE_MS = 8000; // without word from the console, after which the page counts as cut off
const SUSPECT_REPEAT_MS = 2500;
const NOTICE_REPEAT_MS = 30_000;
const LOGIN_WARNING_S = 24 * 3600;

const title = document.title;
const tabs = new BroadcastChannel("inkgate");
let state = { problem: "", counts: {}, parts: {} };
let heardAt = Date.now();
let skewS = 0; // by which the console's clock is ahead of the browser's
let alertsKnown = 0;
let troubledKnown; // the ids of the desks that were in trouble at the last look
let loginLeftS = Infinity;

const isLoggedOut = () => loginLeftS <= 0;
const isCutOff = () => Date.now() - heardAt > SILENCE_MS;

function whyNotLive() {
  if (isLoggedOut() || isCutOff()) return "No connection to the console. This screen is out of date.";
  return state.problem && `The console is not receiving verdicts. ${state.problem}`;
}

function loginWarning() {
  if (isLoggedOut()) return "You are logged out. This screen shows no suspects.";
  return loginLeftS < LOGIN_WARNING_S && `This login ends in ${duration(loginLeftS)}.`;
}

/** A suspect sounds without a pause. Anything else sounds when it is new, and as a reminder while it lasts. */
function soundIfDue(lost) {
  const { suspect, alerts = alertsKnown } = state.counts;
  const isUrgent = (suspect && !isCutOff()) || isLoggedOut();
  const hasNewTrouble = troubledKnown && state.troubled.some((desk) => !troubledKnown.includes(desk));
  const hasNewAlert = alerts > alertsKnown;
  const needsReminder = (lost || alerts) && quietMs() > NOTICE_REPEAT_MS;
  if (isUrgent && quietMs() > SUSPECT_REPEAT_MS) {
    beep(SUSPECT_HZ);
  } else if (hasNewTrouble || hasNewAlert || needsReminder) {
    beep(NOTICE_HZ);
  }
  alertsKnown = alerts;
  troubledKnown = state.troubled;
}

function draw() {
  const { counts, parts } = state;
  for (const [id, html] of Object.entries(parts)) {
    if ($(`#${id}[data-part]`)) replacePart(id, html);
  }
  tickParts(Date.now() / 1000 + skewS);
  const lost = whyNotLive();
  showBar("lost", !isLoggedOut() && lost);
  showBar("login-end", loginWarning());
  showBar("waiting", counts.suspect && `${counts.suspect} suspect${counts.suspect > 1 ? "s" : ""}`);
  document.body.classList.toggle("logged-out", isLoggedOut());
  $("#live").textContent = lost ? "Not live" : "Live";
  $("#live").classList.toggle("on", !lost);
  document.body.classList.toggle("cut-off", Boolean(lost));
  $("#sound").hidden = isAllowed();
  for (const badge of all("[data-count]")) {
    badge.textContent = counts[badge.dataset.count];
    badge.hidden = !counts[badge.dataset.count];
  }
  document.title = counts.suspect ? `(${counts.suspect}) SUSPECT · ${title}` : title;
  labelCells();
  fitParts();
  soundIfDue(lost);
}

function receive(newState) {
  heardAt = Date.now();
  skewS = newState.now - heardAt / 1000;
  state = newState;
  draw();
}

/** Asks after this page's login and its open case. Where the stream is silent, it stands in for that. */
export async function pulse() {
  const openCase = $("[data-case]")?.dataset ?? {};
  const query = new URLSearchParams({ case: openCase.case ?? "", seen: openCase.seen ?? "" });
  const response = await fetch(`/pulse?${query}`, { headers: FROM_SCRIPT, signal: AbortSignal.timeout(SILENCE_MS) });
  if (response.status === 401) loginLeftS = 0;
  if (!response.ok) return;
  const answer = await response.json();
  loginLeftS = answer.login_left_s;
  document.body.dataset.csrf = answer.csrf;
  $("#login").textContent = answer.login;
  showBar("case-news", answer.case_news);
  if (!state.now || Date.now() - heardAt > PULSE_MS) receive(answer.state);
}

/** A browser opens at most six connections to a host. So one tab holds the stream, and passes it on to the others. */
function holdStream() {
  let source;
  let streamedAt;
  const listen = () => {
    let parts = {};
    streamedAt = Date.now();
    source?.close();
    source = new EventSource("/events");
    source.onmessage = (event) => {
      const change = JSON.parse(event.data);
      parts = { ...parts, ...change.parts };
      streamedAt = Date.now();
      tabs.postMessage({ ...change, parts });
      receive({ ...change, parts });
    };
  };
  listen();
  setInterval(() => {
    if (Date.now() - streamedAt > SILENCE_MS) listen();
  }, PULSE_MS);
  return new Promise(() => {}); // the lock is held until the tab closes
}

/** Starts the stream, the pulse and the drawing. */
export function goLive() {
  const ask = () => pulse().then(refreshParts).then(draw).catch(() => {}); // `draw` reports the silence
  tabs.onmessage = (event) => receive(event.data);
  navigator.locks?.request("inkgate-stream", holdStream); // absent behind a proxy without TLS, where the pulse serves
  labelCells();
  ask();
  setInterval(ask, PULSE_MS);
  setInterval(draw, DRAW_MS);
}
