// The pod viewer's heat map of hosts, or of a lone host's cores, by step.

import { axis, chart, color, tip } from "podlake/charts";
import { choice } from "podlake/controls";
import { card, note } from "podlake/elements";
import { byName, counted, ms, shortener } from "podlake/format";
import { partsIn } from "podlake/parts";
import { distinct, sum } from "podlake/rows";

/** @import { Child, Row } from "podlake/types" */

/** @typedef {{ key: string, label: string, color?: string }} Measure */

/**
 * Draws the heat map with its menu of measures.
 * @param {Row[][]} steps The cores of each step.
 * @param {object} options
 * @param {string[]} options.labels The name of each step.
 * @param {boolean} options.hasStraggler
 * @param {Child} options.about
 * @param {(step: number) => void} options.pick
 */
export function heatMapCard(steps, { labels, hasStraggler, about, pick }) {
  const key = distinct(steps.flat(), "host").length > 1 ? "host" : "device";
  /** @type {Measure[]} */
  const measures = [{ key: "period_ms", label: "Wall time" }, ...partsIn(steps.flat())];
  const values = measures.map((measure) => measure.key);
  const [menu, body] = choice(
    "Colour by",
    measures.map((measure) => measure.label),
    (index) => heatMap(steps, { key, labels, pick, measure: measures[index], hasStraggler }),
    { values, first: hasStraggler ? Math.max(values.indexOf("collective_ms"), 0) : 0 },
  );
  return card(
    key === "host" ? "Hosts by step" : "Cores by step",
    {
      about: [about, key === "host" && "A cell is the mean over a host's cores. ", "Click to see a step."],
      controls: menu,
    },
    body,
  );
}

/**
 * Gives the ends of the colour scale: at least a tenth of a step apart, so that jitter does not look like a finding.
 * @param {number[]} values
 * @param {number} stepMs
 * @param {boolean} isReversed
 */
function colorRange(values, stepMs, isReversed) {
  const [low, high] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b), values[0] ?? 0));
  const width = Math.max(high - low, stepMs / 10, 1e-9);
  const start = isReversed ? Math.max(high - width, 0) : low;
  return [start, start + width];
}

/**
 * Many hosts run across, and a few run down.
 * @param {Row[][]} steps
 * @param {{ key: string, labels: string[], pick: (step: number) => void, measure: Measure, hasStraggler: boolean }} how
 */
function heatMap(steps, { key, labels, pick, measure, hasStraggler }) {
  const names = distinct(steps.flat(), key).sort(byName);
  const place = new Map(names.map((name, index) => [name, index]));
  const isWide = names.length > 32;
  const isCollective = measure.key === "collective_ms";
  const isReversed = isCollective && hasStraggler; // The host to blame should stand out.
  const all = steps.flatMap((cores, step) =>
    [...Map.groupBy(cores, (core) => core[key])].map(([name, own]) => ({
      step,
      name,
      value: sum(own, measure.key) / own.length,
      // A recording can stop inside a collective, which then reads as no wait at all.
      isKnown: !isCollective || own.some((core) => core.has_collective || core.collective_ms > 0),
    })),
  );
  const cells = all.filter((cell) => cell.isKnown);
  const [low, high] = colorRange(
    cells.map((each) => each.value),
    steps[0][0].period_ms,
    isReversed,
  );
  const ramp = [color("faint"), measure.color ?? color("blue")];
  const byStep = { data: labels, name: "Step", nameGap: isWide ? 40 : 28 };
  const byHost = { data: names.map(shortener(names, 20)) };
  const [across, down] = isWide ? [byHost, byStep] : [byStep, byHost];
  const blanks = steps.length * names.length - cells.length;
  return [
    chart(
      "Heat map of hosts and steps",
      Math.min(Math.max(down.data.length * 24, 48), isWide ? 420 : 520) + 96,
      {
        grid: { top: 4, bottom: 44, right: 32 },
        xAxis: axis("category", across),
        yAxis: axis("category", {
          ...down,
          inverse: true,
          labels: { interval: Math.ceil(down.data.length / (isWide ? 16 : 32)) - 1 },
        }),
        visualMap: {
          min: low,
          max: high,
          orient: "horizontal",
          left: "center",
          bottom: 0,
          itemWidth: 10,
          itemHeight: 160,
          text: [ms(high), ms(low)],
          textStyle: { color: color("muted") },
          formatter: ms,
          inRange: { color: isReversed ? ramp.toReversed() : ramp },
        },
        tooltip: {
          formatter: ({ dataIndex }) =>
            tip(`${cells[dataIndex].name}, step ${labels[cells[dataIndex].step]}`, [
              [measure.label, ms(cells[dataIndex].value)],
            ]),
        },
        series: [
          {
            type: "heatmap",
            progressive: 0,
            itemStyle: {
              borderColor: color("card"),
              borderWidth: across.data.length > 100 || down.data.length > 60 ? 0 : 1,
            },
            data: cells.map(({ step, name, value }) =>
              isWide ? [place.get(name), step, value] : [step, place.get(name), value],
            ),
          },
        ],
      },
      ({ dataIndex }) => pick(cells[dataIndex].step),
    ),
    note(
      isReversed && "Strong colour is a short wait: the host that waits least in collectives holds the others up. ",
      blanks > 0 &&
        `Left blank, since no ${isCollective ? "collective" : "such step"} was recorded there: ${counted(blanks, "cell")}.`,
    ),
  ];
}
