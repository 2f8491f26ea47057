// Finds the rows whose text has what was typed.

/**
 * What a row shows, in lower case. `items` are those of its lists, such as labels.
 * @typedef {{ cells: string[], items: string[] }} Shown
 */

/**
 * Tells whether a row shows a term. In a list, `key=value` must be a whole item, and `key=` the start of one.
 * @param {Shown} shown
 * @param {string} term
 */
function shows({ cells, items }, term) {
  /** @param {string} item */
  const isItem = (item) =>
    term.endsWith("=") ? item.startsWith(term) : term.includes("=") ? item === term : item.includes(term);
  return cells.some((cell) => cell.includes(term)) || items.some(isItem);
}

/**
 * Keeps the rows that show the typed phrase or, if none does, each of its words.
 * @template Item
 * @param {Item[]} rows
 * @param {string} typed
 * @param {(row: Item) => Shown} shownBy
 */
export function matching(rows, typed, shownBy) {
  const words = typed.toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return [...rows];
  const found = rows.filter((row) => shows(shownBy(row), words.join(" ")));
  return found.length ? found : rows.filter((row) => words.every((word) => shows(shownBy(row), word)));
}
