// Each run's pace from capture to capture, and the comparisons that have a page.

import { axis, chart, color, line, rowTip } from "podlake/charts";
import { sidesOf, toneOf } from "podlake/comparison";
import { choice } from "podlake/controls";
import { card, empty, h, note } from "podlake/elements";
import { counted, digits, MISSING, ms, percent, shortener, signed } from "podlake/format";
import { table } from "podlake/table";

/** @import { Column, Row, Tables } from "podlake/types" */

const RATES = new Map([
  ["tokens_per_s", "Tokens per second"],
  ["examples_per_s", "Examples per second"],
]);

/**
 * Draws a run's trend, with a menu of the runs. A regression's point leads to its diff, and any other to its capture.
 * @param {Tables} data
 * @param {Row[]} diffs
 * @param {(row: Row) => string | undefined} pageOf
 */
export function trendsCard(data, diffs, pageOf) {
  /** @param {Row[]} captures */
  const flagged = (captures) => captures.filter((row) => row.is_regression);
  /** @param {Row} row */
  const diffOf = (row) =>
    diffs.find(
      (diff) =>
        diff.run_id === row.run_id &&
        diff.base === row.run &&
        diff.capture === row.capture &&
        diff.compared_capture === row.previous_capture,
    )?.page;
  const runs = [...Map.groupBy(data.trends, (row) => row.run).values()]
    .filter((captures) => captures.length > 1)
    .sort((a, b) => flagged(b).length - flagged(a).length);
  if (!runs.length) return card("Trends", {}, empty("No run has two captures with steps yet."));
  const values = runs.map(([{ run }]) => run);
  const short = shortener(values, 28);
  const names = runs.map(
    (captures, index) =>
      short(values[index]) + (flagged(captures).length ? ` (${counted(flagged(captures).length, "regression")})` : ""),
  );
  /** @param {number} index */
  const draw = (index) => {
    const captures = runs[index];
    const rate = [...RATES.keys()].find((key) => captures.every((row) => row[key] != null));
    const stepless = data.fleet.filter((row) => row.run === values[index]).length - captures.length;
    const unread = data.unread.filter((row) => row.run === values[index]).length;
    const unpaged = flagged(captures).filter((row) => !diffOf(row)).length;
    return [
      trendChart(captures, rate, (row) => (location.href = (row.is_regression && diffOf(row)) || pageOf(row) || "")),
      note(
        `${RATES.get(rate ?? "") ?? "Time per step"} of ${values[index]}. `,
        flagged(captures).length > 0 && "Red marks a regression; click it for its diff. ",
        unpaged > 0 &&
          `Too old to have one here: ${counted(unpaged, "regression")}; podlake diff compares any two captures. `,
        stepless > 0 && `Left out for lack of steps: ${counted(stepless, "capture")}. `,
        unread > 0 && `Left out as unreadable: ${counted(unread, "capture")}.`,
      ),
    ];
  };
  const [menu, body] = choice("Run", names, draw, { values });
  return card("Trends", { controls: menu }, body);
}

/**
 * @param {Row[]} captures
 * @param {string | undefined} rate The throughput to draw in place of the time per step, as regressions go by it.
 * @param {(row: Row) => void} open
 */
function trendChart(captures, rate, open) {
  const details = ["steady_period_ms", ...RATES.keys(), "change_fraction", "noise_ms", "is_regression"];
  const points = captures.map((row) => ({
    value: row[rate ?? "steady_period_ms"],
    ...(row.is_regression && { symbolSize: 12, itemStyle: { color: color("red") } }),
  }));
  const names = captures.map((row) =>
    row.capture.replace(/^(\d{4})_(\d\d)_(\d\d)_(\d\d)_(\d\d)_\d\d(\.\d+)?$/, "$2-$3 $4:$5"),
  );
  return chart(
    "Pace by capture",
    250,
    {
      xAxis: axis("category", { data: names.map(shortener(names, 20)) }),
      yAxis: axis("value", { formatter: rate ? digits : ms }),
      tooltip: {
        trigger: "axis",
        formatter: ([{ dataIndex }]) => rowTip(captures[dataIndex].capture, captures[dataIndex], details),
      },
      series: [line("blue", points, { showSymbol: true, showAllSymbol: true, symbol: "circle", symbolSize: 7 })],
    },
    ({ dataIndex }) => open(captures[dataIndex]),
  );
}

/**
 * Lists the comparisons. Where both sides have a throughput, that decides the colour.
 * @param {Row[]} diffs
 */
export function diffsCard(diffs) {
  const rows = diffs.map(({ rate, ...step }) => ({
    sides: sidesOf(step).join(" → "),
    ...step,
    throughput_change_fraction: rate?.change_fraction,
    tone: toneOf(rate ?? step),
  }));
  /** @type {(key: string, label: string) => Column} */
  const time = (key, label) => ({ key, label, draw: (row) => ms(row[key]) });
  /** @type {(row: Row, key: string, isJudged: boolean) => HTMLElement | string} */
  const change = (row, key, isJudged) =>
    row[key] == null ? MISSING : h(`span.${isJudged ? row.tone : "plain"}`, signed(row[key], percent));
  return card(
    "Comparisons",
    {},
    table(
      Object.assign(rows, { view: "step_diff" }),
      [
        { key: "sides", label: "Base → new", link: (row) => row.page, length: 90 },
        time("base_value", "Base step"),
        time("new_value", "New step"),
        {
          key: "change_fraction",
          label: "Time per step",
          isKey: true,
          draw: (row) => change(row, "change_fraction", row.throughput_change_fraction == null),
        },
        {
          key: "throughput_change_fraction",
          label: "Throughput",
          isKey: true,
          draw: (row) => change(row, "throughput_change_fraction", true),
        },
      ],
      { page: 8 },
    ),
  );
}
