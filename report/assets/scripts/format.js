// Writes a value for people, going by the unit that ends its column's name.

import { gist, isSignature } from "podlake/signatures";

/** @import { Row } from "podlake/types" */

export const MISSING = "–";
export const NO_STEPS = "No steps were found: the job marks none, and no program or function repeats.";
/** @type {Record<string, number>} */
const SECONDS = { ps: 1e-12, us: 1e-6, ms: 1e-3, seconds: 1 };
const SHARE = /_(fraction|utilization|cycle|efficiency)$|^(fragmentation|efficiency|share_of)/;
const UNGROUPED = /(^|_)(id|step|index|position|space)$/;
/** @type {Record<string, string>} */
const HEADINGS = {
  steady_period_ms: "Time per step",
  step_ms: "Step time",
  op_name: "Op",
  op_type: "Type",
  hlo_op: "HLO op",
  occurrences: "Count",
  rank: "#",
  self_us: "Self time",
  total_us: "Total time",
  gflops_per_s: "GFLOP/s",
  gb_per_s: "GB/s",
  hbm_gb_per_s: "HBM GB/s",
  flops_per_byte: "FLOP/byte",
  flops_per_hbm_byte: "FLOP/HBM byte",
  device_idle_fraction: "Device idle",
  flops_utilization: "FLOPS used",
  min_flops_utilization: "FLOPS used",
  hbm_utilization: "HBM used",
  mxu_utilization: "MXU used",
  peak_tflops: "Peak TFLOP/s",
  peak_hbm_gb_per_s: "Peak HBM GB/s",
  occupancy_percent: "Occupancy %",
  started_at: "Recorded (UTC)",
  uri: "File",
  tokens_per_s: "Tokens/s",
  examples_per_s: "Examples/s",
};

/**
 * Writes three significant digits, or all that come before the point.
 * @param {number} value
 */
export function digits(value) {
  const rounding = Math.abs(value) < 1000 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 };
  return value.toLocaleString("en-US", rounding);
}

/**
 * Writes a value in the largest unit that it reaches.
 * @param {number} value
 * @param {[name: string, scale: number][]} units From the largest to the smallest.
 */
export function scaled(value, units) {
  const [unit, scale] = units.find(([, scale]) => Math.abs(value) >= scale * 0.9995) ?? units[units.length - 1];
  return value === 0 ? "0" : `${digits(value / scale)} ${unit}`;
}

/**
 * Writes seconds in the unit that suits them.
 * @param {number} seconds
 */
export const duration = (seconds) =>
  scaled(seconds, [
    ["h", 3600],
    ["s", 1],
    ["ms", 1e-3],
    ["µs", 1e-6],
    ["ns", 1e-9],
  ]);

/**
 * Writes milliseconds in the unit that suits them.
 * @param {number | null} value
 */
export const ms = (value) => (value == null ? MISSING : duration(value / 1e3));

/**
 * Writes bytes in the unit that suits them.
 * @param {number} bytes
 */
export const size = (bytes) =>
  scaled(bytes, [
    ["TB", 1e12],
    ["GB", 1e9],
    ["MB", 1e6],
    ["kB", 1e3],
    ["B", 1],
  ]);

/**
 * Writes a count with its noun, such as "3 hosts".
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;

/**
 * Turns `a_name` into "A name".
 * @param {string} name
 */
export const sentence = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

/** @param {string} column */
const unitOf = (column) => column.replace(/_per_step$/, "").replace(/.*_/s, "");

/**
 * Writes a share of 1 as a percentage.
 * @param {number | null} share
 */
