// The page that compares two captures.

import { drawn } from "podlake/address";
import { axis, bars, chart, color, legend, OPS_CHARTED, tip } from "podlake/charts";
import { isThroughput, sidesOf, toneOf } from "podlake/comparison";
import { badge, card, columns, empty, frame, h, note, prose } from "podlake/elements";
import { counted, ms, percent, readable, signed } from "podlake/format";
import { phaseName, phasesOf } from "podlake/phases";
import { unpack, where } from "podlake/rows";
import { shapeChangesCards } from "podlake/shape_changes";
import { kept, named, table } from "podlake/table";

/** @import { Point } from "podlake/echarts" */
/** @import { Column, PackedTables, Row, Rows } from "podlake/types" */

const HOSTS_NAMED = 5;

/** @type {Record<string, string>} */
const METRICS = {
  steady_period_ms: "Time per step",
  tokens_per_s: "Tokens per second",
  examples_per_s: "Examples per second",
  batches_per_s: "Like batches per second",
  prefill_ms: "Like prefill step",
  decode_ms: "Like decode step",
  mixed_ms: "Like mixed step",
  step_ms: "Step itself",
  step_median_ms: "Median step",
  peak_bytes: "Peak memory",
};

/**
 * Draws a comparison's page.
 * @param {{ tables: PackedTables, links: [base: string | null, next: string | null] }} page
 */
export function drawPage({ tables, links }) {
  const data = unpack(tables);
  const order = Object.keys(METRICS);
  const metrics = where(data.step_diff, (row) => row.metric in METRICS && (row.base_value || row.new_value)).sort(
    (a, b) => order.indexOf(a.metric) - order.indexOf(b.metric),
  );
  const [step, rate] = [metrics[0], metrics.find(isThroughput)];
  const changed = data.op_diff.filter((op) => op.status !== "unchanged");
  const sides = data.diff_sides;
  const flaws = sides.flatMap((side) => side.flaw ?? []);
  const [base, next] = sidesOf({ ...sides[1], base: sides[0].run, compared_capture: sides[0].capture }).map(
    (name, side) => (links[side] ? h("a", { href: `../${links[side]}` }, name) : name),
  );
  /** @type {(key: string, label: string) => Column} */
  const value = (key, label) => ({ key, label, draw: (row) => readable(row.metric, row[key]) });
  /** @param {Row} row */
  const change = (row) =>
    h(
      // Where the work in a step is known, a longer step need not be worse.
      `span.${flaws.length || (rate && row !== rate && row.metric !== "peak_bytes") ? "plain" : toneOf(row)}`,
      signed(row.change, (amount) => readable(row.metric, amount)),
    );

  const figures = () => [
    phaseChangesCard(data.phase_diff, step),
    columns(
      card("Where the wall time goes", { about: "Per step." }, breakdownChart(data.phase_diff)),
      card(
        "Pace and memory",
        {},
        table(metrics, [
          { key: "metric", label: "Figure", draw: (row) => METRICS[row.metric] },
          value("base_value", "Base"),
          value("new_value", "New"),
          { key: "change", draw: change },
          { key: "change_fraction", label: "%", isKey: true, draw: (row) => signed(row.change_fraction, percent) },
          value("noise", "Noise"),
        ]),
      ),
    ),
    ...shapeChangesCards(data.shape_diff, sides),
    opChangesCard(data.op_diff, changed),
  ];
  const hasFigures = sides.every((side) => side.has_steps);

  frame(
    "../",
    [h("a", { href: "../index.html" }, "Fleet"), "Comparison"],
    h(
      "main.page",
      drawn([], () => [
        h(".title", h("", h("h1", base, " → ", next), note("Per step, with ops matched across recompiles"))),
        flaws.length ? noAnswer(flaws, hasFigures) : diffAnswer(step, rate, data.phase_diff, changed),
        columns(...sides.map(sideCard)),
        ...(hasFigures ? figures() : []),
      ]),
    ),
  );
}

/**
 * Says which capture a side is, and when and on what it was recorded.
 * @param {Row} side
 */
function sideCard(side) {
  const { hosts, devices } = side;
  const hardware = side.hardware ?? "unknown";
  const more = hosts.length > HOSTS_NAMED ? ` and ${hosts.length - HOSTS_NAMED} more` : "";
  const facts = [
    ["Run", side.run],
    ["Capture", side.capture],
    side.recorded_at ? ["Recorded", side.recorded_at] : ["Ingested", side.ingested_at],
    [counted(hosts.length, "host"), hosts.slice(0, HOSTS_NAMED).join(", ") + more],
    ["Hardware", devices ? `${counted(devices, "device")} (${hardware})` : hardware],
  ];
  const listed = facts.map(([label, value]) => h("", h("dt", label), h("dd", value)));
  return card(side.side === "base" ? "Base" : "New", {}, h("dl.facts", listed));
}

/**
 * Gives the headline of a comparison from which no verdict can be drawn.
 * @param {string[]} flaws
 * @param {boolean} hasFigures
 */
