// The bar that shares the height between the flame graph and the tables.

import { byId } from "./dom.js";

const splitter = byId("splitter", HTMLElement);

/** @param {number} percent The flame graph's. */
function shareHeight(percent) {
  splitter.ariaValueNow = String(Math.min(Math.max(Math.round(percent), 15), 90));
  document.body.style.setProperty("--upper", splitter.ariaValueNow);
}

export function startSplitter() {
  splitter.onpointerdown = (event) => {
    splitter.setPointerCapture(event.pointerId);
    event.preventDefault();
  };
  splitter.onpointermove = (event) => {
    if (!splitter.hasPointerCapture(event.pointerId)) return;
    const { top } = byId("upper", HTMLElement).getBoundingClientRect();
    const { bottom } = byId("lower", HTMLElement).getBoundingClientRect();
    shareHeight((100 * (event.clientY - top)) / (bottom - top));
  };
  splitter.onkeydown = (event) => {
    const step = { ArrowUp: -5, ArrowDown: 5 }[event.key];
    if (step) shareHeight(Number(splitter.ariaValueNow) + step);
  };
  shareHeight(60);
}
