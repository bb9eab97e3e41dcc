// Shows a picture, with the boxes on it, over the whole screen. A click on it goes closer and back.

const viewer = document.querySelector("#viewer");

function enlarge(button) {
  const copy = button.cloneNode(true);
  copy.setAttribute("aria-label", "Closer, or back");
  viewer.querySelector("div").replaceChildren(copy);
  viewer.classList.remove("closer");
  viewer.showModal();
}

/** Keeps the spot that was clicked in the middle of the screen. */
function toggleCloser(button, click) {
  const before = button.getBoundingClientRect();
  const across = (click.clientX - before.left) / before.width;
  const down = (click.clientY - before.top) / before.height;
  viewer.classList.toggle("closer");
  const left = across * button.offsetWidth - viewer.clientWidth / 2;
  const top = down * button.offsetHeight - viewer.clientHeight / 2;
  viewer.scrollTo(left, top);
}

addEventListener("click", (event) => {
  const button = event.target.closest("[data-zoom]");
  if (!button) return;
  if (viewer.contains(button)) toggleCloser(button, event);
  else enlarge(button);
});
