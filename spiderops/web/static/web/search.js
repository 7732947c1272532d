// The search box's keys: / reaches it, the arrows pick a suggestion, and Escape leaves it.

const finder = document.querySelector(".finder");
const input = finder.querySelector("input");

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, select, textarea")) return;
  event.preventDefault();
  input.focus();
  input.select();
});

finder.addEventListener("keydown", (event) => {
  const stops = [input, ...finder.querySelectorAll("a")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) event.preventDefault(), stops.at((stops.indexOf(event.target) + step) % stops.length).focus();
  if (event.key === "Escape") document.getElementById("suggestions").replaceChildren(), input.focus();
});
