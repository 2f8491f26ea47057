// A scene to zoom, pan, search and pick from, by pointer or by keys. All of that is in the address.

import { asked, go, watch } from "podlake/address";
import { checkbox, searchBox } from "podlake/controls";
import { fill, h, onResize } from "podlake/elements";
import { counted, duration } from "podlake/format";
import { linesOf, nearest, neighbour, telling } from "podlake/timeline/lines";
import { AXIS, gutter, LINE, lineAt, paint } from "podlake/timeline/paint";
import { search } from "podlake/timeline/scene";

/** @import { Line } from "podlake/timeline/lines" */
/** @import { Scene, Slice } from "podlake/timeline/scene" */
/** @import { Child } from "podlake/types" */

const [FIND, ALL_ROWS, UNFOLDED] = ["find", "all-rows", "unfolded"];
const SHORTEST_NS = 20;
const NEAR_PIXELS = 3;
/** @type {Record<string, number[] | undefined>} */
const ARROWS = { ArrowRight: [1, 0], ArrowLeft: [-1, 0], ArrowDown: [0, 1], ArrowUp: [0, -1] };

/**
 * Makes the viewer of a scene.
 * @param {Scene} scene
 * @param {string} name Starts its keys in the address.
 * @param {(slice: Slice | undefined) => Child} describe Draws the details of the chosen slice.
 */
