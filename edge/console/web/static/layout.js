// The layout that CSS cannot do alone.

import { all } from "./page.js";

const SMALLEST_SCALE = 0.45;
const SCALE_STEP = 0.05;

/** Makes the type of each part of the dashboard smaller until all of it is in view. */
export function fitParts() {
  for (const part of all("[data-fit]")) {
    let scale = parseFloat(part.style.fontSize) || 1;
    while (part.scrollHeight > part.clientHeight && scale > SMALLEST_SCALE) {
      scale -= SCALE_STEP;
      part.style.fontSize = `${scale}em`;
    }
  }
}

/** Gives each cell its column's heading, for screens that are too narrow for columns. */
export function labelCells() {
  for (const cell of all(".card td:not([data-label])")) {
    const headings = cell.closest("table").tHead?.rows[0].cells;
    cell.dataset.label = headings?.[cell.cellIndex]?.textContent.trim() ?? "";
    cell.classList.toggle("empty", !cell.textContent.trim() && !cell.children.length);
  }
}

addEventListener("resize", () => {
  for (const part of all("[data-fit]")) part.style.fontSize = "";
  fitParts();
});
