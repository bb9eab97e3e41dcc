// What all scripts share.

export const $ = (selector) => document.querySelector(selector);
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

/** With this header the server answers a script: in JSON where it would redirect or refuse. */
export const FROM_SCRIPT = { "X-Inkgate-Script": "1" };

/** False for a key that is meant for the browser, or for the enlarged picture. */
export function mayBeShortcut(keydown) {
  return !keydown.ctrlKey && !keydown.metaKey && !keydown.altKey && !$("dialog[open]");
}

/** Shows a bar at the top of the screen, or hides it if there is no text. */
export function showBar(id, text) {
  const bar = $(`#${id}`);
  const words = bar.querySelector("span") ?? bar;
  bar.hidden = !text;
  if (text && words.textContent !== text) words.textContent = text;
}
