// One function in detail: its callers and callees, its source, or its assembly.

import { frameSwatch } from "./colours.js";
import { byId, element, emptyNotice } from "./dom.js";
import { baseName, imageOf, profile } from "./profile.js";
import { eachOutermost, eachSelected, remembered, selected, selectionKey } from "./selection.js";
import { state, update } from "./state.js";
import { detailedFrame, nameCell, weightCells } from "./table.js";
import { percentText, weightText } from "./units.js";

const MOST_RELATIVES = 100;

const detailsPane = byId("details", HTMLElement);

/**
 * @param {number} frame
 * @param {"callers" | "callees"} side
 */
function relativesOf(frame, side) {
  const { tree, now } = selected();
  /** @type {Map<number, number>} */
  const weights = new Map();
  const relativeAt = (/** @type {number} */ node) => {
    if (!tree.parent[node] || !now.nodes.total[node]) return -1;
    const [caller, callee] = [tree.frame[tree.parent[node]], tree.frame[node]];
    if (side === "callers") return callee === frame ? caller : -1;
    return caller === frame ? callee : -1;
  };
  eachOutermost(tree, relativeAt, (node, relative) => {
    weights.set(relative, (weights.get(relative) ?? 0) + now.nodes.total[node]);
  });
  return [...weights].sort((a, b) => b[1] - a[1]);
}

/**
 * @param {number} frame
 * @param {"callers" | "callees"} side
 */
function relativesList(frame, side) {
  const whole = selected().now.frames.total[frame];
  const relatives = relativesOf(frame, side);
  const rows = relatives.slice(0, MOST_RELATIVES).map(([relative, weight]) => {
    const row = element("tr", { tabIndex: 0 }, ...weightCells(weight, whole), nameCell(relative));
    row.onclick = () => update({ frame: relative });
    row.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      row.click();
      detailsPane.focus();
    };
    return row;
  });
  const left = relatives.length - rows.length;
  return element(
    "section",
    { id: side },
    element("h3", {}, side === "callers" ? "Called by" : "Calls"),
    rows.length ? element("table", {}, element("tbody", {}, ...rows)) : emptyNotice("Nothing."),
    left ? emptyNotice(`And ${left} lighter ones.`) : "",
  );
}

/**
 * Inlined code has no address of its own, so it is shown in the function where it weighs most.
 * @param {number} frame
 */
function hostOf(frame) {
  if (!profile.frames[frame].inlined) return frame;
  const { tree, now } = selected();
  let heaviest = 0;
  tree.frame.forEach((at, node) => {
    if (at === frame && (!heaviest || now.nodes.total[node] > now.nodes.total[heaviest]))
      heaviest = node;
  });
  while (profile.frames[tree.frame[heaviest]].inlined) heaviest = tree.parent[heaviest];
  return tree.frame[heaviest];
}

/**
 * @param {number} frame
 * @param {import("./profile.js").CodeRow[]} listing
 * @param {"source" | "assembly"} kind
 */
function codeTable(frame, listing, kind) {
  const { hits, places } = profile;
  const weights = listing.map(() => 0);
  let whole = 0;
  eachSelected(hits, {}, (row) => {
    const place = places[hits.at[row]];
    if (place.frame !== frame) return;
    whole += hits.weight[row];
    if (place[kind] >= 0) weights[place[kind]] += hits.weight[row];
  });
  const hottest = weights.reduce((a, b) => Math.max(a, b), 1);
  const rows = listing.map(({ where, text, heading }, index) => {
    if (heading) {
      const file = element("td", { colSpan: 3, title: text }, baseName(text));
      return element("tr", { className: "file" }, file);
    }
    const weight = weights[index];
    const row = element(
      "tr",
      { className: weight === hottest ? "hottest" : "", title: weight ? weightText(weight) : "" },
      element("td", { className: "figure" }, weight ? percentText(weight, whole) : ""),
      element("td", { className: "figure quiet" }, where),
      element("td", {}, text),
    );
    row.style.setProperty("--heat", `${(45 * weight) / hottest}%`);
    return row;
  });
  return element("table", { className: "code" }, element("tbody", {}, ...rows));
}

/**
 * @param {number} frame
 * @param {"source" | "assembly"} kind
 */
function codeView(frame, kind) {
  const host = hostOf(frame);
  const code = profile.code.find((candidate) => candidate.frame === host);
  if (!code)
    return emptyNotice(
      "The page holds code only for the functions with the most samples of their own.",
    );
  const listing = code[kind];
  if (typeof listing === "string") return emptyNotice(listing);
  return codeTable(host, listing, kind);
}

/** @param {number} frame */
function renderDetailsHeading(frame) {
  const { name } = profile.frames[frame];
  const heading = byId("details-name", HTMLElement);
  const host = hostOf(frame);
  const where =
    host === frame ? baseName(imageOf(frame)) : `inlined in ${profile.frames[host].name}`;
  heading.replaceChildren(
    frameSwatch(frame),
    name,
    element("small", { className: "quiet" }, where),
  );
  heading.title = `${name}\n${imageOf(frame)}`;
}

export const renderDetails = remembered(
  () => [selectionKey(), detailedFrame(), state.pane],
  () => {
    const frame = detailedFrame();
    renderDetailsHeading(frame);
    if (!frame) {
      detailsPane.replaceChildren(emptyNotice("Choose a function."));
    } else if (state.pane === "source" || state.pane === "assembly") {
      detailsPane.replaceChildren(codeView(frame, state.pane));
    } else {
      const lists = [relativesList(frame, "callers"), relativesList(frame, "callees")];
      detailsPane.replaceChildren(...lists);
    }
    const hottest = detailsPane.querySelector(".hottest");
    const middle = detailsPane.clientHeight / 2;
    detailsPane.scrollTop = hottest instanceof HTMLElement ? hottest.offsetTop - middle : 0;
  },
);
