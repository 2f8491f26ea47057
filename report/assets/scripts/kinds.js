// What each kind of finding is called, and its colour.

import { color } from "podlake/charts";
import { sentence } from "podlake/format";
import { KINDS } from "podlake/generated";

// A kind that the table `finding_kinds` lacks goes by its own name.
const kinds = new Map(KINDS);
const COUNTABLE = ["straggler", "slow_link", "bubble"];

/**
 * Gives a kind's title.
 * @param {string} kind
 */
export const kindName = (kind) => kinds.get(kind)?.title ?? sentence(kind);

/**
 * Gives the words that follow "lost to".
 * @param {string} kind
 */
export const lostTo = (kind) =>
  kindName(kind).replace(/^./, (first) => first.toLowerCase()) + (COUNTABLE.includes(kind) ? "s" : "");

/**
 * Gives a kind's colour.
 * @param {string} kind
 */
export const kindColor = (kind) => color(kinds.get(kind)?.color ?? "grey");