export function viewer(scene, name, describe) {
  const [SPAN, EVENT] = [`${name}.span`, `${name}.event`];
  const [canvas, kept] = [h("canvas"), telling(scene)];
  const sheet = h("", canvas);
  /** @type {Line[]} */
  let lines = [];
  const stage = h(".timeline", { tabIndex: 0, role: "application", aria: { label: "Timeline" } }, sheet);
  const [details, found] = [h(".picked", { role: "status" }), h("span.note", { role: "status" })];
  /** @type {Slice[] | undefined} */
  let matches;
  const chosen = () => scene.slices.find(({ id }) => id === asked(EVENT));
  const flipped = () => asked(UNFOLDED)?.split("\n") ?? [];
  const plotWidth = () => stage.clientWidth - gutter(stage.clientWidth);

  /** @returns {[from: number, until: number]} */
  function span() {
    const [from, until] = (asked(SPAN) ?? "").split("-").map(Number);
    return from < until && until <= scene.length ? [from, until] : [0, scene.length];
  }

  /**
   * Writes a span for the address, moved to lie within the scene.
   * @param {number} from
   * @param {number} length
   */
  function spanText(from, length) {
    const kept = Math.round(Math.max(length, SHORTEST_NS));
    const first = Math.round(Math.min(Math.max(from, 0), scene.length - kept));
    return kept < scene.length ? `${first}-${first + kept}` : null;
  }

  /**
   * @param {number} factor
   * @param {number} [at] The time that keeps its place. By default the chosen slice's, or the middle.
   */
  function zoom(factor, at) {
    const [[from, until], slice] = [span(), chosen()];
    const [first, last] = slice && slice.end > from && slice.start < until ? [slice.start, slice.end] : [from, until];
    at ??= (Math.max(first, from) + Math.min(last, until)) / 2;
    go({ [SPAN]: spanText(at - (at - from) * factor, (until - from) * factor) }, { isGesture: true });
  }

  /** @param {number} share Of the width. */
  function pan(share, [from, until] = span()) {
    go({ [SPAN]: spanText(from + share * (until - from), until - from) }, { isGesture: true });
  }

  /** @param {Slice | undefined} slice */
  function zoomTo(slice) {
    if (slice) go({ [SPAN]: spanText(slice.start - 0.1 * (slice.end - slice.start), 1.2 * (slice.end - slice.start)) });
  }

  /**
   * Chooses a slice, and brings it into sight.
   * @param {Slice | undefined} slice
   */
  function walkTo(slice) {
    if (!slice) return;
    const [from, until] = span();
    const first = slice.end < from || slice.start > until ? slice.start - (until - from) / 2 : from;
    go({ [EVENT]: slice.id, [SPAN]: spanText(first, until - from) }, { isGesture: true });
  }

  /** @param {number} direction */
  function nextMatch(direction) {
    const at = matches?.findIndex(({ id }) => id === asked(EVENT)) ?? -1;
    walkTo(matches?.at(at < 0 ? Math.min(direction, 0) : (at + direction) % matches.length));
  }

  /** @param {MouseEvent} event */
  function pointedAt({ offsetX, offsetY }) {
    const [from, until] = span();
    const perPixel = (until - from) / plotWidth();
    const time = from + (offsetX - gutter(stage.clientWidth)) * perPixel;
    const line = lines[lineAt(offsetY, stage.scrollTop)];
    const [slice, distance] = nearest(line, time);
    return { time, line, slice: time >= from && distance <= NEAR_PIXELS * perPixel ? slice : undefined };
  }

  /**
   * Opens a section, or folds it. The address lists those that differ from the rest.
   * @param {string} label
   */
  function flip(label) {
    const others = flipped().filter((each) => each !== label);
    go({ [UNFOLDED]: (flipped().includes(label) ? others : [...others, label]).join("\n") || null });
  }

  function listLines() {
    const [wanted, labels] = [new Set([chosen(), ...(matches ?? [])]), flipped()];
    lines = linesOf(
      scene,
      kept,
      (label) => labels.includes(label) !== (asked(ALL_ROWS) != null),
      (slice) => wanted.has(slice),
    );
    sheet.style.height = `${AXIS + lines.length * LINE + 4}px`;
  }

  function draw() {
    if (!stage.isConnected) return;
    const [[from, until], width, height] = [span(), stage.clientWidth, stage.clientHeight];
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    const marked = { chosen: chosen(), matches: matches && new Set(matches) };
    paint(canvas, lines, { from, until, width, height, scrolled: stage.scrollTop, ...marked });
  }

  function scrollToChosen() {
    const slice = chosen();
    const line = slice ? lines.findIndex(({ slices }) => slices.includes(slice)) : 0;
    if (line < 1) return;
    const [lowest, highest] = [AXIS + (line + 1) * LINE - stage.clientHeight, (line - 1) * LINE];
    stage.scrollTop = Math.min(Math.max(stage.scrollTop, lowest), highest);
  }

  /** @type {{ x: number, span: [number, number], hasMoved?: boolean } | undefined} */
  let drag;
  canvas.onpointerdown = ({ clientX, pointerId }) => {
    drag = { x: clientX, span: span() };
    canvas.setPointerCapture(pointerId);
  };
  canvas.onpointermove = (event) => {
    const { slice, line } = pointedAt(event);
    canvas.title = slice ? `${slice.name}\n${duration((slice.end - slice.start) / 1e9)}` : (line?.label ?? "");
    if (drag && event.buttons && (drag.hasMoved ||= Math.abs(event.clientX - drag.x) > NEAR_PIXELS))
      pan((drag.x - event.clientX) / plotWidth(), drag.span);
  };
  canvas.onclick = (event) => {
    const { slice, line } = pointedAt(event);
    if (drag?.hasMoved) return;
    if (line?.folds) flip(line.folds);
    else go({ [EVENT]: slice?.id });
  };
  canvas.ondblclick = (event) => zoomTo(pointedAt(event).slice);
  // The plain wheel scrolls, as everywhere on the page.
  canvas.onwheel = (event) => {
    const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) zoom(2 ** Math.min(Math.max(event.deltaY / 100, -1), 1), pointedAt(event).time);
    else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) pan(sideways / plotWidth());
    else return;
    event.preventDefault();
  };

  const reset = () => go({ [SPAN]: null });
  /** @type {Record<string, (() => void) | undefined>} */
  const keys = {
    w: () => zoom(0.5),
    s: () => zoom(2),
    a: () => pan(-0.2),
    d: () => pan(0.2),
    0: reset,
    n: () => nextMatch(1),
    N: () => nextMatch(-1),
    Enter: () => zoomTo(chosen()),
    Escape: () => go({ [EVENT]: null }),
  };
  stage.onkeydown = (event) => {
    const [move, slice] = [ARROWS[event.key], chosen()];
    if (event.altKey || event.ctrlKey || event.metaKey || !(move ?? keys[event.key])) return;
    event.preventDefault();
    if (move)
      walkTo(
        slice
          ? neighbour(lines, slice, move)
          : lines.flatMap((line) => line.slices).find(({ end }) => end >= span()[0]),
      );
    else keys[event.key]?.();
  };
  stage.onscroll = draw;
  onResize(stage, () => (scrollToChosen(), draw()));

  const box = searchBox("Find events", FIND);
  box.addEventListener("keydown", ({ key, shiftKey }) => key === "Enter" && nextMatch(shiftKey ? -1 : 1));
  /** @type {(text: string, label: string, onclick: () => void) => HTMLElement} */
  const button = (text, label, onclick) => h("button.tool", { onclick, title: label, aria: { label } }, text);
  const steps = [button("‹", "Previous match", () => nextMatch(-1)), button("›", "Next match", () => nextMatch(1))];
  const zooms = [
    button("+", "Zoom in", () => zoom(0.5)),
    button("−", "Zoom out", () => zoom(2)),
    button("Reset", "Reset the zoom", reset),
  ];
  const isMerged = scene.slices.some(({ events }) => events > 1);
  watch(found, [FIND], () => {
    const text = asked(FIND);
    matches = text ? search(scene, text) : undefined;
    fill(
      found,
      matches && `${counted(matches.length, "event")} found`,
      matches && isMerged && "; of merged ones, only the longest is searched",
    );
    for (const step of steps) step.hidden = !matches?.length;
  });
  watch(details, [EVENT], () => fill(details, describe(chosen())));
  let [seen, wasChosen] = ["", chosen()];
  watch(stage, [SPAN, EVENT, FIND, ALL_ROWS, UNFOLDED], () => {
    const listed = JSON.stringify([EVENT, FIND, ALL_ROWS, UNFOLDED].map(asked));
    if (seen !== (seen = listed)) listLines();
    if (wasChosen !== (wasChosen = chosen())) scrollToChosen();
    draw();
  });
  const all = lines.some(({ folds }) => folds) && checkbox("All rows", ALL_ROWS);
  const tools = h(".tools", box, steps, found, h("span.spacer"), all, zooms);
  watch(tools, [SPAN], () => {
    for (const outwards of zooms.slice(1)) outwards.ariaDisabled = String(span()[1] - span()[0] === scene.length);
  });
  return [tools, stage, details];
}
