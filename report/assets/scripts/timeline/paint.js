// Paints the lines of a scene that are in sight. The time axis and the critical path stay on top.

/* global devicePixelRatio */

import { color } from "podlake/charts";
import { phaseColor } from "podlake/phases";

/** @import { Line } from "podlake/timeline/lines" */
/** @import { Slice } from "podlake/timeline/scene" */

/**
 * @typedef {object} View What is in sight, and what stands out.
 * @property {number} from
 * @property {number} until
 * @property {number} width
 * @property {number} height
 * @property {number} scrolled Pixels.
 * @property {Slice} [chosen]
 * @property {Map<Slice, number>} [matches]
 */

export const AXIS = 22;
export const LINE = 18;
// The colours of the phases mean something, so an event has one only if its phase is certain. Tints tell others apart.
const TINTS = [0.3, 0.4, 0.5, 0.6];
/** @type {Record<string, string | undefined>} */
export const PHASE_OF_WORK = { kernel: "compute", collective: "collective" };
const TICK_PIXELS = 90;
const LETTER = 6.2; // The mean width of one.

/**
 * Gives the width of the tracks' labels.
 * @param {number} width
 */
export const gutter = (width) => (width < 600 ? Math.min(84, width / 2) : 170);

/**
 * Gives the line at a height on the canvas.
 * @param {number} y
 * @param {number} scrolled
 */
export const lineAt = (y, scrolled) => Math.floor((y - AXIS + (y < AXIS + LINE ? 0 : scrolled)) / LINE);

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Line[]} lines
 * @param {View} view
 */
export function paint(canvas, lines, view) {
  const { width, height, scrolled } = view;
  if (width < 1) return;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.textBaseline = "middle";
  const brush = new Brush(pen, view, getComputedStyle(canvas).fontFamily);
  const last = Math.min(lineAt(height, scrolled), lines.length - 1);
  for (let line = lineAt(AXIS + LINE, scrolled); line <= last; line++)
    brush.line(lines[line], AXIS + line * LINE - scrolled);
  brush.box(color("card"), 0, 0, width, AXIS + LINE);
  if (lines[0].slices.length) brush.line(lines[0], AXIS);
  brush.axis();
}

class Brush {
  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {View} view
   * @param {string} font
   */
  constructor(pen, view, font) {
    this.pen = pen;
    this.view = view;
    this.font = font;
    this.left = gutter(view.width);
    this.colors = Object.fromEntries(
      ["text", "muted", "faint", "line", "grey", "red", "slate", "card", "link"].map((name) => [name, color(name)]),
    );
  }

  /**
   * Gives a time's place on the canvas, or the edge beyond which it lies.
   * @param {number} time
   */
  x(time) {
    const { from, until, width } = this.view;
    return this.left + Math.min(Math.max((time - from) / (until - from), 0), 1) * (width - this.left);
  }

  /** @type {(fill: string, x: number, y: number, width: number, height: number, alpha?: number) => void} */
  box(fill, x, y, width, height, alpha = 1) {
    Object.assign(this.pen, { fillStyle: fill, globalAlpha: alpha });
    this.pen.fillRect(x, y, width, height);
  }

  /** @type {(text: string, fill: string, x: number, y: number, room: number, weight?: number) => void} */
  text(text, fill, x, y, room, weight = 400) {
    const letters = Math.floor(room / LETTER);
    if (letters < Math.min(text.length, 4)) return;
    Object.assign(this.pen, { fillStyle: fill, globalAlpha: 1, font: `${weight} 11px ${this.font}` });
    this.pen.fillText(text.length > letters ? `${text.slice(0, letters - 1)}…` : text, x, y + LINE / 2, room);
  }

  /**
   * @param {Line} line
   * @param {number} y
   */
  line({ label, slices, path, merged = [] }, y) {
    const { text, muted, faint, grey, red } = this.colors;
    const { width, from, until } = this.view;
    const isHeading = path != null;
    if (label) this.box(faint, 0, y, width, isHeading ? LINE : 1);
    for (const { start, end } of path ?? []) this.box(red, this.x(start), y + LINE - 4, this.x(end) - this.x(start), 4);
    this.text(label, isHeading ? text : muted, 4, y, (isHeading ? width : this.left) - 8, isHeading ? 600 : 400);
    for (const { start, end } of merged) this.box(grey, this.x(start), y + LINE - 5, this.x(end) - this.x(start), 4);
    for (const slice of slices) if (slice.end >= from && slice.start <= until) this.slice(slice, y);
  }

  /**
   * @param {Slice} slice
   * @param {number} y
   */
  slice(slice, y) {
    const { chosen, matches } = this.view;
    const x = this.x(slice.start);
    const room = this.x(slice.end) - x;
    const width = room > 3 ? room - 1 : Math.max(room, 0.75);
    const { text, muted, card, link } = this.colors;
    const isMatch = matches?.has(slice);
    const [fill, alpha] = isMatch ? [text, 1] : this.fill(slice);
    this.box(fill, x, y + 1, width, LINE - 2, matches && !isMatch ? 0.12 : Math.max(alpha, room < 3 ? 0.8 : 0));
    this.text(slice.name, isMatch ? card : matches ? muted : text, x + 3, y, width - 6);
    if (slice !== chosen) return;
    Object.assign(this.pen, { strokeStyle: link, globalAlpha: 1, lineWidth: 3 });
    this.pen.strokeRect(x - 1, y, width + 2, LINE);
  }

  /**
   * Gives a colour and its opacity. Names that differ only in their numbers share them.
   * @param {Slice} slice
   * @returns {[string, number]}
   */
  fill({ name, events, facts }) {
    if (events > 1) return [this.colors.grey, 0.55];
    let hash = 0;
    for (const letter of name.slice(0, 40).replace(/\d/g, "")) hash = (hash * 31 + letter.charCodeAt(0)) % 65521;
    const [phase, tint] = [facts.phase ?? PHASE_OF_WORK[facts.work], TINTS[hash % TINTS.length]];
    if (!phase) return [this.colors.slate, tint];
    return [(this.colors[`phase ${phase}`] ??= phaseColor(phase)), facts.phase ? 0.55 : tint];
  }

  axis() {
    const { from, until, width, height } = this.view;
    const power = Math.min(Math.floor(Math.log10(Math.max(until, -from, 1)) / 3), 2);
    const pixels = Math.max(TICK_PIXELS, (String(Math.round(until)).length + 6) * LETTER);
    const least = Math.max(((until - from) * pixels) / (width - this.left), 1);
    const decade = 10 ** Math.floor(Math.log10(least));
    const step = decade * ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10);
    for (let time = Math.ceil(from / step) * step; time < until; time += step) {
      const [x, label] = [this.x(time), `${time / 1000 ** power} ${["ns", "µs", "ms"][power]}`];
      this.box(this.colors.muted, x, 4, 1, height, 0.15);
      if (x + label.length * LETTER + 4 < width) this.text(label, this.colors.muted, x + 4, 0, width);
    }
    this.box(this.colors.line, 0, AXIS + LINE - 1, width, 1);
  }
}
