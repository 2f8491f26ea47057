// Names a row by what it is, so that an address opens the same row among other rows, and in a later report.

/** @import { Row } from "podlake/types" */

const NUMBERED = /(^|_)(id|step|index)$/;

/**
 * Hashes a text by FNV-1a.
 * @param {string} text
 */
function hash(text) {
  let state = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) state = Math.imul(state ^ text.charCodeAt(at), 0x01000193);
  return (state >>> 0).toString(36);
}

/**
 * Gives a function that makes a row's id from the names and ids among some fields. Rows that share all are counted.
 * @param {Row[]} rows
 * @param {string[]} fields
 * @returns {(row: Row) => string}
 */
export function rowIds(rows, fields) {
  const [ids, uses] = [new Map(), new Map()];
  for (const row of rows) {
    const names = fields.filter((key) => typeof row[key] === "string" || (row[key] != null && NUMBERED.test(key)));
    const id = hash(JSON.stringify(names.map((key) => row[key])));
    uses.set(id, (uses.get(id) ?? 0) + 1);
    ids.set(row, uses.get(id) > 1 ? `${id}-${uses.get(id)}` : id);
  }
  return (row) => ids.get(row);
}
