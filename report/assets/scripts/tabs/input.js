// The input pipeline analyzer.

import { bars, color } from "podlake/charts";
import { card, empty, h, note, prose, tiles } from "podlake/elements";
import { digits, ms, NO_STEPS, percent, readable } from "podlake/format";
import { stackedChart } from "podlake/parts";
import { most, where } from "podlake/rows";
import { kept, share, table } from "podlake/table";

/** @import { Page, Row, Tab, Tables } from "podlake/types" */

const INPUT_CATEGORIES = new Map([
  ["enqueue", "Enqueuing to the device"],
  ["read_on_demand", "Reading on demand"],
  ["read_ahead", "Reading ahead"],
  ["preprocessing", "Preprocessing"],
  ["waiting", "Waiting for own producers"],
  ["other", "Other"],
]);

/** @type {Tab} */
export const inputTab = { id: "input", label: "Input", draw: drawTab };

/** @param {Page} page */
async function drawTab(page) {
  const { data } = page;
  const worst = most(
    where(data.overview_by_host, (row) => row.input_fraction > 0),
    "input_fraction",
  );
  const { own, host, about } = await page.oneHost(
    worst?.host ?? page.hosts[0],
    worst ? "waits longest for input" : "is the first host",
  );
  const [overview] = where(data.overview_by_host, (row) => row.host === host);
  const finding = overview.input_bound && findingFor(host, data);
  const categories = own.input_breakdown.map((row) => ({
    label: INPUT_CATEGORIES.get(row.category) ?? row.category,
    value: row.self_us,
    text: `${readable("self_us", row.self_us)} · ${percent(row.self_fraction)}`,
    color: color(row.category === "waiting" ? "grey" : "orange"),
  }));
  return [
    note(about),
    overview.input_fraction != null && inputTiles(overview, own.input_copies[0]?.device_ms_per_step),
    finding &&
      h(
        "section.card",
        h(
          "",
          (finding.host ?? host) !== host && note(`This was found on ${finding.host}.`),
          h("p.verdict", prose(finding.evidence)),
          h("p.advice", h("span.try", "Try"), prose(finding.advice)),
        ),
      ),
    stepsCard(own.step_parts, overview),
    page.hosts.length > 1 && hostsCard(data.overview_by_host),
    card(
      `Input work on ${page.hosts.length > 1 ? host : "the host"}`,
      { about: "Self time over the whole recording, summed over threads. A step need not wait for it." },
      categories.length
        ? [
            bars("Input time by category", categories),
            table(
              own.input_ops,
              [
                "op_name",
                "category",
                "occurrences",
                kept("self_us"),
                share("self_fraction"),
                "total_us",
                "total_fraction",
              ],
              { page: 10 },
            ),
          ]
        : empty(`No input op, tf.data iterator or Python loader was recorded on ${host}.`),
    ),
  ];
}

/**
 * Gives the finding on a host's input, or else on another's. A host that waits longer than its peers is a straggler.
 * @param {string} host
 * @param {Tables} data
 */
function findingFor(host, { bottlenecks, stragglers }) {
  const starved = stragglers.filter((row) => row.cause === "input").map((row) => row.host);
  const found = bottlenecks.filter(
    (row) => row.kind === "input" || (row.kind === "straggler" && starved.includes(row.host)),
  );
  return found.find((row) => row.host === host) ?? found[0];
}

/**
 * @param {Row} overview The host's.
 * @param {number} onDevice The part of a step's wait in which its devices are busy.
 */
function inputTiles(overview, onDevice) {
  return tiles(
    ["Input-bound", readable("", overview.input_bound)],
    ["Waiting for input", percent(overview.input_fraction), "of wall time, after any warm-up"],
    ["Wait per step", ms(overview.input_ms), `of ${ms(overview.steady_period_ms)}`],
    [
      overview.hardware === "GPU" ? "Copying to the GPU" : "Infeed and copies",
      overview.devices > 0 && onDevice > 0 ? ms(onDevice) : null,
      "of that wait; the rest is idle",
    ],
  );
}

/**
 * @param {Tables[string]} steps
 * @param {Row} overview
 */
function stepsCard(steps, overview) {
  const parts = steps.some((step) => step.input_ms > 0)
    ? [{ key: "input_ms", label: "In the step or before it", color: color("orange") }]
    : [];
  const hasCores = overview.devices > 1;
  const about = [
    hasCores && parts.length > 0 && "Mean over cores. ",
    steps.total > steps.length && `The first ${digits(steps.length)} steps.`,
  ];
  return card(
    "Wait for input, step by step",
    { about },
    parts.length
      ? stackedChart("Wait for input", steps, parts, (step) => String(step.step), {
          axisName: "Step",
          height: 220,
          more: (step) => [
            hasCores ? ["On the worst core", ms(step.longest_input_ms)] : ["Wall time", ms(step.period_ms)],
          ],
        })
      : empty(steps.length ? "No step waited for input." : NO_STEPS),
  );
}

/** @param {Tables[string]} hosts */
function hostsCard(hosts) {
  const waiting = where(hosts, (row) => row.input_fraction != null).sort((a, b) => b.input_fraction - a.input_fraction);
  return (
    waiting.length > 0 &&
    card(
      "All hosts",
      {},
      table(
        waiting,
        [
          { key: "host", link: ({ host }) => ({ host }) },
          share("input_fraction", "Waiting for input"),
          { key: "input_bound", label: "Input-bound" },
          "steady_period_ms",
        ],
        { page: 5 },
      ),
    )
  );
}
