// Zoom and search for the standalone flame graph.

const TEXT_MARGIN = 4;
const LETTER_WIDTH = 6.7;
// Positions are rounded to thousandths.
const SLACK = 0.002;

const boxes = [...document.querySelectorAll("#boxes > g")].map((group) => {
  const [title, rect, text] = group.children;
  const [x, y, width] = ["x", "y", "width"].map((name) => Number(rect.getAttribute(name)));
  return { group, rect, text, x, y, width, name: (title.textContent ?? "").split("\n")[0] };
});
const [root] = boxes;
const searchButton = document.getElementById("search");

/** @typedef {typeof root} FlameBox */

/**
 * @param {FlameBox} outer
 * @param {FlameBox} inner
 */
function holds(outer, inner) {
  const within =
    inner.x >= outer.x - SLACK && inner.x + inner.width <= outer.x + outer.width + SLACK;
  return within && inner.y >= outer.y;
}

/**
 * @param {FlameBox} box
 * @param {number} x
 * @param {number} width
 */
function place(box, x, width) {
  const room = Math.floor((width - 2 * TEXT_MARGIN) / LETTER_WIDTH);
  const shortened = room < 3 ? "" : `${box.name.slice(0, room - 1)}…`;
  box.rect.setAttribute("x", String(x));
  box.rect.setAttribute("width", String(width));
  box.text.setAttribute("x", String(x + TEXT_MARGIN));
  box.text.textContent = box.name.length > room ? shortened : box.name;
}

/** @param {FlameBox} target */
function zoom(target) {
  const scale = root.width / target.width;
  for (const box of boxes) {
    box.group.classList.toggle("outside", !holds(box, target) && !holds(target, box));
    if (holds(box, target)) place(box, root.x, root.width);
    else if (holds(target, box)) place(box, root.x + (box.x - target.x) * scale, box.width * scale);
  }
}

/** @param {string} text */
function search(text) {
  let matched = 0;
  let coveredTo = 0;
  for (const box of boxes) {
    const matches = box !== root && box.name.toLowerCase().includes(text.toLowerCase());
    box.group.classList.toggle("faded", text !== "" && !matches);
    // Boxes come depth first, so one that starts within a match is one of its callees.
    if (matches && box.x >= coveredTo - SLACK) {
      matched += box.width;
      coveredTo = box.x + box.width;
    }
  }
  const found = `"${text}" is in ${((100 * matched) / root.width).toFixed(1)}%`;
  if (searchButton) searchButton.textContent = text ? found : "Search";
}

function askForSearch() {
  search(prompt("Search for a function") ?? "");
}

for (const box of boxes) box.group.addEventListener("click", () => zoom(box));
searchButton?.addEventListener("click", askForSearch);
addEventListener("keydown", (event) => {
  if (event.key === "/") askForSearch();
  if (event.key === "Escape") zoom(root);
});
search("");
