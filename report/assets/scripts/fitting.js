// Fits a table to its box, by hiding columns.

/**
 * Hides the columns that do not fit, unless all are wanted, and gives how many those are. If even the columns that
 * must stay do not fit, their text wraps: between words; then in smaller type; and only then within words.
 * @param {HTMLTableElement} grid Its first cell in each row, which opens the row, is no column.
 * @param {boolean[]} stays Whether each column must stay. Of the others, those on the left are tried first.
 * @param {boolean} wantsAll
 */
export function hideToFit(grid, stays, wantsAll) {
  const lines = [...grid.rows].filter((line) => !line.matches(".opened"));
  /** @type {HTMLTableCellElement | null} */
  const opened = grid.querySelector(".opened > :last-child");
  /** @param {number[]} hidden */
  const hide = (hidden) => {
    for (const line of lines) stays.forEach((_, index) => (line.cells[index + 1].hidden = hidden.includes(index)));
    if (opened) opened.colSpan = stays.length - hidden.length;
  };
  hide([]);
  grid.classList.remove("tight", "tighter", "tightest");
  const room = grid.parentElement?.clientWidth ?? Infinity;
  if (grid.offsetWidth <= room) return 0;

  const [opener, ...widths] = [...lines[0].cells].map((cell) => cell.getBoundingClientRect().width);
  let left = widths.reduce((rest, width, index) => rest - (stays[index] ? width : 0), room - opener);
  const spare = [];
  for (const [index, width] of widths.entries()) {
    if (stays[index]) continue;
    if (width <= left) left -= width;
    else spare.push(index);
  }
  if (!wantsAll) {
    hide(spare);
    grid.classList.toggle("tight", left < 0);
    for (const squeeze of ["tighter", "tightest"]) grid.classList.toggle(squeeze, grid.offsetWidth > room);
  }
  return spare.length;
}
