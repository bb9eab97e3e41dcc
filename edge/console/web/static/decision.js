// Accept and Reject. Their keys are arrows, so that choosing again never types into the note.

import { $ } from "./page.js";

const CHOICES = { ArrowLeft: "accepted", ArrowRight: "rejected" };
const form = $("#decide");

function choose(event) {
  const outcome = CHOICES[event.key];
  const editing = event.target === form.note && form.note.value;
  if (!outcome || editing || $("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  form.querySelector(`[value=${outcome}]`).click();
  form.note.focus();
}

function follow({ target }) {
  if (target.name !== "outcome") return;
  form.note.required = "overrules" in target.dataset;
  if (!form.reference) return;
  form.reference.disabled = target.value !== "accepted";
  form.reference.parentElement.hidden = form.reference.disabled;
}

if (form) {
  addEventListener("keydown", choose);
  form.addEventListener("change", follow);
}
