// The span of time that a viewer shows, as the address has it: `from-until`, in nanoseconds.

import { asked } from "podlake/address";

/** @import { Span } from "podlake/timeline/scene" */
/** @import { Source, Target } from "podlake/timeline/viewer" */

const SHORTEST_NS = 20;
const BRIEFEST_NS = 500; // An event counts as this long when room is made for it.

/**
 * Reads a span from the address, if it has one.
 * @param {string} key
 * @returns {Span | undefined}
 */
export function askedSpan(key) {
  const [from, until] = /^(-?\d{1,15})-(-?\d{1,15})$/
    .exec(asked(key) ?? "")
    ?.slice(1)
    .map(Number) ?? [0, 0];
  return from < until ? [from, until] : undefined;
}

/**
 * Gives the span that is shown of a source.
 * @param {Source} source
 */
export function spanOf({ keys, home, bounds }) {
  const span = askedSpan(keys[0]);
  return span && span[0] < bounds[1] && span[1] > bounds[0] ? span : home;
}

/**
 * Writes a span for the address, moved to lie within a source's bounds.
 * @param {Source} source
 * @param {number} from
 * @param {number} length
 */
export function spanText({ home, bounds: [first, last] }, from, length) {
  const kept = Math.round(Math.min(Math.max(length, SHORTEST_NS), last - first));
  const start = Math.round(Math.min(Math.max(from, first), last - kept));
  return start === home[0] && start + kept === home[1] ? null : `${start}-${start + kept}`;
}

/**
 * Gives the change of the address that chooses an event, and shows it wide enough to be seen.
 * @param {Source} source
 * @param {Target} target
 */
export function around(source, { id, start, end }) {
  const [[from, until], own] = [spanOf(source), Math.max(end - start, BRIEFEST_NS)];
  const length = Math.min(Math.max(until - from, 1.2 * own), 60 * own);
  const isInSight = length === until - from && start >= from && end <= until;
  const first = isInSight ? from : (start + end - length) / 2;
  return { [source.keys[1]]: id, [source.keys[0]]: spanText(source, first, length) };
}
