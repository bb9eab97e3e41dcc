// What all scripts share.

export const $ = (selector) => document.querySelector(selector);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

/** With this header the server answers a script: in JSON where it would redirect or refuse. */
export const FROM_SCRIPT = { "X-Inkgate-Script": "1" };

/** Shows a bar at the top of the screen, or hides it if there is no text. */
export function showBar(id, text) {
  const bar = $(`#${id}`);
  const words = bar.querySelector("span") ?? bar;
  bar.hidden = !text;
  if (text && words.textContent !== text) words.textContent = text;
}
