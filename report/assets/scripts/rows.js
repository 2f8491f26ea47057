// Lists of rows, as the pages get them from the lake's views.

/** @import { PackedTables, Row, Rows, Tables } from "podlake/types" */

/**
 * Turns a page's tables into lists of objects that remember their view and their length before any cut.
 * @param {PackedTables} tables
 * @returns {Tables}
 */
export function unpack(tables) {
  const entries = Object.entries(tables).map(([view, { columns, rows, total }]) => {
    const objects = rows.map((row) => Object.fromEntries(columns.map((column, index) => [column, row[index]])));
    return [view, Object.assign(objects, { view, total })];
  });
  return Object.fromEntries(entries);
}

/**
 * Keeps the rows that pass a test. They remember their view and their source, so a table can say if that was cut.
 * @param {Rows} rows
 * @param {(row: Row) => unknown} test
 * @returns {Rows}
 */
export const where = (rows, test) =>
  Object.assign(rows.filter(test), { view: rows.view, source: rows.total == null ? rows.source : rows });

/**
 * Adds up a column's known values.
 * @param {Row[]} rows
 * @param {string} column
 * @returns {number}
 */
export const sum = (rows, column) => rows.reduce((total, row) => total + (row[column] ?? 0), 0);

/**
 * Gives the first row with a column's largest value, or `undefined` without rows.
 * @param {Row[]} rows
 * @param {string} column
 * @returns {Row}
 */
export const most = (rows, column) => rows.reduce((best, row) => (best[column] >= row[column] ? best : row), rows[0]);

/**
 * Gives a column's values, each once.
 * @param {Row[]} rows
 * @param {string} column
 */
export const distinct = (rows, column) => [...new Set(rows.map((row) => row[column]))];
