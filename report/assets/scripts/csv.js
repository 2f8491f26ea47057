// Saves rows as a CSV file.

import { h } from "podlake/elements";

/** @import { Row } from "podlake/types" */

/** @param {unknown} value */
function field(value) {
  if (value == null || typeof value === "number" || typeof value === "boolean") return value ?? "";
  const text = typeof value === "string" ? value : JSON.stringify(value);
  // A spreadsheet runs a cell that starts with one of these.
  return `"${/^[=+\-@\t\r]/.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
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
