// The form editor. Each field has a box on the blank and a card of settings; the cards' inputs hold its state.

import { $, all } from "./page.js";

const SMALLEST_SIDE = 0.01; // of the page: a shorter drag is a click
const NEW_BOX = [0.1, 0.45, 0.4, 0.06];
const form = $("#editor");
const fields = new Set();

const within = (value, least, most) => Math.min(Math.max(value, least), most);
const setting = (field, name) => field.card.querySelector(`[data-is=${name}]`);
const boxOf = (field) => all("[data-side]", field.card).map((input) => input.value / 100);

function setBox(field, box) {
  all("[data-side]", field.card).forEach((input, side) => { input.value = Number((box[side] * 100).toFixed(2)); });
}

/** Draws the boxes, and puts all fields where the form sends them from. */
function update() {
  for (const field of fields) {
    const [left, top, width, height] = boxOf(field).map((share) => `${share * 100}%`);
    Object.assign(field.frame.style, { left, top, width, height });
    field.frame.firstChild.textContent = setting(field, "label").value;
  }
  form.fields.value = JSON.stringify([...fields].map((field) => ({
    label: setting(field, "label").value,
    box: boxOf(field),
    page: field.page,
    rule: setting(field, "rule").value,
    kind: setting(field, "kind").value,
    required: setting(field, "required").checked,
  })));
  form.fields.dispatchEvent(new Event("input", { bubbles: true })); // so that a reload keeps them
}

function remove(field) {
  fields.delete(field);
  field.card.remove();
  field.frame.remove();
  update();
}

function add({ label = "", box, page, rule = "claimant", kind = "signature", required = true }) {
  const field = { page, card: $("#field-card").content.firstElementChild.cloneNode(true), frame: document.createElement("div") };
  field.frame.className = "frame";
  field.frame.append(document.createElement("bdi"), document.createElement("i"));
  for (const [name, value] of Object.entries({ label, rule, kind })) setting(field, name).value = value;
  setting(field, "required").checked = required;
  setBox(field, box);
  field.card.addEventListener("input", update);
  field.card.addEventListener("focusin", () => field.frame.classList.add("chosen"));
  field.card.addEventListener("focusout", () => field.frame.classList.remove("chosen"));
  field.card.querySelector("button").addEventListener("click", () => remove(field));
  $("#fields").append(field.card);
  $(`[data-page="${page}"]`).append(field.frame);
  fields.add(field);
  update();
  return field;
}

/** A drag on a frame moves it, one on its corner resizes it, and one on the bare page draws a new field. */
function drag(blank, press) {
  const pointOf = ({ clientX, clientY }) => {
    const { left, top, width, height } = blank.getBoundingClientRect();
    return [within((clientX - left) / width, 0, 1), within((clientY - top) / height, 0, 1)];
  };
  const [pressX, pressY] = pointOf(press);
  const held = [...fields].find((field) => field.frame.contains(press.target));
  const field = held ?? add({ box: [pressX, pressY, 0, 0], page: Number(blank.dataset.page) });
  const before = boxOf(field);
  const [left, top, width, height] = before;
  const moving = held && !press.target.matches("i");
  press.preventDefault();
  blank.setPointerCapture(press.pointerId);
  blank.onpointermove = (move) => {
    const [x, y] = pointOf(move);
    if (moving) setBox(field, [within(left + x - pressX, 0, 1 - width), within(top + y - pressY, 0, 1 - height), width, height]);
    else setBox(field, [Math.min(left, x), Math.min(top, y), Math.abs(x - left), Math.abs(y - top)]);
    update();
  };
  blank.onlostpointercapture = () => {
    blank.onpointermove = null;
    const isTooSmall = Math.min(...boxOf(field).slice(2)) < SMALLEST_SIDE;
    if (isTooSmall && !held) return remove(field);
    if (isTooSmall) setBox(field, before);
    update();
    setting(field, "label").focus({ preventScroll: true });
    field.card.scrollIntoView({ block: "nearest" });
  };
}

for (const field of JSON.parse(form.fields.value)) add(field);
for (const blank of all(".blank")) blank.addEventListener("pointerdown", (press) => press.button || drag(blank, press));
for (const button of all("[data-add]")) {
  button.addEventListener("click", () => setting(add({ box: NEW_BOX, page: Number(button.dataset.add) }), "label").focus());
}
