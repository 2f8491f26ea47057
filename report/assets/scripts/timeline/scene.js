// One step of a timeline, laid out in rows. `report/timeline/tab_scripts.sql` writes what is read here.

import { phaseName } from "podlake/phases";

/** @import { Row } from "podlake/types" */

/**
 * @typedef {object} Packed A scene as it is written. Times are nanoseconds from its start.
 * @property {number} scene
 * @property {number} length
 * @property {number | null} longestMerged
 * @property {[host: string, method: string][]} hosts
 * @property {[host: string, section: string, track: string][]} tracks
 * @property {number[]} slices
 * @property {Row[]} path
 * @property {number} stretches How many the whole path has.
 */

/**
 * @typedef {object} Slice
 * @property {string} id Its name in the address.
 * @property {number} start
 * @property {number} end
 * @property {string} name
 * @property {number} events Above 1, it stands for so many brief events, and has the facts of the longest.
 * @property {Row} facts
 * @property {string} where
 */

/**
 * @typedef {object} Section A device, or a host's CPU.
 * @property {string} label
 * @property {Slice[]} path
 * @property {{ track: string, index: number, slices: Slice[] }[]} rows
 */

/** @typedef {{ length: number, path: Slice[], sections: Section[], slices: Slice[] }} Scene */

const NUMBERS_PER_SLICE = 6;

/**
 * Lays out a scene's tracks, or those of one host.
 * @param {Packed} packed
 * @param {Row[]} kinds
 * @param {string | null} onlyHost
 * @returns {Scene}
 */
export function layOut(packed, kinds, onlyHost) {
  const path = packed.path.map((facts, index) => {
    const [{ start, end }, where] = [facts, `${facts.host} · ${facts.device}`];
    const name = `${phaseName(facts.phase)} on ${facts.host}${facts.name ? `: ${facts.name}` : ""}`;
    return { id: `p${index}`, start, end, name, events: 1, facts, where };
  });
  const onTrack = slicesByTrack(packed, kinds);
  const numbered = packed.tracks.map(([host, section, track], index) => ({ host, section, track, index }));
  const shown = numbered.filter(({ host }) => onlyHost == null || host === onlyHost);
  const sections = [...Map.groupBy(shown, ({ host, section }) => `${host} · ${section}`)].map(([label, tracks]) => ({
    label,
    path: path.filter(({ where }) => where === label),
    rows: tracks.flatMap(({ track, index }) => stacked(onTrack[index]).map((slices) => ({ track, index, slices }))),
  }));
  const slices = [...path, ...sections.flatMap(({ rows }) => rows.flatMap((row) => row.slices))];
  return { length: packed.length, path, sections, slices };
}

/**
 * @param {Packed} packed
 * @param {Row[]} kinds
 */
function slicesByTrack({ slices, tracks }, kinds) {
  /** @type {Slice[][]} */
  const found = tracks.map(() => []);
  const places = tracks.map((parts) => parts.join(" · "));
  for (let at = 0; at < slices.length; at += NUMBERS_PER_SLICE) {
    const [track, start, length, self, kind, events] = slices.slice(at, at + NUMBERS_PER_SLICE);
    const facts = { ...kinds[kind], self_ms: self < 0 ? null : self / 1e6 };
    const name = events > 1 ? `${events.toLocaleString("en-US")} brief events` : (kinds[kind].name ?? "");
    const id = String(at / NUMBERS_PER_SLICE);
    found[track].push({ id, start, end: start + length, name, events, facts, where: places[track] });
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
 * Gives the slices that have a text in any of their names, in the order of their starts.
 * @param {Scene} scene
 * @param {string} text
 */
export function search({ slices }, text) {
  const sought = text.toLowerCase();
  /** @param {Slice} slice */
  const isMatch = ({ name, facts }) =>
    [name, facts.name, facts.long_name, facts.op_name, facts.category, facts.source_line].some((each) =>
      each?.toLowerCase().includes(sought),
    );
  return slices.filter(isMatch).sort((a, b) => a.start - b.start);
}
