// A table that sorts, filters, grows on request, opens a row and downloads as CSV. All of that is in the address.

import { asked, go, link, refill, watch } from "podlake/address";
import { checkbox, searchBox } from "podlake/controls";
import { downloadCsv, fieldsOf } from "podlake/csv";
import { breakable, fill, h, meaning, meter, onResize, prose } from "podlake/elements";
import { matching } from "podlake/filter";
import { hideToFit } from "podlake/fitting";
import { byName, counted, digits, flopsUsed, heading, MISSING, readable, shorten, shortener } from "podlake/format";
import { rowIds } from "podlake/row_ids";

/** @import { Column, Row, Rows } from "podlake/types" */

/** @typedef {Column & { label: string, about: string, isNumber: boolean, short: (text: string) => string }} Prepared */

/**
 * The column for the use of the peak FLOP rate, or for its lower bound.
 * @type {Column}
 */
export const FLOPS_USED = { key: "min_flops_utilization", draw: flopsUsed };

/**
 * Makes a table of some columns. Where they do not fit, it keeps the first, those marked `isKey` and the sorted one,
 * and then whichever fit, from the left. An opened row shows all. The download has the filtered rows.
 * @param {Rows} rows
 * @param {(string | Column)[]} specs
 * @param {object} [options]
 * @param {number} [options.page] How many rows show at first.
 * @param {boolean} [options.filter] Whether there is a filter. By default, if there are more rows or one is set.
 * @param {string} [options.name] Starts its keys in the address. Two tables of one view on one tab need their own.
 * @param {string[]} [options.identity] The fields that tell a row from the others. By default, those with names.
 */
export function table(rows, specs, { page = 15, filter, name = rows.view ?? "table", identity } = {}) {
  const all = prepare(rows, specs);
  const columns = all.filter((column) => !column.isDetail);
  const [FILTER, SORT, ROWS, OPEN, WIDE] = ["filter", "sort", "rows", "open", "wide"].map((key) => `${name}.${key}`);
  filter ??= rows.length > page || asked(FILTER) != null;
  const heads = columns.map((column) => header(column, SORT));
  const [body, status, unseen] = [h("tbody"), h("span", { role: "status" }), h("span")];
  const grid = h("table", h("thead", h("tr", h("td.opener"), heads)), body);
  const scroll = h(".scroll", grid);
  const limit = () => Math.max(Math.floor(Number(asked(ROWS))) || page, page);
  const more = h("button.link", { name: ROWS, onclick: showMore }, "Show more");
  const idOf = rowIds(rows, identity ?? all.map(({ key }) => key));
  const wide = checkbox("", WIDE);
  wide.append(unseen);
  const shownBy = remembered((row) => shownText(row, columns));

  /** Adds rows, and puts the focus on the first of them, which is where the reader goes on. */
  function showMore() {
    const shown = limit();
    go({ [ROWS]: shown * 4 });
    [...body.querySelectorAll("button")].filter((each) => each.matches(".opener > *"))[shown]?.focus();
  }

  function current() {
    const found = matching(rows, (filter && asked(FILTER)) || "", shownBy);
    const [key, isDescending] = sortOrder(SORT);
    const at = columns.findIndex((column) => column.key === key && !column.fixed);
    if (at < 0) return found;
    /** @param {Row} row */
    const value = (row) =>
      columns[at].isNumber || Array.isArray(row[key]) ? row[key] : shownBy(row).cells[at].replace(MISSING, "") || null;
    return found.sort((a, b) => compare(value(a), value(b), isDescending));
  }

  /** @param {Row} row */
  function lines(row) {
    const id = idOf(row);
    const isOpen = asked(OPEN) === id;
    const opener = h("button", {
      name: `${OPEN}.${id}`,
      aria: { label: "Details", expanded: isOpen },
      onclick: () => go({ [OPEN]: isOpen ? null : id }),
    });
    const cells = columns.map((column) =>
      h(column.isNumber ? "td.number" : column.wrap ? "td.wrap" : "td", content(row, column, column.short)),
    );
    return [
      h("tr", h("td.opener", opener), cells),
      isOpen && h("tr.opened", h("td.opener"), h("td", details(row, all))),
    ];
  }

  function fit() {
    if (!scroll.isConnected) return;
    const spare = hideToFit(
      grid,
      columns.map((column, index) => !index || Boolean(column.isKey) || column.key === sortOrder(SORT)[0]),
      asked(WIDE) != null,
    );
    wide.hidden = spare === 0;
    fill(unseen, counted(spare, "more column"));
  }

  const save = h(
    "button.link.save",
    { onclick: () => downloadCsv(rows.view ?? name, fieldsOf(rows, all), current()) },
    "Download CSV",
  );
  const box = h(".table", filter && searchBox("Filter", FILTER), scroll, h("footer", status, more, wide, save));
  // The ruler has the table's width but no height, which fitting would change.
  onResize(box.appendChild(h(".ruler")), fit);
  return watch(box, [FILTER, SORT, ROWS, OPEN, WIDE], () => {
    const found = current();
    refill(body, found.slice(0, limit()).map(lines));
    more.hidden = found.length <= limit();
    fill(status, rowCount(rows, found.length, limit()));
    fit();
  });
}

/**
 * Drops the columns without a known value, and works out how the others are shown.
 * @param {Rows} rows
 * @param {(string | Column)[]} specs
 * @returns {Prepared[]}
 */
