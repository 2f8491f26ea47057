// The parts that pages are made of. Text only ever becomes text nodes, so a name from a profile cannot be markup.

import { heading, MISSING, percent, readable } from "podlake/format";
import { MEANINGS } from "podlake/generated";

/** @import { Child, ElementOf, Properties, Row } from "podlake/types" */

/** @type {Record<string, string | undefined>} */
const SEVERITY_TONES = { error: "bad", warning: "warn" };
// Where a name may wrap. `file.py:12` and `1,000` stay whole.
const JOINT = new RegExp(
  [
    /(?<=[/\\_=<({]|::|":)(?=[^_\s])/, // After a separator.
    /(?<=,)(?=\S)(?!\d{3}\b)|(?<=\[[\d,]{1,40},)(?=\d)/, // In a list or a shape.
    /(?<=\w{3})(?=\.[a-z_]\w{3})/, // Before the dot of a module.
    /(?<=[A-Za-z]{3})(?=[A-Z][a-z]{2})/, // In CamelCase.
  ]
    .map(({ source }) => source)
    .join("|"),
);

/**
 * Makes an element: `h("p.note", { title: "…" }, "text", child)`. Without a tag it is a `div`.
 * @template {string} Selector
 * @param {Selector} selector
 * @param {Properties<ElementOf<Selector>> | Child} [first]
 * @param {Child[]} children
 * @returns {ElementOf<Selector>}
 */
export function h(selector, first, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  if (first?.constructor === Object) {
    const { style, aria, ...properties } = /** @type {Properties<HTMLElement>} */ (first);
    Object.assign(element, properties);
    Object.assign(element.style, style);
    for (const [name, value] of Object.entries(aria ?? {})) element.setAttribute(`aria-${name}`, String(value));
  } else {
    children.unshift(/** @type {Child} */ (first));
  }
  return /** @type {ElementOf<Selector>} */ (fill(element, children));
}

/**
 * Replaces what an element holds, and gives the element.
 * @param {HTMLElement} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  /** @param {Child} child */
  const add = (child) => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child != null && child !== false) element.append(child);
  };
  add(children);
  return element;
}

/**
 * Gives a column's description, or nothing.
 * @param {string | undefined} view
 * @param {string} column
 */
export const meaning = (view, column) => MEANINGS[view ?? ""]?.[column] ?? "";

/**
 * Makes a paragraph of muted text.
 * @param {Child[]} text
 */
export const note = (...text) => h("p.note", text.map(withJoints));

/** @type {(child: Child) => Child} */
const withJoints = (child) =>
  typeof child === "string" ? breakable(child) : Array.isArray(child) ? child.map(withJoints) : child;

/**
 * Makes the paragraph that says why there is nothing to show.
 * @param {string} why
 */
export const empty = (why) => h("p.empty", why);

/**
 * Makes a small label.
 * @param {string} text
 * @param {string} [tone] A class of the style sheet.
 */
export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);

/**
 * Makes the badge of a problem's severity.
 * @param {Row} problem
 */
export const severityBadge = ({ severity }) => badge(severity, SEVERITY_TONES[severity]);

/**
 * Makes a small patch of a colour.
 * @param {string} color
 */
export const swatch = (color) => h("span.swatch", { style: { background: color } });

/**
 * Puts cards side by side.
 * @param {Child[]} cards
 */
export const columns = (...cards) => h(".columns", cards);

/**
 * Lets long names and paths wrap between their parts, so that a narrow screen need not cut a word or a number.
 * @param {string} text
 * @returns {Child}
 */
export function breakable(text) {
  const parts = /\S{11}/.test(text) ? text.split(JOINT) : [];
  return parts.length > 1
    ? h(
        "span",
        parts.map((part, index) => [index > 0 && h("wbr"), part]),
      )
    : text;
}

/**
 * Turns the backticks with which advice marks code into elements.
 * @param {string} text
 */
export const prose = (text) =>
  text.split("`").map((part, index) => (index % 2 ? h("code", breakable(part)) : breakable(part)));

/**
 * Makes a section with a heading.
 * @param {string} title
 * @param {{ about?: Child, controls?: Child }} head
 * @param {Child[]} body
 */
export function card(title, { about, controls } = {}, ...body) {
  const head = h("header", h("", h("h2", title), about && note(about)), controls && h(".controls", controls));
  return h("section.card", head, body);
}

/**
 * Makes a row of figures. Those without a value are left out.
 * @param {[label: string, value: string | null, detail?: Child][]} all
 */
export function tiles(...all) {
  const known = all.filter((tile) => tile && tile[1] != null && tile[1] !== MISSING);
  return h(
    ".tiles",
    known.map(([label, value, detail]) => h(".tile", h("span", label), h("strong", value), h("small", detail))),
  );
}

/**
 * Lists the known values of some columns of a row.
 * @param {Row} row
 * @param {string} view
 * @param {(string | [column: string, label: string])[]} names
 */
export function facts(row, view, names) {
  const pairs = names.map((name) => (Array.isArray(name) ? name : [name, heading(name)]));
  return h(
    "dl.facts",
    pairs
      .filter(([name]) => row[name] != null)
      .map(([name, label]) =>
        h("", h("dt", { title: meaning(view, name) }, label), h("dd", breakable(readable(name, row[name])))),
      ),
  );
}

/**
 * Makes a bar that is filled to a share of 1, beside its text.
 * @param {number | null} share
 * @param {string} [text]
 * @param {string} [color]
 */
export function meter(share, text = percent(share), color) {
  const width = `${Math.min(Math.max(share ?? 0, 0), 1) * 100}%`;
  return h("span.meter", h("span", text), h("span.track", h("span", { style: { width, background: color } })));
}

/**
 * Calls `resized` when a box is first laid out and whenever its size changes, and `removed` when it has left the page.
 * @param {HTMLElement} box
 * @param {() => void} resized
 * @param {() => void} [removed]
 */
export function onResize(box, resized, removed) {
  let wasShown = false; // A tab may still wait for rows after it has made a box.
  const observer = new ResizeObserver(() => {
    wasShown ||= box.isConnected;
    if (box.isConnected) return resized();
    if (!wasShown) return;
    observer.disconnect();
    removed?.();
  });
  observer.observe(box);
}

/**
 * Fills the document with the top bar and a body.
 * @param {string} home The way to the report's folder.
 * @param {Child[]} trail
 * @param {Child[]} body
 */
export function frame(home, trail, ...body) {
  const brand = h("a.brand", { href: `${home}index.html` }, "podlake");
  fill(
    document.body,
    h(
      "header.top",
      brand,
      trail.map((part) => h("span.crumb", part)),
    ),
    body,
  );
}
