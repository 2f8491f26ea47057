// The fleet's page: what costs the most, the runs, and their trends.

import { drawn } from "podlake/address";
import { axis, bars, chart, color, legend, line, rowTip } from "podlake/charts";
import { sidesOf, toneOf } from "podlake/comparison";
import { choice, toggle } from "podlake/controls";
import { badge, card, columns, empty, frame, h, meter, note, severityBadge, swatch, tiles } from "podlake/elements";
import { byName, counted, digits, duration, MISSING, ms, percent, sentence, shorten, signed } from "podlake/format";
import { kindColor, kindName, lostTo } from "podlake/kinds";
import { partsBar, partsIn } from "podlake/parts";
import { distinct, unpack, where } from "podlake/rows";
import { named, share, table } from "podlake/table";

/** @import { Column, PackedTables, Row, Rows } from "podlake/types" */

/**
 * Says how many captures could not have shown a bottleneck.
 * @param {Row[]} captures
 */
function doubts(captures) {
  const count = captures.filter((row) => row.verdict === "cannot_tell").length;
  return count ? `Of ${counted(count, "capture")}, the data cannot tell.` : "Every capture is healthy.";
}

/**
 * Ends the sentence that names the first run of the ranking.
 * @param {Row} row
 */
function waste(row) {
  const wasted = `${digits(row.wasted_devices)} ${row.hardware === "CPU" ? "hosts" : "devices"}`;
  return row.wasted_devices > 0
    ? `, which wastes the time of ${wasted} and loses the most to ${lostTo(row.bottleneck)}.`
    : `: ${kindName(row.bottleneck)}.`;
}

/**
 * Draws the fleet's page.
 * @param {object} page
 * @param {PackedTables} page.tables
 * @param {Record<string, string>} page.links The page of each `run_id/capture`.
 * @param {Row[]} page.diffs
 * @param {string | null} page.asOf
 */
export function drawPage({ tables, links, diffs, asOf }) {
  const data = unpack(tables);
  /** @param {Row} row */
  const pageOf = (row) => links[`${row.run_id}/${row.capture}`];
  /** @param {Row} row */
  const runLink = (row) =>
    pageOf(row) ? h("a", { href: pageOf(row), title: row.run }, shorten(row.run, 40)) : shorten(row.run, 40);
  /** @param {string} label */
  const run = (label) => ({ key: "run", label, draw: runLink });
  const latest = new Set(data.fleet.filter((row) => row.is_latest));
  const regressions = data.trends.filter((row) => row.is_regression);
  const [all, ...kinds] = data.fleet_losses
    .filter((row) => row.dimension === "fleet")
    .sort((a, b) => Number(b.kind === "all") - Number(a.kind === "all"));
  const worst = data.fleet.find((row) => row.rank === 1 && row.bottleneck);

  const answer = h(
    "section.card.answer",
    h(
      "",
      h(
        "p.verdict",
        worst
          ? ["Start with ", runLink(worst), waste(worst)]
          : all
            ? `No bottleneck was found in any run's latest capture. ${doubts([...latest])}`
            : "The lake has no profile that could be read.",
      ),
      worst && h("p.advice", worst.evidence),
    ),
  );
  frame(
    "",
    ["Fleet"],
    h(
      "main.page",
      drawn([], () => [
        h(".title", h("", h("h1", "Fleet"), asOf && note(`Last ingest ${asOf}`))),
        answer,
        all && [
          tiles(
            ["Runs", digits(latest.size), counted(data.fleet.length, "capture")],
            ["Time lost", percent(all.lost_fraction), `of ${duration(all.device_seconds)} of recorded device time`],
            [
              "Runs with a bottleneck",
              digits([...latest].filter((row) => row.bottleneck).length),
              "in their latest capture",
            ],
            ["Regressions", digits(regressions.length), "against the capture before"],
            ["Data problems", digits(data.problems.total), "errors and warnings"],
          ),
          runsCard(data.fleet, latest, run("Run")),
          columns(lossesCard(data.fleet_losses, kinds), trendsCard(data.trends, pageOf)),
        ],
        diffs.length > 0 && diffsCard(diffs),
        data.fleet_stragglers.length > 0 &&
          card(
            "Hosts that hold up several runs",
            {},
            table(
              data.fleet_stragglers,
              ["host", "runs", "captures", share("lost_fraction", "Mean cost"), "causes", run("Worst run")],
              { page: 8 },
            ),
          ),
        data.fleet_ops.length > 0 &&
          card(
            "Top ops across the fleet",
            {},
            table(
              data.fleet_ops,
              [
                { key: "op_name", length: 64 },
                "op_type",
                "hardware",
                "runs",
                named("self_seconds", "Self time"),
                share("self_fraction", "Share of its hardware"),
                run("Worst run"),
              ],
              { page: 8 },
            ),
          ),
        data.problems.length > 0 &&
          card(
            "Data problems",
            {},
            table(
              data.problems,
              [run("Run"), "host", { key: "severity", draw: severityBadge }, { key: "message", wrap: true }],
              { page: 8 },
            ),
          ),
      ]),
    ),
  );
}

/**
 * @param {Rows} captures
 * @param {Set<Row>} latest
 * @param {Column} run
 */
