// The time that the fleet loses, by cause, device type, day or label.

import { bars, color } from "podlake/charts";
import { choice } from "podlake/controls";
import { breakable, card, empty, note } from "podlake/elements";
import { calendarChart } from "podlake/fleet/calendar";
import { byName, counted, duration, percent, sentence } from "podlake/format";
import { kindColor, kindName } from "podlake/kinds";
import { distinct, sum, where } from "podlake/rows";
import { kept, named, table } from "podlake/table";

/** @import { Row, Rows } from "podlake/types" */

const MOST_BARS = 15;

/**
 * Draws the time lost, with a menu of what to group it by.
 * @param {Rows} losses
 */
export function lossesCard(losses) {
  const totals = where(losses, (row) => row.kind === "all");
  const [whole] = totals.filter((row) => row.dimension === "fleet");
  const values = [
    "fleet",
    ...distinct(losses, "dimension")
      .filter((name) => name !== "fleet")
      .sort(byName),
  ];
  const names = values.map((name) =>
    name === "fleet" ? "Cause" : name.startsWith("label:") ? `Label ${name.slice(6)}` : sentence(name),
  );
  /** @param {number} index */
  const draw = (index) => {
    if (whole.lost_device_seconds == null) return empty("No capture could have shown a loss.");
    if (!whole.lost_device_seconds)
      return empty(`No time is lost${whole.unjudged_captures ? " in the captures that could show it" : ""}.`);
    const groups = where(totals, (row) => row.dimension === values[index]);
    // The worst run of a group that lost nothing is any of them.
    for (const row of groups) if (!row.lost_device_seconds) row.run = row.capture = null;
    if (values[index] === "day") return byDay(groups);
    if (index > 0) return [groupBars(groups, whole), groupTable(groups, names[index])];
    const kinds = losses.filter((row) => row.dimension === "fleet" && row !== whole && row.lost_device_seconds > 0);
    return bars(
      "Time lost",
      kinds.map((row) => bar(kindName(row.kind), [row], kindColor(row.kind))),
    );
  };
  const unknown =
    whole.unjudged_captures > 0 &&
    `Left out, since their loss is unknown: ${counted(whole.unjudged_captures, "capture")}.`;
  const [menu, body] = choice("By", names, draw, { values });
  return card(
    "Time lost",
    { about: ["Device time in all captures, and its share of what was recorded. ", unknown], controls: menu },
    body,
  );
}

/**
 * Gives one bar for the sum of some groups.
 * @param {string} label
 * @param {Row[]} groups
 * @param {string} [hue]
 */
function bar(label, groups, hue) {
  const [value, judged] = [sum(groups, "lost_device_seconds"), sum(groups, "judged_device_seconds")];
  return {
    label,
    value,
    color: hue,
    text: judged > 0 ? `${duration(value)} · ${percent(value / judged)}` : "cannot tell",
  };
}

/**
 * Draws bars that add up to the whole fleet: the largest groups, the other groups, and the captures in none.
 * @param {Row[]} groups
 * @param {Row} whole
 */
function groupBars(groups, whole) {
  const [first, rest] = [groups.slice(0, MOST_BARS), groups.slice(MOST_BARS)];
  /** @param {string} key */
  const left = (key) => [key, whole[key] - sum(groups, key) > whole[key] * 1e-6 ? whole[key] - sum(groups, key) : 0];
  const outside = Object.fromEntries(["lost_device_seconds", "judged_device_seconds", "captures"].map(left));
  return bars("Time lost", [
    ...first.map((row) => bar(row.value ?? "unknown", [row])),
    ...(rest.length ? [bar(`${rest.length} more`, rest, color("grey"))] : []),
    ...(outside.captures ? [bar("Without this label", [outside], color("grey"))] : []),
  ]);
}

/**
 * Draws the days that are known, and lists all, the latest first.
 * @param {Rows} groups
 */
function byDay(groups) {
  const undated = groups.find((row) => row.value == null);
  const amounts = groups
    .filter((row) => row !== undated && row.lost_device_seconds != null)
    .map((row) => ({ day: row.value, amount: row.lost_device_seconds }));
  groups.sort((a, b) => byName(b.value ?? "", a.value ?? ""));
  return [
    calendarChart("Time lost", [{ label: "Time lost", color: color("blue"), amounts }], duration),
    undated &&
      note(
        `Only in the table, since neither a clock nor a name gives the day: ${counted(undated.captures, "capture")}.`,
      ),
    groupTable(groups, "Day"),
  ];
}

/**
 * @param {Rows} groups
 * @param {string} label
 */
const groupTable = (groups, label) =>
  table(
    groups,
    [
      { key: "value", label, always: true, draw: (row) => breakable(row.value ?? "unknown") },
      kept("lost_device_seconds", "Time lost"),
      named("lost_fraction", "Share"),
      "captures",
      { key: "run", label: "Worst run", length: 24 },
    ],
    { page: 5, filter: false, identity: ["dimension", "value"] },
  );
