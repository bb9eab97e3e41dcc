// Accept and Reject. Their keys are arrows, so that choosing again never types into the note.

import { $, mayBeShortcut } from "./page.js";

const CHOICES = { ArrowLeft: "accepted", ArrowRight: "rejected" };
const form = $("#decide");

function chooseByKey(event) {
  const outcome = CHOICES[event.key];
  const editing = event.target === form.note && form.note.value;
  if (!outcome || editing || !mayBeShortcut(event)) return;
  event.preventDefault();
  form.querySelector(`[value=${outcome}]`).click();
  form.note.focus();
}

/** To overrule needs a note, and only an accepted sheet can give a reference. */
function adaptToChoice({ target }) {
  if (target.name !== "outcome") return;
  form.note.required = "overrules" in target.dataset;
  if (!form.reference) return;
  form.reference.disabled = target.value !== "accepted";
  form.reference.parentElement.hidden = form.reference.disabled;
}

if (form) {
  addEventListener("keydown", chooseByKey);
  form.addEventListener("change", adaptToChoice);
}
