// The time that the fleet loses, by cause, device type, day or label.

import { axis, bars, chart, color, tip } from "podlake/charts";
import { choice } from "podlake/controls";
import { card, empty, note } from "podlake/elements";
import { byName, counted, duration, MISSING, percent, sentence } from "podlake/format";
import { kindColor, kindName } from "podlake/kinds";
import { distinct, sum } from "podlake/rows";

/** @import { Row } from "podlake/types" */

const MOST_BARS = 15;

/**
 * Draws the time lost, with a menu of what to group it by.
 * @param {Row[]} losses
 */
export function lossesCard(losses) {
  const totals = losses.filter((row) => row.kind === "all");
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
    const groups = totals.filter((row) => row.dimension === values[index]);
    if (values[index] === "day") return daysChart(groups);
    if (index > 0) return groupBars(groups, whole);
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

/** @param {Row[]} groups */
function daysChart(groups) {
  const days = groups.toSorted((a, b) => byName(a.value, b.value));
  return [
    chart("Time lost by day", 250, {
      useUTC: true,
      xAxis: axis("time", {
        minInterval: 864e5,
        splitLine: { show: false },
        formatter: (time) => new Date(time).toISOString().slice(0, 10),
        labels: { textMargin: [0, 8] },
      }),
      yAxis: axis("value", { formatter: duration }),
      tooltip: {
        trigger: "axis",
        formatter: ([{ dataIndex }]) =>
          tip(days[dataIndex].value, [
            ["Time lost", bar("", [days[dataIndex]]).text],
            ["Worst run", days[dataIndex].lost_device_seconds > 0 ? days[dataIndex].run : MISSING],
          ]),
      },
      series: [
        {
          type: "bar",
          color: color("blue"),
          barMaxWidth: 32,
          barMinWidth: 2,
          data: days.map((row) => [Date.parse(row.value), row.lost_device_seconds]),
        },
      ],
    }),
    note(`${counted(days.length, "day")} with captures, in UTC.`),
  ];
}
