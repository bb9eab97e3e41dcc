// The form editor. Each field has a frame on the blank and a card of settings; the cards' inputs hold its state.
// A box is [left, top, width, height], in shares of the page.

import { $, all } from "./page.js";

const SMALLEST_SIDE = 0.01; // of the page: a shorter drag is a click
const NEW_BOX = [0.1, 0.45, 0.4, 0.06]; // where "Add a field" puts one
const form = $("#editor");
const fields = new Set();

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const setting = (field, name) => field.card.querySelector(`[data-is=${name}]`);
const boxOf = (field) => all("[data-side]", field.card).map((input) => input.value / 100);

function setBox(field, box) {
  all("[data-side]", field.card).forEach((input, side) => {
    const percent = box[side] * 100;
    input.value = Number(percent.toFixed(2));
  });
}

/** A field as the server reads it. */
function described(field) {
  return {
    label: setting(field, "label").value,
    box: boxOf(field),
    page: field.page,
    rule: setting(field, "rule").value,
    kind: setting(field, "kind").value,
    required: setting(field, "required").checked,
  };
}

/** Draws the frames, and puts all fields where the form sends them from. */
function update() {
  for (const field of fields) {
    const [left, top, width, height] = boxOf(field).map((share) => `${share * 100}%`);
    Object.assign(field.frame.style, { left, top, width, height });
    field.frame.firstChild.textContent = setting(field, "label").value;
  }
  form.fields.value = JSON.stringify([...fields].map(described));
  form.fields.dispatchEvent(new Event("input", { bubbles: true })); // so that a reload keeps them
}

function remove(field) {
  fields.delete(field);
  field.card.remove();
  field.frame.remove();
  update();
}

function add({ label = "", box, page, rule = "claimant", kind = "signature", required = true }) {
  const card = $("#field-card").content.firstElementChild.cloneNode(true);
  const frame = document.createElement("div");
  const caption = document.createElement("bdi");
  const corner = document.createElement("i");
  frame.className = "frame";
  frame.append(caption, corner);
  const field = { page, card, frame };
  setting(field, "label").value = label;
  setting(field, "rule").value = rule;
  setting(field, "kind").value = kind;
  setting(field, "required").checked = required;
  setBox(field, box);
  card.addEventListener("input", update);
  card.addEventListener("focusin", () => frame.classList.add("chosen"));
  card.addEventListener("focusout", () => frame.classList.remove("chosen"));
  card.querySelector("button").addEventListener("click", () => remove(field));
  $("#fields").append(card);
  $(`[data-page="${page}"]`).append(frame);
  fields.add(field);
  update();
  return field;
}

/** Where a pointer is on a blank, in shares of the page. */
function pointOn(blank, pointer) {
  const { left, top, width, height } = blank.getBoundingClientRect();
  return {
    x: clamp((pointer.clientX - left) / width, 0, 1),
    y: clamp((pointer.clientY - top) / height, 0, 1),
  };
}

/** The box after a drag from one point to another. It stays on the page. */
function movedBox([left, top, width, height], from, to) {
  const newLeft = clamp(left + to.x - from.x, 0, 1 - width);
  const newTop = clamp(top + to.y - from.y, 0, 1 - height);
  return [newLeft, newTop, width, height];
}

/** The box between a box's top left corner and a point. */
function stretchedBox([left, top], to) {
  return [Math.min(left, to.x), Math.min(top, to.y), Math.abs(to.x - left), Math.abs(to.y - top)];
}

/** A drag on a frame moves it, one on its corner resizes it, and one on the bare page draws a new field. */
function drag(blank, press) {
  const start = pointOn(blank, press);
  const held = [...fields].find((field) => field.frame.contains(press.target));
  const field = held ?? add({ box: [start.x, start.y, 0, 0], page: Number(blank.dataset.page) });
  const before = boxOf(field);
  const isMoving = held && !press.target.matches("i");
  press.preventDefault();
  blank.setPointerCapture(press.pointerId);
  blank.onpointermove = (move) => {
    const point = pointOn(blank, move);
    setBox(field, isMoving ? movedBox(before, start, point) : stretchedBox(before, point));
    update();
  };
  blank.onlostpointercapture = () => {
    blank.onpointermove = null;
    const [, , width, height] = boxOf(field);
    const isTooSmall = Math.min(width, height) < SMALLEST_SIDE;
    if (isTooSmall && !held) {
      remove(field);
      return;
    }
    if (isTooSmall) setBox(field, before);
    update();
    setting(field, "label").focus({ preventScroll: true });
    field.card.scrollIntoView({ block: "nearest" });
  };
}

for (const field of JSON.parse(form.fields.value)) add(field);

for (const blank of all(".blank")) {
  blank.addEventListener("pointerdown", (press) => {
    const isMainButton = press.button === 0;
    if (isMainButton) drag(blank, press);
  });
}

for (const button of all("[data-add]")) {
  button.addEventListener("click", () => {
    const field = add({ box: NEW_BOX, page: Number(button.dataset.add) });
    setting(field, "label").focus();
  });
}
