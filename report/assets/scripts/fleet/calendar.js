// Amounts over the calendar, as bars that stay visible however many years they span.

import { axis, chart, legend, tip } from "podlake/charts";
import { note } from "podlake/elements";
import { sum } from "podlake/rows";

/** @import { Child } from "podlake/types" */

/** @typedef {{ label: string, color: string, amounts: { day: string, amount: number }[] }} Layer */

const DAY_MS = 864e5;
const MOST_BARS = 100;

/** @param {number} time */
const dayAt = (time) => new Date(time).toISOString().slice(0, 10);

/** @type {{ unit: string, days: number, of: (day: string) => string }[]} */
const PERIODS = [
  { unit: "day", days: 1, of: (day) => day },
  { unit: "week", days: 7, of: (day) => dayAt(Date.parse(day) - ((new Date(day).getUTCDay() + 6) % 7) * DAY_MS) },
  { unit: "month", days: 30, of: (day) => day.slice(0, 7) },
  { unit: "year", days: 365, of: (day) => day.slice(0, 4) },
];

/**
 * Draws stacked bars, one for each day from the first to the last; or for each week, month or year, if those are too many.
 * @param {string} label
 * @param {Layer[]} layers
 * @param {(amount: number) => string} write
 * @param {string} [finest] The shortest period that a bar may stand for.
 * @returns {Child}
 */
export function calendarChart(label, layers, write, finest = "day") {
  const days = layers.flatMap(({ amounts }) => amounts.map(({ day }) => day)).sort();
  if (!days.length) return false;
  const first = Date.parse(days[0]);
  const span = (Date.parse(days[days.length - 1]) - first) / DAY_MS + 1;
  const allowed = PERIODS.slice(PERIODS.findIndex(({ unit }) => unit === finest));
  const period = allowed.find((each) => span <= each.days * MOST_BARS) ?? allowed[allowed.length - 1];
  const names = [...new Set(Array.from({ length: span }, (_, index) => period.of(dayAt(first + index * DAY_MS))))];
  const sums = layers.map(({ amounts }) => {
    const groups = Map.groupBy(amounts, ({ day }) => period.of(day));
    return names.map((name) => (groups.has(name) ? sum(groups.get(name) ?? [], "amount") : null));
  });
  /** @param {number} at */
  const tipAt = (at) =>
    tip(
      period.unit === "week" ? `Week of ${names[at]}` : names[at],
      layers.flatMap((layer, index) =>
        sums[index][at] == null ? [] : [[layer.label, write(sums[index][at]), layer.color]],
      ),
    );
  return [
    chart(label, 220, {
      xAxis: axis("category", { data: names, labels: { textMargin: [0, 8] } }),
      yAxis: axis("value", { formatter: write }),
      tooltip: { trigger: "axis", formatter: ([{ dataIndex }]) => tipAt(dataIndex) },
      series: layers.map(({ color }, index) => ({
        type: "bar",
        stack: "all",
        color,
        barMaxWidth: 32,
        barMinHeight: 2,
        data: sums[index].map((amount) => amount || null),
      })),
    }),
    layers.length > 1 && legend(layers),
    note(`${label} by ${period.unit}, in UTC.`),
  ];
}