function runsCard(captures, latest, run) {
  const ranks = new Map([...latest].map((row) => [row.run_id, row.rank]));
  const rows = Object.assign(
    captures.toSorted((a, b) => ranks.get(a.run_id) - ranks.get(b.run_id) || b.is_latest - a.is_latest),
    { view: captures.view },
  );
  /** @param {Row} row */
  const bottleneck = (row) =>
    row.bottleneck
      ? h(
          "span",
          { title: row.evidence },
          swatch(kindColor(row.bottleneck)),
          kindName(row.bottleneck),
          row.host != null && row.hosts > 1 && h("span.note", ` ${shorten(row.host, 16)}`),
        )
      : h("span.note", { title: row.verdict_reason }, row.verdict.replace("_", " "));
  /** @type {(withCapture: boolean) => (string | Column)[]} */
  const specs = (withCapture) => [
    run,
    ...(withCapture ? ["capture"] : []),
    { key: "device_type", length: 24 },
    "hosts",
    "steady_period_ms",
    { key: "parts", label: "Breakdown", fixed: true, draw: (row) => row.parts && partsBar(row.parts) },
    "device_idle_fraction",
    "flops_utilization",
    { key: "bottleneck", label: "Worst bottleneck", always: true, draw: bottleneck },
    {
      key: "lost_fraction",
      label: "Its cost",
      draw: (row) =>
        row.lost_fraction == null ? MISSING : meter(row.lost_fraction, undefined, kindColor(row.bottleneck)),
    },
    "wasted_devices",
    {
      key: "problems",
      draw: (row) =>
        row.problems ? badge(digits(row.problems), row.is_partial ? "bad" : "warn") : h("span.note", "0"),
    },
  ];
  const [control, body] = toggle("Every capture", (every) =>
    table(every ? rows : where(rows, (row) => latest.has(row)), specs(every), { filter: true, page: 12 }),
  );
  const about =
    "Runs whose latest capture wastes the most devices come first, accelerators before CPUs. " +
    "Filter by name, device, bottleneck or label.";
  return card(
    "Runs",
    { about, controls: rows.length > latest.size && control },
    body,
    legend(partsIn(rows.flatMap((row) => row.parts ?? []))),
  );
}

/**
 * @param {Row[]} losses
 * @param {Row[]} kinds
 */
function lossesCard(losses, kinds) {
  const dimensions = distinct(losses, "dimension")
    .filter((name) => name !== "fleet")
    .sort(byName);
  /**
   * @param {string} label
   * @param {Row} row
   * @param {string} [hue]
   */
  const item = (label, row, hue) => ({
    label,
    value: row.lost_device_seconds,
    color: hue,
    text: `${duration(row.lost_device_seconds)} · ${percent(row.lost_fraction)}`,
  });
  const [menu, body] = choice(
    "By",
    ["Cause", ...dimensions.map((name) => sentence(name.replace(":", " ")))],
    (index) => {
      const groups = losses.filter((row) => row.dimension === dimensions[index - 1] && row.kind === "all").slice(0, 20);
      const items = index
        ? groups.map((row) => item(row.value ?? "unknown", row))
        : kinds.map((row) => item(kindName(row.kind), row, kindColor(row.kind)));
      return items.some((each) => each.value > 0)
        ? bars(
            "Time lost",
            items.filter((each) => each.value > 0),
          )
        : empty("No time is lost.");
    },
  );
  return card("Time lost", { about: "Device time, and its share of what was recorded.", controls: menu }, body);
}

/**
 * @param {Row[]} trends
 * @param {(row: Row) => string} pageOf
 */
function trendsCard(trends, pageOf) {
  /** @param {Row[]} captures */
  const flagged = (captures) => captures.filter((row) => row.is_regression).length;
  const runs = [...Map.groupBy(trends, (row) => row.run).values()]
    .filter((captures) => captures.length > 1)
    .sort((a, b) => flagged(b) - flagged(a));
  if (!runs.length) return card("Trends", {}, empty("No run has two captures with steps yet."));
  const names = runs.map(
    (captures) =>
      shorten(captures[0].run, 28) + (flagged(captures) ? ` (${counted(flagged(captures), "regression")})` : ""),
  );
  const [menu, body] = choice("Run", names, (index) => {
    const captures = runs[index];
    const details = ["steady_period_ms", "step_median_ms", "change_fraction", "noise_ms", "is_regression"];
    const points = captures.map((row) => ({
      value: row.steady_period_ms,
      ...(row.is_regression && { symbolSize: 12, itemStyle: { color: color("red") } }),
    }));
    return chart(
      "Step time by capture",
      250,
      {
        xAxis: axis("category", {
          data: captures.map((row) => row.capture.replace(/^(\d{4})_(\d\d)_(\d\d)_(\d\d)_(\d\d)_\d\d$/, "$2-$3 $4:$5")),
        }),
        yAxis: axis("value", { formatter: ms }),
        tooltip: {
          trigger: "axis",
          formatter: ([{ dataIndex }]) => rowTip(captures[dataIndex].capture, captures[dataIndex], details),
        },
        series: [line("blue", points, { showSymbol: true, showAllSymbol: true, symbol: "circle", symbolSize: 7 })],
      },
      ({ dataIndex }) => (location.href = pageOf(captures[dataIndex])),
    );
  });
  return card(
    "Trends",
    { about: `Step time${menu ? "" : ` of ${runs[0][0].run}`} by capture. Red marks a regression.`, controls: menu },
    body,
  );
}

/** @param {Row[]} diffs */
function diffsCard(diffs) {
  /** @type {(key: string, label: string) => Column} */
  const time = (key, label) => ({ key, label, draw: (row) => ms(row[key]) });
  return card(
    "Comparisons",
    {},
    table(
      Object.assign(diffs, { view: "step_diff" }),
      [
        { key: "run", label: "Base → new", draw: (row) => h("a", { href: row.page }, sidesOf(row).join(" → ")) },
        time("base_value", "Base step"),
        time("new_value", "New step"),
        {
          key: "change_fraction",
          label: "Change",
          draw: (row) => h(`span.${toneOf(row)}`, signed(row.change_fraction, percent)),
        },
      ],
      { page: 8 },
    ),
  );
}