function prepare(rows, specs) {
  return specs
    .map((spec) => (typeof spec === "string" ? { key: spec } : spec))
    .filter(
      ({ key, always }) => always || !rows.length || rows.some((row) => row[key] != null && row[key].length !== 0),
    )
    .map((spec) => {
      const { key, length = 44 } = spec;
      const names = rows.map((row) => row[key]).filter((value) => typeof value === "string");
      const isList = rows.some((row) => Array.isArray(row[key]));
      return {
        ...spec,
        label: spec.label ?? heading(spec.key),
        about: spec.about ?? meaning(rows.view, spec.key),
        isNumber: rows.some((row) => typeof row[spec.key] === "number"),
        short: isList ? (text) => firstItems(text, length) : shortener(names, length),
      };
    });
}

/**
 * Shortens a list to its first items, and counts the others.
 * @param {string} text
 * @param {number} length
 */
function firstItems(text, length) {
  const items = text.split(", ");
  const count = Math.max(items.findLastIndex((_, last) => items.slice(0, last + 1).join(", ").length <= length) + 1, 1);
  return shorten(items.slice(0, count).join(", "), length) + (count < items.length ? ` +${items.length - count}` : "");
}

/**
 * Reads a column and a direction from the address, where `-` means descending.
 * @param {string} key
 * @returns {[column: string, isDescending: boolean]}
 */
function sortOrder(key) {
  const order = asked(key) ?? "";
  return [order.replace(/^-/, ""), order.startsWith("-")];
}

/**
 * @param {Prepared} column
 * @param {string} sortKey
 */
function header({ key, label, about, isNumber, fixed }, sortKey) {
  const onclick = () => {
    const [sorted, isDescending] = sortOrder(sortKey);
    go({ [sortKey]: (sorted === key ? !isDescending : isNumber) ? `-${key}` : key });
  };
  const text = fixed ? label : h("button", { name: `${sortKey}.${key}`, onclick }, label);
  const head = h(isNumber ? "th.number" : "th", { title: about }, text);
  head.dataset.column = key;
  return watch(head, [sortKey], () => {
    const [sorted, isDescending] = sortOrder(sortKey);
    head.ariaSort = sorted !== key ? "none" : isDescending ? "descending" : "ascending";
  });
}

/**
 * Gives what a cell holds.
 * @param {Row} row
 * @param {Prepared} column
 * @param {(text: string) => string} [short]
 */
function content(row, { key, draw, link: targetOf, wrap }, short = (text) => text) {
  if (draw) return draw(row);
  const [text, target] = [readable(key, row[key]), targetOf?.(row)];
  if (wrap) return prose(text);
  const title = short(text) === text ? "" : text;
  return target ? link(target, short(text), title) : h("span", { title }, breakable(short(text)));
}

/**
 * Gives the text of a row's cells, with shortened names whole.
 * @param {Row} row
 * @param {Prepared[]} columns
 */
function shownText(row, columns) {
  /** @param {Prepared} column */
  const text = (column) => {
    if (Array.isArray(row[column.key]) && !column.draw) return "";
    const shown = h("", content(row, column)).textContent;
    return (shown.includes("…") && column.draw ? `${shown}\n${row[column.key]}` : shown).toLowerCase();
  };
  const items = columns.flatMap(({ key, draw }) => (Array.isArray(row[key]) && !draw ? row[key] : []));
  return { cells: columns.map(text), items: items.map((item) => String(item).toLowerCase()) };
}

/**
 * @template Result
 * @param {(row: Row) => Result} compute
 * @returns {(row: Row) => Result}
 */
function remembered(compute) {
  const known = new Map();
  return (row) => known.get(row) ?? known.set(row, compute(row)).get(row);
}

/**
 * Lists all that is known of a row, with what each column means.
 * @param {Row} row
 * @param {Prepared[]} columns
 */
const details = (row, columns) =>
  h(
    "dl.details",
    columns
      .filter(({ key, always }) => always || row[key] != null)
      .map((column) => h("", h("dt", column.label), h("dd", content(row, column)), h("dd.note", prose(column.about)))),
  );

/**
 * Says how many rows are shown, and how many the filter and the page's limits leave out.
 * @param {Rows} rows
 * @param {number} found
 * @param {number} limit
 */
function rowCount(rows, found, limit) {
  const source = rows.total == null ? (rows.source ?? rows) : rows;
  const { total = 0 } = source;
  return [
    found > limit && `${digits(limit)} of `,
    counted(found, "row"),
    found < rows.length && `, filtered from ${digits(rows.length)}`,
    total > source.length && ` · the page has ${digits(source.length)}; podlake sql has all ${digits(total)}`,
  ];
}

/**
 * Orders two values of a column. Unknown values come last in both directions.
 * @param {any} a
 * @param {any} b
 * @param {boolean} isDescending
 */
function compare(a, b, isDescending) {
  if (a == null || b == null) return Number(a == null) - Number(b == null);
  return (typeof a === "number" ? a - b : byName(String(a), String(b))) * (isDescending ? -1 : 1);
}

/**
 * Gives a column that shows its shares as meters, and stays on a narrow screen.
 * @param {string} key
 * @param {string} [label]
 * @returns {Column}
 */
export const share = (key, label) => ({
  key,
  label,
  isKey: true,
  draw: (row) => (row[key] == null ? MISSING : meter(row[key])),
});

/**
 * Gives a column with a heading of its own.
 * @param {string} key
 * @param {string} label
 * @returns {Column}
 */
export const named = (key, label) => ({ key, label });

/**
 * Gives a column that stays on a narrow screen.
 * @param {string} key
 * @param {string} [label]
 * @returns {Column}
 */
export const kept = (key, label) => ({ key, label, isKey: true });
