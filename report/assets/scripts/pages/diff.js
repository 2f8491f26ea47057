// The page that compares two captures.

import { drawn } from "podlake/address";
import { axis, bars, chart, color, legend, OPS_CHARTED, tip } from "podlake/charts";
import { sidesOf, toneOf } from "podlake/comparison";
import { badge, card, columns, empty, frame, h, note } from "podlake/elements";
import { heading, ms, percent, readable, signed } from "podlake/format";
import { unpack, where } from "podlake/rows";
import { named, table } from "podlake/table";

/** @import { Point } from "podlake/echarts" */
/** @import { Column, PackedTables, Row, Rows } from "podlake/types" */

/** @type {Record<string, [label: string, hue?: string]>} */
const METRICS = {
  steady_period_ms: ["Time per step"],
  tokens_per_s: ["Tokens per second"],
  examples_per_s: ["Examples per second"],
  step_ms: ["Step itself"],
  step_median_ms: ["Median step"],
  period_ms: ["From step to step"],
  peak_bytes: ["Peak memory"],
  device_compute_ms: ["Device compute", "blue"],
  collective_ms: ["Collectives", "violet"],
  device_to_device_ms: ["Device to device", "pink"],
  input_ms: ["Input", "orange"],
  output_ms: ["Output", "brown"],
  compile_ms: ["Compile", "red"],
  kernel_launch_ms: ["Kernel launch", "yellow"],
  host_compute_ms: ["Host compute", "teal"],
  other_ms: ["Other", "grey"],
};

/**
 * Draws a comparison's page.
 * @param {{ tables: PackedTables, links: [base: string, next: string] }} page
 */
export function drawPage({ tables, links }) {
  const data = unpack(tables);
  const order = Object.keys(METRICS);
  const metrics = where(data.step_diff, (row) => row.base_value || row.new_value).sort(
    (a, b) => order.indexOf(a.metric) - order.indexOf(b.metric),
  );
  const [step] = metrics;
  const changed = data.op_diff.filter((op) => op.status !== "unchanged");
  const [base, next] = sidesOf(step).map((name, side) => h("a", { href: `../${links[side]}` }, name));
  /** @type {(key: string, label: string) => Column} */
  const value = (key, label) => ({ key, label, draw: (row) => readable(row.metric, row[key]) });
  /** @param {Row} row */
  const change = (row) =>
    h(
      `span.${toneOf(row)}`,
      signed(row.change, (amount) => readable(row.metric, amount)),
    );

  frame(
    "../",
    [h("a", { href: "../index.html" }, "Fleet"), "Comparison"],
    h(
      "main.page",
      drawn([], () => [
        h(".title", h("", h("h1", base, " → ", next), note("Per step, with ops matched across recompiles"))),
        diffAnswer(step, data.phase_diff, changed),
        phaseChangesCard(data.phase_diff, step),
        columns(
          card("Where the step goes", {}, breakdownChart(metrics)),
          card(
            "Step time and memory",
            {},
            table(metrics, [
              { key: "metric", label: "Figure", draw: (row) => METRICS[row.metric]?.[0] ?? heading(row.metric) },
              value("base_value", "Base"),
              value("new_value", "New"),
              { key: "change", draw: change },
              { key: "change_fraction", label: "%", draw: (row) => signed(row.change_fraction, percent) },
              value("noise", "Noise"),
            ]),
          ),
        ),
        opChangesCard(data.op_diff, changed),
      ]),
    ),
  );
}

/**
 * @param {Row} step
 * @param {Row[]} phases
 * @param {Row[]} changed
 */
