// What each op and program achieves, against what the hardware allows.

import { asked, drawn, go, link } from "podlake/address";
import { axis, chart, color, legend, line, rowTip } from "podlake/charts";
import { choice } from "podlake/controls";
import { card, empty, h, note, tiles } from "podlake/elements";
import { digits, flopsUsed, percent, readable, scaled, sentence, uncosted } from "podlake/format";
import { cardLink, opKey } from "podlake/op_links";
import { distinct, sum, where } from "podlake/rows";
import { kept, share, table } from "podlake/table";

/** @import { Point } from "podlake/echarts" */
/** @import { Page, Row, Tab } from "podlake/types" */

/** @type {Tab} */
export const rooflineTab = {
  id: "roofline",
  label: "Roofline",
  needs: "roofline",
  why: () => "No op has known costs; those come from XLA programs or recorded shapes.",
  draw: drawTab,
};

/** @param {Page} page */
async function drawTab(page) {
  const data = await page.scope();
  if (!data.roofline.length) return empty(`No op on ${page.host} has known costs.`);
  const cores = distinct(data.roofline, "core");
  const [menu, body] = choice(
    "Core",
    cores.map(sentence),
    (index) => {
      const rows = where(data.roofline, (row) => row.core === cores[index]);
      const whole = rows.find((row) => row.level === "capture") ?? {};
      return [
        tiles(
          [
            "Achieved per core",
            whole.gflops_per_s == null ? null : flopRate(whole.gflops_per_s),
            whole.peak_gflops_per_s && `of ${flopRate(whole.peak_gflops_per_s)}, idle time included`,
          ],
          ["FLOPS used", flopsUsed(whole)],
          ["HBM bandwidth used", percent(whole.hbm_utilization)],
          [
            "Intensity",
            readable("", whole.flops_per_hbm_byte),
            whole.ridge_flops_per_byte && `FLOP/byte; the ridge is at ${digits(whole.ridge_flops_per_byte)}`,
          ],
        ),
        whole.gflops_per_s == null &&
          uncosted(whole) &&
          h("p", `The capture's rates, and what bounds it, are unknown: ${uncosted(whole)}.`),
        card(
          "Roofline",
          {
            about: [
              page.scopeNote,
              "Under the slope an op is limited by memory, under the flat by compute. Area shows time.",
            ],
          },
          coverage(rows, data.roofline.total > data.roofline.length),
          drawn(["op"], () => {
            const chosen = rows.find((row) => opKey(row) === asked("op"));
            return [rooflineChart(rows, whole, chosen), chosen && chosenLine(chosen, page.host)];
          }),
        ),
        card(
          "Programs and ops",
          {},
          table(
            where(rows, (row) => row !== whole),
            [
              { key: "name", link: (row) => cardLink(row, page.host) },
              "level",
              share("time_fraction", "Share of time"),
              "flops_per_hbm_byte",
              "gflops_per_s",
              "hbm_gb_per_s",
              kept("efficiency"),
              "bound_by",
              { key: "op_name", length: 32 },
            ],
          ),
        ),
      ];
    },
    { values: cores },
  );
  return [menu && h(".controls", menu), body];
}

/** @param {Row} row */
const isDrawable = (row) => row.flops_per_hbm_byte > 0 && row.gflops_per_s > 0;

/**
 * Says how much of the time the points stand for, and where the rest is.
 * @param {Row[]} rows
 * @param {boolean} isCut
 */
function coverage(rows, isCut) {
  const ops = rows.filter((row) => row.level === "op");
  const undrawn = ops.filter((op) => !isDrawable(op));
  const [shown, missing] = [ops.filter(isDrawable), undrawn].map((some) => sum(some, "time_fraction"));
  const rest = 1 - shown - missing;
  return h(
    shown < 0.5 ? "p" : "p.note",
    `The ops drawn take ${percent(shown)} of the time. `,
    missing >= 0.0005 && [
      `Another ${percent(missing)} cannot be drawn: those ops have no FLOPs, no memory traffic, or work in the background. The largest is `,
      h("code", undrawn[0].name),
      ". ",
    ],
    rest >= 0.0005 &&
      `The remaining ${percent(rest)} is idle time${isCut ? ", ops too small for this page" : ""} or ops without known costs.`,
  );
}

/**
 * @param {Row} row
 * @param {string | null} host
 */
