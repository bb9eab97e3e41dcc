// Loads the parts of the console's pages. All markup comes from the server, which escapes it.

import "./actions.js";
import "./decision.js";
import "./zoom.js";
import { goLive } from "./live.js";
import { all, mayBeShortcut } from "./page.js";

// A key clicks the control that names it in `data-key`.
addEventListener("keydown", (event) => {
  if (event.key === "Escape") event.target.blur();
  const typing = event.target.matches("textarea, select, input:not([type=radio], [type=checkbox])");
  if (typing || event.repeat || !mayBeShortcut(event)) return;
  const target = all("[data-key]").find((element) => element.dataset.key === event.key.toLowerCase());
  const isShown = target?.offsetParent;
  if (!isShown) return;
  event.preventDefault();
  target.click();
});

addEventListener("click", ({ target }) => {
  if (target.closest("[data-print]")) print();
  if (target.closest("[data-back]")) history.back();
});

addEventListener("change", ({ target }) => {
  if ("submit" in target.dataset) target.form.submit();
});

if (document.body.dataset.login) goLive();
