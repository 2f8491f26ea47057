// Finds the rows whose text has what was typed.

/**
 * What a row shows, in lower case. `items` are those of its lists, such as labels.
 * @typedef {{ cells: string[], items: string[] }} Shown
 */

/**
 * Tells whether a row shows a term. In a list, `key=value` must be a whole item, and `key=` the start of one.
 * A term in quotes must be a whole cell or item.
 * @param {Shown} shown
 * @param {string} term
 */
function shows({ cells, items }, term) {
  if (/^".+"$/s.test(term) && [...cells, ...items].includes(term.slice(1, -1))) return true;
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
  const phrase = typed.toLowerCase().trim();
  const words = phrase.match(/"[^"]+"|\S+/g);
  if (!words) return [...rows];
  const found = rows.filter((row) => shows(shownBy(row), phrase) || shows(shownBy(row), words.join(" ")));
  return found.length ? found : rows.filter((row) => words.every((word) => shows(shownBy(row), word)));
}
