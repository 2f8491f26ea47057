// A scene to zoom, pan, search and pick from, by pointer or by keys. All of that is in the address.

import { asked, go, refill, watch } from "podlake/address";
import { checkbox, searchBox } from "podlake/controls";
import { fill, h, onResize } from "podlake/elements";
import { duration } from "podlake/format";
import { linesOf, nearest, neighbour, telling } from "podlake/timeline/lines";
import { AXIS, gutter, LINE, lineAt, paint } from "podlake/timeline/paint";
import { search } from "podlake/timeline/scene";
import { around, spanOf, spanText as textWithin } from "podlake/timeline/spans";

/** @import { Line } from "podlake/timeline/lines" */
/** @import { Scene, Slice, Span } from "podlake/timeline/scene" */
/** @import { Child } from "podlake/types" */

/** @typedef {{ id: string, start: number, end: number }} Target */

/**
 * @typedef {object} Source What a viewer shows: a step that the page has, or whatever a server has.
 * @property {[span: string, event: string]} keys Its keys in the address.
 * @property {Scene} scene What is at hand.
 * @property {Span} home What is shown unless the address says otherwise.
 * @property {Span} bounds
 * @property {(text: string) => Promise<{ total: number, words: Child }>} count Says how many events have a text.
 * @property {(text: string, direction: number, from: number) => Promise<Target | undefined>} next Gives the match after
 *   the chosen event, or else after a time.
 * @property {(slice: Slice | undefined) => Promise<Child>} describe Draws the details of what is chosen.
 * @property {(stage: HTMLElement, changed: () => void) => void} [follow] Fetches the scene that the address asks for.
 */

export const FIND = "find";
const [ALL_ROWS, UNFOLDED] = ["all-rows", "unfolded"];
const NEAR_PIXELS = 3;
/** @type {Record<string, number[] | undefined>} */
const ARROWS = { ArrowRight: [1, 0], ArrowLeft: [-1, 0], ArrowDown: [0, 1], ArrowUp: [0, -1] };

/**
 * Makes the viewer of a source.
 * @param {Source} source
 */
export function viewer(source) {
  const [SPAN, EVENT] = source.keys;
  const canvas = h("canvas");
  const sheet = h("", canvas);
  /** @type {Line[]} */
  let lines = [];
  const stage = h(".timeline", { tabIndex: 0, role: "application", aria: { label: "Timeline" } }, sheet);
  const [details, found] = [h(".picked", { role: "status" }), h("span.note", { role: "status" })];
  stage.classList.toggle("live", source.follow != null);
  /** @type {Map<Slice, number> | undefined} */
  let matches;
  const chosen = () => source.scene.slices.find(({ id }) => id === asked(EVENT));
  const flipped = () => asked(UNFOLDED)?.split("\n") ?? [];
  const plotWidth = () => stage.clientWidth - gutter(stage.clientWidth);

  const span = () => spanOf(source);
  /** @type {(from: number, length: number) => string | null} */
  const spanText = (from, length) => textWithin(source, from, length);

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
  async function nextMatch(direction) {
    const text = asked(FIND);
    try {
      const match = text && (await source.next(text, direction, chosen()?.start ?? span()[0]));
      if (match && text === asked(FIND)) go(around(source, match), { isGesture: true });
    } catch (error) {
      fill(found, /** @type {Error} */ (error).message);
    }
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

  /** Lists the lines anew, and keeps the track at the top in its place. */
  function listLines() {
    const [{ scene, home }, text] = [source, asked(FIND)];
    matches = text ? search(scene, text) : undefined;
    const [wanted, labels] = [new Set([chosen(), ...(matches?.keys() ?? [])]), flipped()];
    const top = stage.scrollTop > 0 ? lines[lineAt(AXIS + LINE, stage.scrollTop)]?.place : undefined;
    const lineOfTop = () => lines.findIndex(({ place }) => place === top);
    const below = stage.scrollTop - lineOfTop() * LINE;
    lines = linesOf(
      scene,
      telling(scene, home[1] - home[0]),
      (label) => labels.includes(label) !== (asked(ALL_ROWS) != null),
      (slice) => wanted.has(slice),
    );
    sheet.style.height = `${AXIS + lines.length * LINE + 4}px`;
    if (top != null && lineOfTop() > 0) stage.scrollTop = below + lineOfTop() * LINE;
    all.hidden = !lines.some(({ folds }) => folds);
  }

  function draw() {
    if (!stage.isConnected) return;
    const [[from, until], width, height] = [span(), stage.clientWidth, stage.clientHeight];
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    paint(canvas, lines, { from, until, width, height, scrolled: stage.scrollTop, chosen: chosen(), matches });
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
  for (const step of steps) step.hidden = true;
  const all = checkbox("All rows", ALL_ROWS);
  watch(found, [FIND], () => {
    const text = asked(FIND);
    const counting = async () => {
      const { total, words } = text ? await source.count(text) : { total: 0, words: null };
      if (text === asked(FIND)) for (const step of steps) step.hidden = !total;
      return words;
    };
    fillLater(found, counting());
  });
  let described = chosen();
  const describe = () => fillLater(details, source.describe((described = chosen())));
  watch(details, [EVENT], describe);

  let [seen, seenScene, wasChosen] = ["", source.scene, chosen()?.id];
  function update() {
    const listed = JSON.stringify([EVENT, FIND, ALL_ROWS, UNFOLDED].map(asked));
    const isNewScene = seenScene !== (seenScene = source.scene);
    if (seen !== (seen = listed) || isNewScene) listLines();
    if (wasChosen !== (wasChosen = chosen()?.id) || isNewScene) scrollToChosen();
    if (!described && chosen() && isNewScene) describe();
    const [from, until] = span();
    zooms[1].ariaDisabled = String(until - from >= source.bounds[1] - source.bounds[0]);
    zooms[2].ariaDisabled = String(from === source.home[0] && until === source.home[1]);
    draw();
  }
  watch(stage, [SPAN, EVENT, FIND, ALL_ROWS, UNFOLDED], () => {
    update();
    source.follow?.(stage, update);
  });
  return [h(".tools", box, steps, found, h("span.spacer"), all, zooms), stage, details];
}

/** @type {WeakMap<HTMLElement, Promise<Child>>} */
const awaited = new WeakMap();

/**
 * Fills a box with what is on its way, or with why that failed, unless something else has been asked for since.
 * @param {HTMLElement} box
 * @param {Promise<Child>} coming
 */
async function fillLater(box, coming) {
  awaited.set(box, coming);
  box.ariaBusy = "true";
  const content = await coming.catch((/** @type {Error} */ error) => error.message);
  if (awaited.get(box) !== coming) return;
  refill(box, content);
  box.ariaBusy = "false";
}
