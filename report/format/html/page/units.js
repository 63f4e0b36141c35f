// Weights, shares and times as text.

import { profile } from "./profile.js";
import { state } from "./state.js";

/** @typedef {[number, string][]} Scale */

/** @type {Scale} */
const TIME_SCALE = [
  [3.6e12, " h"],
  [6e10, " min"],
  [1e9, " s"],
  [1e6, " ms"],
  [1e3, " µs"],
  [1, " ns"],
];

/** @type {Scale} */
const COUNT_SCALE = [
  [1e12, " T"],
  [1e9, " G"],
  [1e6, " M"],
  [1e3, " k"],
];

/**
 * @param {number} value
 * @param {Scale} scale
 */
function scaledText(value, scale) {
  const [size, suffix] = scale.find(([least]) => value >= least) ?? [1, ""];
  const scaled = value / size;
  if (size === 1) return Math.round(scaled) + suffix;
  return scaled.toFixed(scaled < 10 ? 2 : scaled < 100 ? 1 : 0) + suffix;
}

export function eventIsTime() {
  return profile.events[state.event].unit === "nanoseconds";
}

/** @param {number} weight In the unit of the chosen event. */
export function weightText(weight) {
  return scaledText(weight, eventIsTime() ? TIME_SCALE : COUNT_SCALE);
}

/** @param {number} milliseconds */
export function durationText(milliseconds) {
  return scaledText(milliseconds * 1e6, TIME_SCALE);
}

/** @param {number} count */
export function samplesText(count) {
  return `${count.toLocaleString("en")} sample${count === 1 ? "" : "s"}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percentText(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/**
 * @param {number} now
 * @param {number} before
 */
export function changeText(now, before) {
  const size = weightText(Math.abs(now - before));
  if (size === "0") return "same";
  const signed = (now > before ? "+" : "−") + size;
  if (!before || !now) return `${signed} (${now ? "new" : "gone"})`;
  return `${signed} (${percentText(Math.abs(now - before), before)})`;
}

/**
 * As "2026-12-25 05:04:00", in UTC.
 * @param {number} offset Milliseconds since the profile's start.
 */
export function dateText(offset) {
  return new Date(profile.start + offset).toISOString().slice(0, 19).replace("T", " ");
}
