// The lines that are drawn of a scene. Its sections fold, so that several hosts can be seen at once.

import { counted } from "podlake/format";

/** @import { Scene, Section, Slice } from "podlake/timeline/scene" */

/**
 * @typedef {object} Line A row of slices, or the heading of a section. The first line is the critical path.
 * @property {string} label
 * @property {string} [place] Its section or track, which another window of the same capture calls the same.
 * @property {Slice[]} slices
 * @property {Slice[]} [merged] Its track's merged events, if their own row is folded away. Without them it would look idle.
 * @property {Slice[]} [path] For a heading, the stretches of the critical path that lie in its section.
 * @property {string} [folds] For the heading of a section that can fold, the section's label.
 */

const LINES_IN_SIGHT = 27;
const FEWEST_ROWS = 2;
const BACKDROP = 1.5; // A slice of this many steps that fills the scene tells nothing of what goes on in it.

/**
 * Gives the rows that each folded section keeps: those in which the most time is spent. A small scene keeps all.
 * A track in which nothing happens is never kept, and neither are the profiler's marks of its own recording.
 * @param {Scene} scene
 * @param {number} stepLength
 */
export function telling({ sections, span: [from, until] }, stepLength) {
  /** @param {Slice} slice */
  const timeIn = ({ start, end, facts }) =>
    start <= from && end >= until && end - start > BACKDROP * stepLength
      ? 0
      : Math.min(Math.min(end, until) - Math.max(start, from), (facts.self_ms ?? Infinity) * 1e6);
  /** @param {Section["rows"][number]} row */
  const worth = ({ slices }) => slices.reduce((sum, slice) => sum + timeIn(slice), 0);
  const busy = sections
    .filter(({ label }) => !label.endsWith(" · Profiler"))
    .map(({ rows }) => [...Map.groupBy(rows, (row) => row.id).values()].filter((own) => own.some(worth)))
    .filter((tracks) => tracks.length);
  if (!busy.length) return new Set(sections.flatMap(({ rows }) => rows));
  const room = LINES_IN_SIGHT - sections.length;
  const isSmall = busy.length < 3 || busy.flat(2).length <= room;
  const kept = isSmall ? Infinity : Math.max(Math.floor(room / busy.length), FEWEST_ROWS);
  /** @param {Section["rows"][]} tracks */
  const best = (tracks) =>
    tracks
      .flatMap((own) =>
        own
          .map((row) => ({ row, score: row.track !== "Steps" ? worth(row) : kept > FEWEST_ROWS ? Infinity : 0 }))
          .sort((a, b) => b.score - a.score || 0)
          // A further row of one track tells less than the first of another.
          .map(({ row, score }, place) => ({ row, score: score / 2 ** place })),
      )
      .sort((a, b) => b.score - a.score || 0)
      .slice(0, kept)
      .map(({ row }) => row);
  return new Set(busy.flatMap(best));
}

/**
 * Lists the lines to draw.
 * @param {Scene} scene
 * @param {ReturnType<typeof telling>} kept
 * @param {(label: string) => boolean} isOpen
 * @param {(slice: Slice) => boolean} isWanted Its row shows in a folded section too.
 * @returns {Line[]}
 */
export function linesOf({ path, sections }, kept, isOpen, isWanted) {
  const below = sections.flatMap(({ label, rows, path }) => {
    const shown = rows.filter((row) => isOpen(label) || kept.has(row) || row.slices.some(isWanted));
    const hidden = rows.length - shown.length;
    const folds = rows.every((row) => kept.has(row)) ? undefined : label;
    const heading = hidden ? `▸ ${label}, and ${counted(hidden, "more row")}` : folds ? `▾ ${label}` : label;
    return [
      { label: heading, place: label, slices: [], path, folds },
      ...shown.map(({ track, id, slices }, at) => ({
        label: shown[at - 1]?.id === id ? "" : track,
        place: id,
        slices,
        merged:
          shown[at + 1]?.id === id || slices[0].events > 1
            ? undefined
            : rows.find((row) => row.id === id && row.slices[0].events > 1)?.slices,
      })),
    ];
  });
  return [{ label: "Critical path", slices: path }, ...below];
}

/**
 * Gives the slice of a line that is nearest to a time, and how far that is.
 * @param {Line | undefined} line
 * @param {number} time
 * @returns {[slice: Slice | undefined, distance: number]}
 */
export function nearest(line, time) {
  /** @type {[Slice | undefined, number]} */
  let best = [undefined, Infinity];
  for (const slice of line?.slices ?? []) {
    const distance = Math.max(slice.start - time, time - slice.end, 0);
    if (distance < best[1]) best = [slice, distance];
  }
  return best;
}

/**
 * Gives the slice beside another on its line, or the nearest on the next line that has any.
 * @param {Line[]} lines
 * @param {Slice} slice
 * @param {number[]} move Slices to the right, and lines down.
 */
export function neighbour(lines, slice, [right, down]) {
  const at = lines.findIndex(({ slices }) => slices.includes(slice));
  if (at < 0) return undefined;
  if (right) return lines[at].slices[lines[at].slices.indexOf(slice) + right];
  const beyond = down > 0 ? lines.slice(at + 1) : lines.slice(0, at).reverse();
  return nearest(
    beyond.find(({ slices }) => slices.length),
    (slice.start + slice.end) / 2,
  )[0];
}
