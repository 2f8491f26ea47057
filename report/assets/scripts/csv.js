// Saves rows as a CSV file.

import { h, meaning } from "podlake/elements";

/** @import { Column, Row, Rows } from "podlake/types" */

/** @param {unknown} value */
function field(value) {
  if (value == null || typeof value === "number" || typeof value === "boolean") return value ?? "";
  const text = typeof value === "string" ? value : /** @type {unknown[]} */ (value).join(", ");
  // A spreadsheet runs a cell that starts with one of these.
  return `"${/^[=+\-@\t\r]/.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

/**
 * Picks what to save of a table: its columns, and then the other columns of its view. That leaves out what only the
 * page needs, the lake's own ids, and what is no plain value or list.
 * @param {Rows} rows
 * @param {Column[]} columns
 */
export function fieldsOf(rows, columns) {
  const held = new Set(rows.flatMap(Object.keys));
  const described = [...held].filter((key) => meaning(rows.view, key) && !/^(run|profile|event|plane)_id$/.test(key));
  /** @param {unknown} value */
  const isNested = (value) => [value].flat().some((each) => each instanceof Object);
  return [...new Set([...columns.map(({ key }) => key), ...described])].filter(
    (key) => held.has(key) && !rows.some((row) => isNested(row[key])),
  );
}

/**
 * Has the browser download some columns of some rows, as numbers without units.
 * @param {string} name
 * @param {string[]} columns
 * @param {Row[]} rows
 */
export function downloadCsv(name, columns, rows) {
  const lines = [columns, ...rows.map((row) => columns.map((column) => row[column]))];
  const text = lines.map((line) => `${line.map(field).join(",")}\r\n`).join("");
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" })); // Excel needs the mark to see UTF-8.
  h("a", { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
