// The phases of a step's wall time, and charts that stack them for many steps, cores or hosts.

import { keyOf } from "podlake/address";
import { axis, chart, legend, tip } from "podlake/charts";
import { ms, shortener } from "podlake/format";
import { PHASES, phasesOf } from "podlake/phases";

/** @import { TipLine } from "podlake/charts" */
/** @import { Point } from "podlake/echarts" */
/** @import { Row } from "podlake/types" */

/** @typedef {{ key: string, label: string, color: string }} Part */

/**
 * Gives the phases that take time in any of the rows, which have a column for each.
 * @param {Row[]} rows
 */
export const partsIn = (rows) =>
  phasesOf([...PHASES.keys()])
    .map((phase) => ({ ...phase, key: phase.key === "launch" ? "kernel_launch_ms" : `${phase.key}_ms` }))
    .filter(({ key }) => rows.some((row) => row[key] > 0));

/**
 * @typedef {object} Stacking
 * @property {number} [height]
 * @property {string} [axisName]
 * @property {string[]} [ticks] They replace the names on the axis.
 * @property {(row: Row) => TipLine[]} [more] The first lines of a tooltip.
 */

/**
 * Draws the parts of a step, stacked, for each row.
 * @param {string} label
 * @param {Row[]} rows
 * @param {(row: Row) => string} name
 * @param {Stacking} [options]
 */
export const partsChart = (label, rows, name, options) =>
  stackedChart(label, rows, partsIn(rows), name, { more: (row) => [["Wall time", ms(row.period_ms)]], ...options });

/**
 * Draws one stacked bar for each row, or areas if bars would be too thin.
 * @param {string} label
 * @param {Row[]} rows
 * @param {Part[]} parts Columns in milliseconds.
 * @param {(row: Row) => string} name
 * @param {Stacking} [options]
 */
export function stackedChart(label, rows, parts, name, options = {}) {
  const { height = 260, axisName, ticks, more } = options;
  const names = ticks ?? rows.map(name);
  const isDense = rows.length > 150;
  /** @param {Part} part */
  const bar = ({ key, color }) => ({
    type: "bar",
    stack: "step",
    color,
    barMaxWidth: 48,
    barCategoryGap: "22%",
    data: rows.map((row) => row[key]),
  });
  // Areas lie over each other, since stacked ones leave gaps where points are closer than a pixel.
  /**
   * @param {Part} part
   * @param {number} index
   */
  const area = ({ color }, index) => ({
    type: "line",
    color,
    symbol: "none",
    lineStyle: { width: 0 },
    areaStyle: { opacity: 1 },
    data: rows.map((row) => parts.slice(0, index + 1).reduce((total, { key }) => total + row[key], 0)),
  });
  const series = isDense ? parts.map(area).reverse() : parts.map(bar);
  const labels = ticks && {
    interval: (/** @type {number} */ _, /** @type {string} */ tick) => tick !== "",
    textMargin: [0, 8],
  };
  /** @param {Point[]} points */
  const formatter = ([{ dataIndex }]) => {
    const row = rows[dataIndex];
    return tip(`${axisName ?? ""} ${name(row)}`, [
      ...(more?.(row) ?? []),
      ...parts
        .filter(({ key }) => row[key] > 0)
        .map(/** @returns {TipLine} */ (part) => [part.label, ms(row[part.key]), part.color]),
    ]);
  };
  return [
    chart(label, height, {
      xAxis: axis("category", { data: names.map(shortener(names, 28)), name: axisName, labels }),
      yAxis: axis("value", { formatter: ms }),
      tooltip: { trigger: "axis", axisPointer: { type: "shadow" }, formatter },
      zoom: isDense ? `${keyOf(label)}.zoom` : undefined,
      series: series.map((each) => ({ ...each, emphasis: { disabled: true } })),
    }),
    legend(parts),
  ];
}
