// Small chores on the document. Text only ever enters it as text nodes, so no name is markup.

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function byId(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * A cell with a figure, over a bar that fills `share` of it.
 * @param {string} text
 * @param {number} share
 */
export function barCell(text, share) {
  const cell = element("td", { className: "figure bar" }, text);
  cell.style.setProperty("--share", `${100 * share}%`);
  return cell;
}

/** @param {string} text */
export function emptyNotice(text) {
  return element("p", { className: "empty" }, text);
}

/**
 * Sizes a canvas for this screen and clears it. Drawing is then in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function freshCanvas(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d");
  if (!context) throw new Error("this browser cannot draw on a canvas");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.textBaseline = "middle";
  // Without ligatures, which would turn 0x3 into a product and -> into an arrow.
  context.textRendering = "optimizeSpeed";
  return context;
}

const tooltip = byId("tooltip", HTMLElement);

/**
 * @param {{clientX: number, clientY: number}} point
 * @param {string} heading
 * @param {[string, string][]} rows
 */
export function showTooltip(point, heading, rows) {
  const terms = rows.flatMap(([term, text]) => [element("dt", {}, term), element("dd", {}, text)]);
  tooltip.replaceChildren(element("strong", {}, heading), element("dl", {}, ...terms));
  tooltip.hidden = false;
  const left = Math.min(point.clientX + 14, innerWidth - tooltip.offsetWidth - 8);
  const fitsBelow = point.clientY + 18 + tooltip.offsetHeight < innerHeight;
  const top = fitsBelow ? point.clientY + 18 : point.clientY - tooltip.offsetHeight - 10;
  tooltip.style.transform = `translate(${Math.max(left, 0)}px, ${Math.max(top, 0)}px)`;
}

export function hideTooltip() {
  tooltip.hidden = true;
}

/**
 * Tells a screen reader what a key did on a canvas.
 * @param {string} text
 */
export function announce(text) {
  byId("announcer", HTMLElement).textContent = text;
}
