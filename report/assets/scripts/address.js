// The state of a view. It lives in the address, after the `#`: a control changes the address, and what is on the page
// is drawn from it. So a link shares a view, and Back and a reload keep the page and its controls in step.

import { breakable, fill, h } from "podlake/elements";

/** @import { Child, Row, State } from "podlake/types" */

const WRITE_EVERY_MS = 120; // Browsers ignore a page that writes its address more often.
const PAUSE_MS = 1500; // One that is longer ends a gesture.
const DARK = matchMedia("(prefers-color-scheme: dark)");

/** @type {WeakMap<Element, () => void>} */
const watchers = new WeakMap();
let current = new URLSearchParams(location.hash.slice(1));
/** @type {string | null} The keys that a gesture, such as typing or dragging, is changing. */
let gesture = null;
/** @type {number | undefined} */
let lateWrite;
let lastChangeAt = 0;

/**
 * @param {URLSearchParams} base
 * @param {State} changes
 */
function changed(base, changes) {
  const next = new URLSearchParams(base);
  for (const [key, value] of Object.entries(changes)) {
    if (value == null) next.delete(key);
    else next.set(key, String(value));
  }
  return next;
}

/**
 * Gives the link to a tab, with a host chosen or not. The tab's controls are at their defaults, except those in `more`.
 * @param {string} tab
 * @param {string | null} [host]
 * @param {State} [more]
 */
export const address = (tab, host, more) => `#${changed(new URLSearchParams(), { tab, host, ...more })}`;

/**
 * Gives the link to the present view with some changes.
 * @param {State} [changes]
 */
export const addressWith = (changes = {}) => `#${changed(current, changes)}`;

/**
 * Turns a control's label into its key: "Colour by" has `colour-by`.
 * @param {string} label
 */
export const keyOf = (label) => label.toLowerCase().replaceAll(" ", "-");

/**
 * Reads one key of the address. It may hold anything, so a reader falls back on its default.
 * @param {string} key
 */
export const asked = (key) => current.get(key);

/**
 * Changes the address, and with it the page. Back undoes the change.
 * @param {State} changes
 * @param {{ isGesture?: boolean }} [options] Back undoes all of a gesture's changes to the same keys at once.
 */
export function go(changes, { isGesture = false } = {}) {
  const [next, keys] = [changed(current, changes), Object.keys(changes).join()];
  if (String(next) === String(current)) return;
  if (isGesture && gesture === keys && Date.now() - lastChangeAt < PAUSE_MS) {
    lateWrite ??= setTimeout(finishWrite, WRITE_EVERY_MS);
  } else {
    finishWrite();
    history.pushState(null, "", `#${next}`);
  }
  [current, gesture] = [next, isGesture ? keys : null];
  refresh();
  lastChangeAt = Date.now();
}

/** Makes the next change one that Back undoes by itself. */
export const endGesture = () => void (gesture = null);

function finishWrite() {
  if (lateWrite != null) history.replaceState(null, "", `#${current}`);
  dropWrite();
}

function dropWrite() {
  clearTimeout(lateWrite);
  lateWrite = undefined;
}

/**
 * Calls `update` now, and again whenever one of `keys` or the colour scheme changes while `element` is on the page.
 * @template {HTMLElement} Watcher
 * @param {Watcher} element It can have one watcher.
 * @param {string[]} keys
 * @param {() => void} update
 */
export function watch(element, keys, update) {
  let seen = "";
  const check = () => {
    const now = JSON.stringify([DARK.matches, ...keys.map(asked)]);
    if (now === seen) return;
    seen = now;
    update();
  };
  element.dataset.watches = "";
  watchers.set(element, check);
  check();
  return element;
}

/**
 * Makes a box that is drawn again whenever one of `keys` or the colour scheme changes.
 * @param {string[]} keys
 * @param {() => Child} draw
 */
export function drawn(keys, draw) {
  const box = h(".stack");
  return watch(box, keys, () => refill(box, draw()));
}

/**
 * Replaces what a box holds. If that had the focus, the control of the same `name` gets it, or else the box.
 * @param {HTMLElement} box
 * @param {Child[]} children
 */
export function refill(box, ...children) {
  const focused = box.contains(document.activeElement) ? document.activeElement : null;
  fill(box, children);
  if (!focused || focused === document.activeElement) return;
  const name = focused.getAttribute("name");
  const twin = name == null ? null : box.querySelector(`[name="${CSS.escape(name)}"]`);
  if (!twin) box.tabIndex = -1;
  /** @type {HTMLElement} */ (twin ?? box).focus({ preventScroll: true });
}

/** Brings the page up to date with the address, from the outside in. */
export function refresh() {
  for (const element of document.querySelectorAll("[data-watches]")) if (element.isConnected) watchers.get(element)?.();
}

function readAddress() {
  dropWrite();
  [current, gesture] = [new URLSearchParams(location.hash.slice(1)), null];
  refresh();
}

addEventListener("popstate", readAddress); // A link within the page fires this too.
addEventListener("click", finishWrite, { capture: true });
addEventListener("change", endGesture); // A field was left or entered, or a slider let go.
DARK.addEventListener("change", refresh);

/**
 * Shows the top of the view that a link opens. It waits for the link, so that Back returns to the place left.
 * @param {MouseEvent} click
 */
function toTop({ ctrlKey, metaKey, shiftKey }) {
  if (!ctrlKey && !metaKey && !shiftKey) setTimeout(() => document.documentElement.scrollTo(0, 0));
}

/**
 * Makes a link to an address, which opens at its top, or one that changes some keys of the present view and keeps the rest.
 * @param {string | State} target
 * @param {string} text
 * @param {string} [title]
 */
export function link(target, text, title = "") {
  if (typeof target === "string")
    return h("a", { href: target, title, onclick: target.startsWith("#") ? toTop : null }, breakable(text));
  const made = h("a", { href: addressWith(target), title }, breakable(text));
  made.onclick = made.onauxclick = made.oncontextmenu = () => void (made.href = addressWith(target));
  return made;
}

/**
 * Makes a link to the summary of a row's host.
 * @param {Row} row
 */
export const hostLink = ({ host }) => link(address("summary", host), host);