function diffAnswer(step, phases, changed) {
  const times = `from ${ms(step.base_value)} to ${ms(step.new_value)}`;
  const amount = `${percent(Math.abs(step.change_fraction))} ${step.change > 0 ? "slower" : "faster"}`;
  const isNoise = step.is_significant === false;
  const noise =
    step.noise == null
      ? "One step is too few to tell that from noise."
      : `The noise from step to step is ${ms(step.noise)}.`;
  // A host comes first, since the others only wait for it; but not one that explains little.
  const phase = !isNoise && phases.find((row) => row.change_ms_per_step / step.change > (row.host == null ? 0 : 0.25));
  const lead = !isNoise && changed.find((op) => op.change_ms_per_step * step.change > 0);
  return h(
    "section.card.answer",
    h(
      "",
      h(
        "p.verdict",
        isNoise
          ? `The step time has not changed beyond its noise: ${times}.`
          : ["A step is ", h(`span.${toneOf(step)}`, amount), `: ${times}.`],
      ),
      h(
        "p.advice",
        noise,
        phase && [
          ` What changed most is ${phaseName(phase)}, by ${signed(phase.change_ms_per_step, ms)} a step`,
          phase.function && [", in ", h("code", phase.function)],
          ".",
        ],
        lead && [
          " The op that moved most is ",
          h("code", lead.op_name),
          `, by ${signed(lead.change_ms_per_step, ms)} a step.`,
        ],
      ),
    ),
  );
}

/** @param {Row} row */
const phaseName = (row) => (row.host == null ? row.phase : `${row.phase} on ${row.host}`);

/**
 * @param {Rows} phases
 * @param {Row} step
 */
function phaseChangesCard(phases, step) {
  const least = 0.005 * Math.min(step.base_value, step.new_value);
  return card(
    "Wall time by phase",
    { about: "Per step. Hosts that changed far more than the others come first. Phases under 0.5% are left out." },
    table(
      where(phases, (row) => Math.max(row.base_ms_per_step, row.new_ms_per_step) >= least),
      [
        { key: "phase", draw: phaseName },
        { key: "change_ms_per_step", label: "Change", draw: (row) => signed(row.change_ms_per_step, ms) },
        named("base_ms_per_step", "Base"),
        named("new_ms_per_step", "New"),
        "function",
      ],
    ),
  );
}

/** @param {Row[]} metrics */
function breakdownChart(metrics) {
  const parts = metrics.flatMap((row) => {
    const [label, hue] = METRICS[row.metric] ?? [];
    return hue ? [{ row, label, color: color(hue) }] : [];
  });
  const sides = [
    ["Base", "base_value"],
    ["New", "new_value"],
  ];
  /** @param {Point[]} points */
  const formatter = ([{ dataIndex }]) =>
    tip(
      sides[dataIndex][0],
      parts.map((part) => [part.label, ms(part.row[sides[dataIndex][1]]), part.color]),
    );
  return [
    chart("Parts of the step", 170, {
      grid: { right: 24 },
      xAxis: axis("value", { formatter: ms }),
      yAxis: axis("category", { data: sides.map(([name]) => name), inverse: true }),
      tooltip: { trigger: "axis", axisPointer: { type: "shadow" }, formatter },
      series: parts.map((part) => ({
        type: "bar",
        stack: "step",
        barWidth: 36,
        color: part.color,
        data: sides.map(([, key]) => part.row[key]),
      })),
    }),
    legend(parts),
  ];
}

/**
 * @param {Rows} ops
 * @param {Row[]} changed
 */
function opChangesCard(ops, changed) {
  /** @param {Row} op */
  const tone = (op) => (op.status === "unchanged" ? "plain" : op.change_ms_per_step > 0 ? "bad" : "good");
  const top = changed
    .slice(0, OPS_CHARTED)
    .map((op) => ({
      label: op.op_name,
      value: Math.abs(op.change_ms_per_step),
      text: signed(op.change_ms_per_step, ms),
      color: color(op.change_ms_per_step > 0 ? "red" : "teal"),
    }));
  return card(
    "Ops",
    { about: "Self time per step and device. Changed ops come first." },
    top.length ? bars("Ops that changed most", top, 60) : empty("No op changed beyond its noise."),
    ops.length > 0 &&
      table(
        ops,
        [
          { key: "op_name", length: 64 },
          { key: "status", draw: (op) => badge(op.status, tone(op)) },
          "placement",
          named("base_ms_per_step", "Base"),
          named("new_ms_per_step", "New"),
          { key: "change_ms_per_step", label: "Change", draw: (op) => signed(op.change_ms_per_step, ms) },
          { key: "change_fraction", label: "%", draw: (op) => signed(op.change_fraction, percent) },
          "noise_ms",
        ],
        { page: 10 },
      ),
  );
}
