// One step or window of a timeline, laid out in rows. `report/timeline/tab_scripts.sql` writes what is read here.

import { phaseName } from "podlake/phases";

/** @import { Row } from "podlake/types" */

/**
 * @typedef {object} Packed A scene as it is written. Times are nanoseconds from its `origin`.
 * @property {number} scene
 * @property {number} origin On the capture's clock.
 * @property {number} length
 * @property {number | null} longestMerged
 * @property {[host: string, method: string][]} hosts
 * @property {[host: string, section: string, track: string, id: string][]} tracks
 * @property {number[]} slices
 * @property {number[][]} members For each merged slice, some kinds, each followed by the count of events like it.
 * @property {Row[]} path
 * @property {number} stretches How many the whole path has.
 */

/**
 * @typedef {object} Slice
 * @property {string} id Its name in the address. A recorded event's is `host:event_id`.
 * @property {number} start
 * @property {number} end
 * @property {string} name
 * @property {number} events Above 1, it stands for so many brief events, and has the facts of the longest.
 * @property {boolean} [isRecorded] It is no bar that sums events up, as those of the critical path do.
 * @property {Row} facts
 * @property {[facts: Row, events: number][]} [members] What a merged slice holds.
 * @property {string} where
 */

/**
 * @typedef {object} Section A device, or a host's CPU.
 * @property {string} label
 * @property {Slice[]} path
 * @property {{ track: string, id: string, slices: Slice[] }[]} rows
 */

/** @typedef {[from: number, until: number]} Span */
/** @typedef {{ span: Span, path: Slice[], sections: Section[], slices: Slice[] }} Scene */

const NUMBERS_PER_SLICE = 7;

/**
 * Lays out a scene's tracks, or those of one host.
 * @param {Packed} packed
 * @param {Row[]} kinds
 * @param {string | null} onlyHost
 * @param {number} [origin] The time at which the scene starts.
 * @returns {Scene}
 */
export function layOut(packed, kinds, onlyHost, origin = 0) {
  const path = packed.path.map((facts) => {
    const [start, end, where] = [origin + facts.start, origin + facts.end, `${facts.host} · ${facts.device}`];
    const name = `${phaseName(facts.phase)} on ${facts.host}${facts.name ? `: ${facts.name}` : ""}`;
    return { id: `p${facts.position}`, start, end, name, events: 1, facts, where };
  });
  const onTrack = slicesByTrack(packed, kinds, origin);
  const numbered = packed.tracks.map(([host, section, track, id], index) => ({ host, section, track, id, index }));
  const shown = numbered.filter(({ host }) => onlyHost == null || host === onlyHost);
  const sections = [...Map.groupBy(shown, ({ host, section }) => `${host} · ${section}`)].map(([label, tracks]) => ({
    label,
    path: path.filter(({ where }) => where === label),
    rows: tracks.flatMap(({ track, id, index }) => stacked(onTrack[index]).map((slices) => ({ track, id, slices }))),
  }));
  const slices = [...path, ...sections.flatMap(({ rows }) => rows.flatMap((row) => row.slices))];
  return { span: [origin, origin + packed.length], path, sections, slices };
}

/**
 * @param {Packed} packed
 * @param {Row[]} kinds
 * @param {number} origin
 */
function slicesByTrack({ slices, tracks, members }, kinds, origin) {
  /** @type {Slice[][]} */
  const found = tracks.map(() => []);
  const places = tracks.map((parts) => parts.slice(0, 3).join(" · "));
  for (let at = 0, merged = 0; at < slices.length; at += NUMBERS_PER_SLICE) {
    const [track, offset, length, self, kind, events, event] = slices.slice(at, at + NUMBERS_PER_SLICE);
    const [start, [host, , , trackId]] = [origin + offset, tracks[track]];
    const held = events > 1 ? members[merged++] : undefined;
    found[track].push({
      id: event < 0 ? `${held ? "m" : "s"}${trackId}_${start}_${length}` : `${host}:${event}`,
      start,
      end: start + length,
      name: held ? `${events.toLocaleString("en-US")} brief events` : (kinds[kind].name ?? ""),
      events,
      isRecorded: event >= 0 || (held && !kinds[kind].is_summary),
      facts: { ...kinds[kind], self_ms: self < 0 ? null : self / 1e6 },
      members: held?.flatMap((each, index) => (index % 2 ? [] : [[kinds[each], held[index + 1]]])),
      where: places[track],
    });
  }
  return found;
}

/**
 * Puts each of a track's slices in the row below all that it overlaps. Merged ones share the last row.
 * @param {Slice[]} slices By start, and before those that they enclose.
 */
function stacked(slices) {
  /** @type {Slice[][]} */
  const rows = [];
  for (const slice of slices.filter(({ events }) => events === 1)) {
    /** @param {Slice[]} row */
    const endOf = (row) => row[row.length - 1].end;
    // It goes below the innermost slice around it, in the first row that is free.
    const parent = rows.findLastIndex((row) => endOf(row) > slice.start && endOf(row) >= slice.end);
    const free = rows.findIndex((row, index) => index > parent && endOf(row) <= slice.start);
    if (free < 0) rows.push([slice]);
    else rows[free].push(slice);
  }
  const merged = slices.filter(({ events }) => events > 1);
  return merged.length ? [...rows, merged] : rows;
}

/**
 * Gives the slices that have a text in any of their names, in the order of their starts. Each comes with a count, since
 * a merged one can hold many such events.
 * @param {Scene} scene
 * @param {string} text
 */
export function search({ slices }, text) {
  const sought = text.toLowerCase();
  /** @type {(facts: Row, shown?: string) => boolean} */
  const fits = ({ name, long_name, op_name, category, source_line }, shown) =>
    [shown, name, long_name, op_name, category, source_line].some((each) => each?.toLowerCase().includes(sought));
  /** @param {Slice} slice */
  const count = ({ name, facts, members }) =>
    members?.reduce((total, [kind, events]) => total + (fits(kind) ? events : 0), 0) ?? Number(fits(facts, name));
  /** @type {[Slice, number][]} */
  const counted = slices.map((slice) => [slice, count(slice)]);
  return new Map(counted.filter(([, events]) => events > 0).sort(([a], [b]) => a.start - b.start));
}