export function percent(share) {
  if (share == null) return MISSING;
  if (share >= 10) return ">999%";
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(share * 100).toFixed(1)}%`;
}

/**
 * Writes a change with its sign.
 * @param {number | null} value
 * @param {(amount: number) => string} write
 */
export function signed(value, write) {
  if (value == null) return MISSING;
  const text = write(Math.abs(value));
  return value === 0 || text.startsWith("<")
    ? text
    : (value > 0 ? "+" : "−") + text.replace(">999%", `${digits(value * 100)}%`);
}

/**
 * Writes a column's value in the column's unit.
 * @param {string} column
 * @param {string | number | boolean | unknown[] | null} value
 */
export function readable(column, value) {
  if (value == null) return MISSING;
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return Array.isArray(value) ? value.join(", ") || MISSING : value;
  if (Object.hasOwn(SECONDS, unitOf(column))) return duration(value * SECONDS[unitOf(column)]);
  if (unitOf(column) === "bytes") return size(value);
  if (column === "min_flops_utilization") return `≥ ${percent(value)}`;
  if (SHARE.test(column)) return percent(value);
  return UNGROUPED.test(column) ? String(value) : digits(value);
}

/**
 * Names the column that says most about a row's use of the peak FLOP rate: the share itself, or else its lower bound.
 * @param {Row} row
 */
export const flopsKey = (row) => (row.flops_utilization == null ? "min_flops_utilization" : "flops_utilization");

/**
 * Writes a row's use of the peak FLOP rate, as "≥ 18.3%" if some of its ops have no costs.
 * @param {Row} row
 */
export const flopsUsed = (row) => String(readable(flopsKey(row), row[flopsKey(row)]));

/**
 * Says why a row lacks its rates, if that is for lack of FLOPs.
 * @param {Row} row
 */
export const uncosted = (row) =>
  row.flops_utilization == null &&
  row.costed_fraction != null &&
  row.costed_fraction < 1 &&
  `costs are known for ${percent(row.costed_fraction)} of the compute time`;

/**
 * Gives a column's heading. Values carry their unit, so the heading need not.
 * @param {string} column
 */
export function heading(column) {
  const bare = column.replace(/_(ps|us|ms|bytes)(?=$|_per_step)/, "").replace("_fraction", "_share");
  return HEADINGS[column] ?? sentence(bare.replace(/^is_/, ""));
}

/**
 * Cuts out the middle, since names of ops differ at both ends; of a C++ signature, all but its gist.
 * @param {string} text
 * @param {number} length
 */
export function shorten(text, length) {
  if (text.length <= length) return text;
  if (isSignature(text)) {
    const [name, rest] = gist(text);
    const start = Math.ceil((2 * length) / 3); // A function's name tells most at its start.
    if (name.length < length) return `${(name + rest).slice(0, length - 1)}…`;
    return `${name.slice(0, start)}…${name.slice(start + 1 - length)}`;
  }
  const head = Math.floor(length / 3);
  return `${text.slice(0, head)}…${text.slice(head + 1 - length)}`;
}

/**
 * @param {string} name
 * @param {string} [other]
 */
function commonStart(name, other = "") {
  let length = 0;
  while (length < name.length && name[length] === other[length]) length++;
  return length;
}

/**
 * Gives the word that holds a position in a text, or else the next. What only numbers a lambda is none.
 * @param {string} text
 * @param {number} position
 */
const wordAt = (text, position) =>
  [...text.matchAll(/(?<![#\w])(?!lambda|operator|const)\w+/g)].find(
    (word) => word.index + word[0].length > position,
  )?.[0] ?? "";

/**
 * Gives a function that shortens any of some names, and keeps them apart. Of names that would look alike it shows the
 * stretch in which each parts from the most similar, and it numbers any that still do.
 * @param {string[]} names
 * @param {number} length
 * @returns {(name: string) => string}
 */
export function shortener(names, length) {
  const long = [...new Set(names)].filter((name) => name.length > length).sort();
  const third = Math.floor(length / 3);
  const [apart, uses] = [new Map(), new Map()];
  for (const [text, alike] of Map.groupBy(long, (name) => shorten(name, length))) {
    if (alike.length === 1) continue;
    alike.forEach((name, index) => {
      const parting = Math.max(commonStart(name, alike[index - 1]), commonStart(name, alike[index + 1]));
      const [start, width] = [Math.max(parting - Math.floor(third * 0.7), 0), length - third - 2];
      const short = isSignature(name)
        ? `${shorten(name, length - third + 2)}${wordAt(name, parting).slice(0, third - 2)}`
        : `${text.slice(0, third)}…${name.slice(start, start + width)}${name.length > start + width ? "…" : ""}`;
      uses.set(short, (uses.get(short) ?? 0) + 1);
      apart.set(name, uses.get(short) > 1 ? `${short} (${uses.get(short)})` : short);
    });
  }
  return (name) => apart.get(name) ?? shorten(name, length);
}

/** Orders names, with `host2` before `host10`. */
export const byName = new Intl.Collator("en", { numeric: true }).compare;
