// A server's latency, its steps by phase, and their kernels.

import { axis, chart, color, legend, rowTip } from "podlake/charts";
import { card, tiles } from "podlake/elements";
import { digits, ms, percent, sentence } from "podlake/format";
import { kept, named, share, table } from "podlake/table";

/** @import { Point } from "podlake/echarts" */
/** @import { Page, Rows, Tab } from "podlake/types" */

/** @type {[phase: string | null, hue: string][]} */
const HUES = [
  ["prefill", "orange"],
  ["mixed", "violet"],
  ["decode", "blue"],
  [null, "grey"],
];

/** @type {Tab} */
export const servingTab = {
  id: "serving",
  label: "Serving",
  needs: "serving_summary",
  why: () => "Neither a serving engine nor a loop that generates tokens was recorded.",
  ignoresHost: true,
  draw: drawTab,
};

/** @param {Page} page */
function drawTab({ data }) {
  const [own] = data.serving_summary;
  const steps = data.serving_steps;
  /** @param {string} key */
  const count = (key) => (own[key] == null ? null : digits(own[key]));
  return [
    tiles(
      ["Time per output token", ms(own.token_ms), `median ${ms(own.p50_token_ms)}, p99 ${ms(own.p99_token_ms)}`],
      ["Output tokens/s", count("decode_tokens_per_s"), "of one engine, while it decodes"],
      ["Prompt tokens/s", count("prefill_tokens_per_s"), "of one engine, while it prefills"],
      ["Requests in a batch", count("mean_requests"), `at most ${count("max_requests")}`],
      ["Gap between steps", ms(own.gap_ms), `${percent(own.gap_fraction)} of their time`],
    ),
    card(
      "Phases",
      { about: "Decode is held against the memory's bandwidth, and prefill against compute, where costs are known." },
      table(data.serving_phases, [
        "phase",
        "steps",
        share("time_fraction", "Share"),
        named("mean_requests", "Requests"),
        named("mean_tokens", "Tokens"),
        kept("wall_ms", "Wall time"),
        named("device_ms", "Device time"),
        "tokens_per_s",
        "gb_per_s",
        named("tflops", "TFLOP/s"),
        named("roof_fraction", "Of its roof"),
      ]),
    ),
    steps.length > 1 &&
      card(
        "Steps",
        { about: steps.length < steps.total && `These are the first ${digits(steps.length)}.` },
        stepsChart(steps),
      ),
    data.serving_kernels.length > 0 &&
      card(
        "Kernels by phase",
        {},
        table(data.serving_kernels, [
          { key: "name", length: 60 },
          kept("phase"),
          share("fraction", "Share of the phase"),
          "self_us",
          "calls",
        ]),
      ),
  ];
}

/** @param {Rows} steps */
function stepsChart(steps) {
  const phases = HUES.filter(([phase]) => steps.some((row) => (row.phase ?? null) === phase));
  const details = ["phase", "requests", "tokens", "context_tokens", "wall_ms", "device_ms", "gap_ms"];
  /** @param {Point[]} points */
  const formatter = ([{ dataIndex }]) => rowTip(`Step ${steps[dataIndex].step}`, steps[dataIndex], details);
  return [
    chart("Wall time of each step", 260, {
      xAxis: axis("category", { data: steps.map((row) => String(row.step)) }),
      yAxis: axis("value", { formatter: ms }),
      tooltip: { trigger: "axis", formatter },
      series: phases.map(([phase, hue]) => ({
        type: "bar",
        stack: "all",
        color: color(hue),
        data: steps.map((row) => ((row.phase ?? null) === phase ? row.wall_ms : 0)),
      })),
    }),
    legend(phases.map(([phase, hue]) => ({ label: sentence(phase ?? "unknown"), color: color(hue) }))),
  ];
}
