// Sends every form and acknowledgement: once, with a word on any failure, and without losing what was typed.

import { pulse } from "./live.js";
import { $, FROM_SCRIPT, all, showBar } from "./page.js";

const DOUBLE_CLICK_MS = 600;
const DOUBLE_CLICK_PX = 6;
const ACKNOWLEDGE_PATIENCE_MS = 10_000;
const PATIENCE_MS = 90_000; // an approval waits for the judges to load
const UPLOAD_PATIENCE_MS = 600_000;
const FORM_OVERHEAD_BYTES = 64_000;
const NO_ANSWER = "The console did not answer, so this may not have been done. Try again: it will not be done twice.";
// The server takes the same form from the same loading of a page only once.
const pageId = crypto.getRandomValues(new Uint32Array(4)).join("-");
let sending = false;

/** Resolves to the server's answer with its HTTP status. Any failure has a `message`. */
async function post(address, body, patienceMs) {
  const attempt = () => {
    body.set("csrf", document.body.dataset.csrf);
    return fetch(address, { method: "POST", body, headers: FROM_SCRIPT, signal: AbortSignal.timeout(patienceMs) });
  };
  try {
    let response = await attempt();
    if (response.status === 403) {
      await pulse(); // a new login in another tab has changed the token
      response = await attempt();
    }
    if (response.status === 413) return { status: 413, message: "That is too much to send at once. Send less." };
    return { status: response.status, ...(await response.json()) };
  } catch {
    return { message: NO_ANSWER };
  }
}

/** The second half of a double click would land on whatever has moved under the pointer, also on a new page. */
function isSecondClick(click) {
  if (!click.detail) return false; // by keyboard
  const last = JSON.parse(sessionStorage.lastAction ?? "{}");
  const near = Math.hypot(click.clientX - last.x, click.clientY - last.y) < DOUBLE_CLICK_PX;
  return near && (click.detail > 1 || Math.abs(Date.now() - last.time) < DOUBLE_CLICK_MS);
}

/** Remembers a click that has done something, for `isSecondClick`. */
function noteAction(click) {
  if (!click.detail) return; // by keyboard
  sessionStorage.lastAction = JSON.stringify({ x: click.clientX, y: click.clientY, time: Date.now() });
}

async function acknowledge(button) {
  const { cases = "", alerts = "" } = button.dataset;
  const answer = await post("/acknowledge", new URLSearchParams({ cases, alerts }), ACKNOWLEDGE_PATIENCE_MS);
  showBar("refusal", answer.message && `Not acknowledged. ${answer.message}`);
  button.hidden = !answer.message;
}

function showAnswer(part, html) {
  part.innerHTML = html;
  part.scrollIntoView();
}

function withoutFiles(fields) {
  const texts = [...fields].filter(([, value]) => typeof value === "string");
  return new URLSearchParams(texts);
}

/** Sends a form, and then goes to the next page, loads this one again, or shows the answer in place. */
async function send(form, button) {
  const fields = new FormData(form, button);
  if (!button?.matches("[data-repeatable]")) fields.set("page_id", pageId);
  const hasFiles = (button?.getAttribute("formenctype") ?? form.enctype) === "multipart/form-data";
  const body = hasFiles ? fields : withoutFiles(fields);
  const address = button?.getAttribute("formaction") ?? form.getAttribute("action");
  sending = true;
  form.ariaBusy = "true";
  const answer = await post(address, body, hasFiles ? UPLOAD_PATIENCE_MS : PATIENCE_MS);
  if (answer.go) {
    for (const input of all("[data-draft]", form)) sessionStorage.removeItem(input.dataset.draft);
    location.assign(answer.go);
  } else if (answer.status === 409) { // the page is out of date
    sessionStorage.refusal = answer.message;
    location.reload();
  } else {
    showBar("refusal", answer.message);
    if (answer.part) showAnswer($(`#${answer.part}`), answer.html);
    sending = false;
    form.ariaBusy = "false";
  }
}

addEventListener("click", (event) => {
  const control = event.target.closest("a, button");
  if (!control) return;
  if (isSecondClick(event)) {
    event.preventDefault();
    event.stopImmediatePropagation();
  } else if (control.matches("[data-cases], [data-alerts]")) {
    noteAction(event);
    acknowledge(control);
  } else if (control.type === "submit" && control.form?.method === "post") {
    noteAction(event);
  } else if (control.matches("#refusal button")) {
    showBar("refusal", "");
  }
}, { capture: true });

addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" || !document.body.dataset.login) return;
  event.preventDefault();
  const question = event.submitter?.dataset.confirm;
  if (!sending && (!question || confirm(question))) send(form, event.submitter);
});

// What is typed into an input with `data-draft` outlasts a reload.
addEventListener("input", ({ target }) => {
  if (target.dataset.draft) sessionStorage.setItem(target.dataset.draft, target.value);
});

// The console would cut a larger upload short, and the browser would then show no reason.
addEventListener("change", ({ target }) => {
  const { mostFiles, mostBytes } = target.dataset;
  if (!mostFiles) return;
  const bytes = [...target.files].reduce((sum, file) => sum + file.size, 0);
  const fits = target.files.length <= mostFiles && bytes + FORM_OVERHEAD_BYTES <= mostBytes;
  target.setCustomValidity(fits ? "" : `Choose up to ${mostFiles} files, of ${mostBytes / 1e6} MB together.`);
  showBar("refusal", target.validationMessage);
});

addEventListener("pageshow", (event) => {
  if (event.persisted) location.reload(); // Back would bring a form that has been sent
});

for (const input of all("[data-draft]")) {
  input.value = sessionStorage.getItem(input.dataset.draft) ?? input.value;
}
if ($("#refusal")) showBar("refusal", sessionStorage.refusal);
sessionStorage.removeItem("refusal");