function noAnswer(flaws, hasFigures) {
  const causes = flaws.map((flaw) => h("p.advice", prose(`${flaw[0].toUpperCase()}${flaw.slice(1)}.`)));
  const rest = hasFigures && h("p.advice", "The figures below are only of what was recorded.");
  return h("section.card.answer", h("", h("p.verdict", "Cannot judge this comparison."), causes, rest));
}

/**
 * Gives the headline. As in `podlake diff`, it goes by the throughput if both sides have one.
 * @param {Row} step
 * @param {Row | undefined} rate
 * @param {Row[]} phases
 * @param {Row[]} changed
 */
function diffAnswer(step, rate, phases, changed) {
  const judged = rate ?? step;
  /** @param {Row} row */
  const values = (row) => `from ${readable(row.metric, row.base_value)} to ${readable(row.metric, row.new_value)}`;
  /** @type {(row: Row, up: string, down: string) => string} */
  const amount = (row, up, down) => `${percent(Math.abs(row.change_fraction))} ${row.change > 0 ? up : down}`;
  const [subject, change, unit] = rate
    ? ["The throughput", amount(rate, "higher", "lower"), ` ${METRICS[rate.metric].toLowerCase()}`]
    : ["A step", amount(step, "slower", "faster"), ""];
  const verdict =
    judged.is_significant === false
      ? `The ${rate ? "throughput" : "time per step"} has not changed beyond its noise: ${values(judged)}${unit}.`
      : [`${subject} is `, h(`span.${toneOf(judged)}`, change), `: ${values(judged)}${unit}.`];
  const noise =
    judged.noise == null
      ? "One step is too few to tell that from noise."
      : `The noise from step to step is ${readable(judged.metric, judged.noise)}${unit}.`;
  const isNoise = step.is_significant === false;
  // A host comes first, since the others only wait for it; but not one that explains little.
  const phase = !isNoise && phases.find((row) => row.change_ms_per_step / step.change > (row.host == null ? 0 : 0.25));
  const lead = !isNoise && changed.find((op) => op.change_ms_per_step * step.change > 0);
  const reasons = [
    noise,
    rate &&
      (step.change
        ? ` A step is ${amount(step, "slower", "faster")}: ${values(step)}.`
        : " A step is as long as before."),
    phase && [
      ` What changed most is ${phaseName(phase.phase).toLowerCase()}${onHost(phase)}, by ${signed(phase.change_ms_per_step, ms)} a step`,
      phase.function && [", in ", h("code", phase.function)],
      ".",
    ],
    lead && [
      " The op that moved most is ",
      h("code", lead.op_name),
      `, by ${signed(lead.change_ms_per_step, ms)} a step.`,
    ],
  ];
  return h("section.card.answer", h("", h("p.verdict", verdict), h("p.advice", reasons)));
}

/** @param {Row} row */
const onHost = (row) => (row.host == null ? "" : ` on ${row.host}`);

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
        { key: "phase", draw: (row) => [phaseName(row.phase), onHost(row)] },
        { key: "change_ms_per_step", label: "Change", isKey: true, draw: (row) => signed(row.change_ms_per_step, ms) },
        named("base_ms_per_step", "Base"),
        named("new_ms_per_step", "New"),
        "function",
        "source_line",
      ],
    ),
  );
}

/** @param {Row[]} phases */
function breakdownChart(phases) {
  const means = phases.filter((row) => row.host == null && (row.base_ms_per_step > 0 || row.new_ms_per_step > 0));
  const parts = phasesOf(means.map((row) => row.phase)).map((part) => ({
    ...part,
    row: means.find((row) => row.phase === part.key) ?? {},
  }));
  const sides = [
    ["Base", "base_ms_per_step"],
    ["New", "new_ms_per_step"],
  ];
  /** @param {Point[]} points */
  const formatter = ([{ dataIndex }]) =>
    tip(
      sides[dataIndex][0],
      parts.map((part) => [part.label, ms(part.row[sides[dataIndex][1]]), part.color]),
    );
  return [
    chart("Wall time by phase", 170, {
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
  const isMixed = ops.some((op) => op.placement === "device");
  const top = changed
    .slice(0, OPS_CHARTED)
    .map((op) => ({
      label: op.placement === "host" && isMixed ? `${op.op_name} on the host` : op.op_name,
      value: Math.abs(op.change_ms_per_step),
      text: signed(op.change_ms_per_step, ms),
      color: color(op.change_ms_per_step > 0 ? "red" : "teal"),
    }));
  return card(
    "Ops",
    {
      about: [
        "Self time per step and device. Changed ops come first. ",
        changed.length > top.length && `The bars are the first ${top.length} of them.`,
      ],
    },
    top.length ? bars("Ops that changed most", top, 60) : empty("No op changed beyond its noise."),
    ops.length > 0 &&
      table(
        ops,
        [
          { key: "op_name", length: 52 },
          { key: "status", draw: (op) => badge(op.status, tone(op)) },
          kept("placement"),
          named("base_ms_per_step", "Base"),
          named("new_ms_per_step", "New"),
          { key: "change_ms_per_step", label: "Change", isKey: true, draw: (op) => signed(op.change_ms_per_step, ms) },
          { key: "change_fraction", label: "%", draw: (op) => signed(op.change_fraction, percent) },
          "noise_ms",
        ],
        { page: 10 },
      ),
  );
}