const chosenLine = (row, host) =>
  h(
    "p.chosen-op",
    h("code", row.name),
    ` takes ${percent(row.time_fraction)} of the time`,
    isDrawable(row)
      ? `, at ${flopRate(row.gflops_per_s)} and ${digits(row.flops_per_hbm_byte)} FLOP/byte; it has a ring. `
      : ", but has no rate of FLOPs or no memory traffic, so it has no point. ",
    link(cardLink(row, host), "Open its card"),
  );

/** @param {number} gflops */
const flopRate = (gflops) =>
  scaled(gflops, [
    ["PFLOP/s", 1e6],
    ["TFLOP/s", 1e3],
    ["GFLOP/s", 1],
    ["MFLOP/s", 1e-3],
    ["kFLOP/s", 1e-6],
  ]);

/**
 * @param {Row[]} rows
 * @param {Row} whole
 * @param {Row} [chosen]
 */
function rooflineChart(rows, whole, chosen) {
  const { peak_gflops_per_s: peak, peak_hbm_gb_per_s: bandwidth, ridge_flops_per_byte: ridge } = whole;
  const points = rows.filter((row) => row !== whole && isDrawable(row));
  if (!points.length) return empty("No op has both floating-point work and memory traffic.");
  const xs = [...points.map((row) => row.flops_per_hbm_byte), ...(ridge ? [ridge / 4, ridge * 2] : [])];
  const [left, right] = [10 ** Math.floor(Math.log10(Math.min(...xs))), 10 ** Math.ceil(Math.log10(Math.max(...xs)))];
  /** @type {{ label: string, color: string, symbol?: string, test: (row: Row) => boolean }[]} */
  const kinds = [
    {
      label: "Compute-bound op",
      color: color("blue"),
      test: (row) => row.level === "op" && row.bound_by === "compute",
    },
    {
      label: "Memory-bound op",
      color: color("orange"),
      test: (row) => row.level === "op" && row.bound_by && row.bound_by !== "compute",
    },
    { label: "Op", color: color("teal"), test: (row) => row.level === "op" && !row.bound_by },
    { label: "Program", color: color("violet"), symbol: "diamond", test: (row) => row.level === "program" },
  ];
  const groups = kinds
    .map((group) => ({ ...group, rows: points.filter(group.test) }))
    .filter((group) => group.rows.length);
  const details = [
    "op_name",
    "category",
    "time_fraction",
    "flops_per_hbm_byte",
    "gflops_per_s",
    "efficiency",
    "bound_by",
  ];
  /** @param {Point} point */
  const formatter = ({ seriesIndex, dataIndex }) =>
    rowTip(groups[seriesIndex].rows[dataIndex].name, groups[seriesIndex].rows[dataIndex], details);
  const dots = groups.map(({ rows, color, symbol }) => ({
    type: "scatter",
    color,
    symbol,
    itemStyle: { opacity: 0.65 },
    data: rows.map((row) => ({
      value: [row.flops_per_hbm_byte, row.gflops_per_s],
      symbolSize: symbol ? 13 : 6 + 50 * Math.sqrt(row.time_fraction ?? 0),
    })),
  }));
  const rings = points
    .filter((row) => row === chosen)
    .map((row) => ({
      type: "scatter",
      silent: true,
      symbolSize: 22 + 50 * Math.sqrt(row.level === "op" ? row.time_fraction : 0),
      itemStyle: { color: "transparent", borderColor: color("text"), borderWidth: 2 },
      data: [[row.flops_per_hbm_byte, row.gflops_per_s]],
    }));
  const roof = ridge
    ? [
        line(
          "text",
          [
            [left, left * bandwidth],
            [ridge, peak],
            [right, peak],
          ],
          { silent: true },
        ),
      ]
    : [];
  return [
    chart(
      "Roofline",
      380,
      {
        grid: { top: 20 },
        xAxis: axis("log", { min: left, max: right, name: "FLOP per byte of main memory", formatter: digits }),
        yAxis: axis("log", { formatter: flopRate }),
        tooltip: { formatter },
        series: [...dots, ...roof, ...rings],
      },
      ({ seriesIndex, dataIndex }) => go({ op: opKey(groups[seriesIndex].rows[dataIndex]) }),
    ),
    legend(groups),
    !ridge && note("The peak rates of this hardware are unknown, so there is no roof."),
  ];
}
