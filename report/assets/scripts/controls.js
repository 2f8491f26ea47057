// Controls. Each shows one key of the address and changes it; its key must be the only one of that name on its tab.

import { addressWith, asked, drawn, endGesture, go, keyOf, watch } from "podlake/address";
import { fill, h } from "podlake/elements";

/** @import { Child } from "podlake/types" */

/**
 * Gives a field's name, and keeps the browser from restoring an old value that the address no longer has.
 * @param {string} name
 */
const field = (name) => ({ name, autocomplete: /** @type {const} */ ("off") });

/**
 * Gives the position of the value that the address has for a key, or else `first`.
 * @param {string} key
 * @param {(string | null)[]} values
 * @param {number} [first]
 */
export function chosen(key, values, first = 0) {
  const index = values.indexOf(asked(key));
  return index < 0 ? first : index;
}

/**
 * Makes a menu with its label. Read it with `chosen`.
 * @param {string} label
 * @param {string[]} names
 * @param {{ values?: (string | null)[], first?: number }} [options] `values` stand for the names in the address.
 */
export function select(label, names, { values = names, first = 0 } = {}) {
  const name = keyOf(label);
  const menu = h(
    "select",
    { ...field(name), aria: { label } },
    names.map((text) => h("option", text)),
  );
  menu.onchange = () => go({ [name]: values[menu.selectedIndex] });
  watch(menu, [name], () => (menu.selectedIndex = chosen(name, values, first)));
  return h("label", label, menu);
}

/**
 * Makes a menu, and a body that is drawn for its choice. With one choice there is no menu.
 * @param {string} label
 * @param {string[]} names
 * @param {(index: number) => Child} draw
 * @param {{ values?: string[], first?: number }} [options] `values` stand for the names in the address, and must differ.
 * @returns {[menu: HTMLElement | false, body: HTMLElement]}
 */
export function choice(label, names, draw, { values = names, first = 0 } = {}) {
  const key = keyOf(label);
  return [
    names.length > 1 && select(label, names, { values, first }),
    drawn([key], () => draw(chosen(key, values, first))),
  ];
}

/**
 * Makes a checkbox. While it is checked, the address has its key.
 * @param {string} label
 * @param {string} [name] Its key.
 */
export function checkbox(label, name = keyOf(label)) {
  const box = h("input", { type: "checkbox", ...field(name) });
  box.onchange = () => go({ [name]: box.checked ? "yes" : null });
  watch(box, [name], () => (box.checked = asked(name) != null));
  return h("label", box, label);
}

/**
 * Makes a checkbox, and a body that is drawn for its state.
 * @param {string} label
 * @param {(isChecked: boolean) => Child} draw
 * @returns {[control: HTMLElement, body: HTMLElement]}
 */
export const toggle = (label, draw) => [
  checkbox(label),
  drawn([keyOf(label)], () => draw(asked(keyOf(label)) != null)),
];

/**
 * Makes a box to type in. Read it with `asked`.
 * @param {string} label
 * @param {string} [name] Its key.
 */
export function searchBox(label, name = keyOf(label)) {
  const box = h("input", { type: "search", ...field(name), placeholder: label, aria: { label } });
  box.oninput = () => {
    const [old, typed] = [asked(name) ?? "", box.value];
    // Clearing the box, or typing over its text, starts another search.
    if (!typed || (!typed.startsWith(old) && Math.abs(old.length - typed.length) !== 1)) endGesture();
    go({ [name]: typed || null }, { isGesture: true });
  };
  return watch(box, [name], () => {
    if (box.value !== (asked(name) ?? "")) box.value = asked(name) ?? "";
  });
}

/**
 * Makes a slider over some values, with the chosen one beside it. Read it with `chosen`.
 * @param {string} label
 * @param {string[]} values They must differ.
 * @param {number} [first]
 */
export function slider(label, values, first = 0) {
  const [name, output] = [keyOf(label), h("output")];
  const range = h("input", {
    type: "range",
    ...field(name),
    max: String(values.length - 1),
    hidden: values.length < 2,
    aria: { label },
  });
  range.oninput = () => go({ [name]: values[range.valueAsNumber] }, { isGesture: true });
  watch(range, [name], () => {
    range.valueAsNumber = chosen(name, values, first);
    range.ariaValueText = values[range.valueAsNumber];
    fill(output, `${label} ${values[range.valueAsNumber]}`);
  });
  return h("label.slider", output, range);
}

/**
 * Makes a menu of other pages, which open on the same view. They are links, so moving among them loads nothing.
 * @param {string} label
 * @param {[name: string, page: string][]} pages
 * @param {string} here The name of this page.
 */
export function pageMenu(label, pages, here) {
  const [summary, list] = [h("summary", h("span", label), here), h(".pages")];
  const menu = h("details.menu", summary, list);
  summary.onclick = () =>
    fill(
      list,
      pages.map(([name, page]) => h("a", { href: page + addressWith(), aria: { current: name === here } }, name)),
    );
  list.addEventListener("click", () => (menu.open = false));
  addEventListener("pointerdown", (event) => (menu.open &&= event.composedPath().includes(menu)));
  menu.addEventListener("focusout", ({ relatedTarget }) => {
    if (relatedTarget instanceof Node && !menu.contains(relatedTarget)) menu.open = false;
  });
  menu.onkeydown = (event) => {
    const stops = [summary, ...list.querySelectorAll("a")];
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (move && menu.open) {
      event.preventDefault();
      stops[stops.findIndex((stop) => stop === document.activeElement) + move]?.focus();
    } else if (event.key === "Escape") {
      menu.open = false;
      summary.focus();
    }
  };
  return menu;
}
