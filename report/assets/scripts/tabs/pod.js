// The pod viewer: every step on every host and core.

import { hostLink } from "podlake/address";
import { axis, chart, color, tip } from "podlake/charts";
import { choice } from "podlake/controls";
import { card, empty, fill, h } from "podlake/elements";
import { byName, digits, ms, NO_STEPS, shorten } from "podlake/format";
import { partsChart, partsIn } from "podlake/parts";
import { distinct, sum } from "podlake/rows";
import { named, share, table } from "podlake/table";

/** @import { Child, Page, Row, Rows, Tab, Tables } from "podlake/types" */

/** @type {Tab} */
export const podTab = { id: "pod", label: "Pod viewer", needs: "pod_viewer", why: () => NO_STEPS, draw: drawTab };

/** @param {Page} page */
function drawTab({ data, host }) {
  const rows = data.pod_viewer;
  const hosts = distinct(rows, "host").sort(byName);
  const steps = [...Map.groupBy(rows, (row) => row.aligned_index).values()];
  const slider = h("input", {
    type: "range",
    min: "0",
    max: String(steps.length - 1),
    value: "0",
    aria: { label: "Step" },
    oninput: () => show(),
  });
  const [title, body] = [h("output"), h(".stack")];

  function show() {
    const cores = steps[slider.valueAsNumber].filter((row) => host == null || row.host === host);
    fill(title, `Step ${steps[slider.valueAsNumber][0].step}`);
    fill(
      body,
      cores.length ? coresView(Object.assign(cores, { view: rows.view })) : empty(`${host} did not record this step.`),
    );
  }

  show();
  /** @param {number} index */
  const pick = (index) => {
    slider.valueAsNumber = index;
    show();
    slider.scrollIntoView({ block: "center", behavior: "smooth" });
  };
  const isCut = steps.length < data.step_parts.total;
  const aligned = distinct(rows, "aligned_by")
    .map((how) => how.replaceAll("_", " "))
    .join(" and ");
  return [
    stragglersCard(data),
    heatMapCard(steps, hosts, pick, [
      hosts.length > 1 && `Hosts are aligned by ${aligned}. `,
      isCut && `These are the first ${steps.length} of ${digits(data.step_parts.total)} steps. `,
    ]),
    card(
      "One step, core by core",
      { about: host != null && `On ${host}.`, controls: h("label.slider", title, slider) },
      body,
    ),
    card(
      "Collectives",
      { about: "Waiting is the time spent on the last device to arrive. Hidden time overlaps compute." },
      data.collective_stats.length
        ? table(data.collective_stats, [
            "op",
            "kind",
            "occurrences",
            "mean_us",
            share("waiting_fraction", "Waiting"),
            share("hidden_fraction", "Hidden"),
            "payload_bytes",
            "gb_per_s",
            "replica_groups",
          ])
        : empty("No collective was recorded."),
    ),
    data.channels.length > 0 &&
      card(
        "Send and receive channels",
        {},
        table(data.channels, [
          "channel_id",
          "send_op",
          "recv_op",
          "payload_bytes",
          "send_us",
          "recv_us",
          "exposed_us",
          "gb_per_s",
          "source_target_pairs",
        ]),
      ),
  ];
}

/** @param {Rows} cores */
function coresView(cores) {
  cores.sort((a, b) => byName(a.host, b.host) || byName(a.device, b.device));
  const hosts = distinct(cores, "host").length;
  const ticks = cores.map((core, index) =>
    hosts === 1 ? core.device : cores[index - 1]?.host === core.host ? "" : core.host,
  );
  return [
    partsChart("The step on each core", cores, (core) => `${core.host} ${core.device}`, {
      ticks: hosts === 1 || cores.length > 8 || hosts === cores.length ? ticks : undefined,
    }),
    table(
      cores,
      ["host", "device", "step_ms", ...partsIn(cores).map((part) => named(part.key, part.label)), "largest_part"],
      { page: 8 },
    ),
  ];
}

/** @param {Tables} data */
function stragglersCard(data) {
  return (
    data.stragglers.length > 0 &&
    card(
      "Stragglers",
      { about: "The others wait for these hosts in their collectives." },
      table(
        data.stragglers,
        [{ key: "host", draw: hostLink }, "device", "cause", "pattern", share("share_of_steps"), "lost_ms_per_step"],
        { page: 8 },
      ),
    )
  );
}

/**
 * Gives the ends of the colour scale: at least a tenth of a step apart, so that jitter does not look like a finding.
 * @param {number[]} values
 * @param {number} stepMs
 * @param {boolean} isReversed
 */
function colorRange(values, stepMs, isReversed) {
  const [low, high] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
  const width = Math.max(high - low, stepMs / 10, 1e-9);
  const start = isReversed ? Math.max(high - width, 0) : low;
  return [start, start + width];
}

/**
 * Draws the heat map. Many hosts run across, a few run down; a lone host is split into its cores.
 * @param {Row[][]} steps
 * @param {string[]} hosts
 * @param {(step: number) => void} pick
 * @param {Child} about
 */
function heatMapCard(steps, hosts, pick, about) {
  const key = hosts.length > 1 ? "host" : "device";
  const names = distinct(steps.flat(), key).sort(byName);
  const place = new Map(names.map((name, index) => [name, index]));
  /** @type {{ key: string, label: string, color?: string }[]} */
  const measures = [...partsIn(steps.flat()), { key: "step_ms", label: "Step time" }];
  const first = measures.findIndex((measure) => measure.key === (hosts.length > 1 ? "collective_ms" : "step_ms"));
  const isWide = names.length > 32;

  const [menu, body] = choice(
    "Colour by",
    measures.map((measure) => measure.label),
    (index) => {
      const measure = measures[index];
      const cells = steps.flatMap((cores, step) =>
        [...Map.groupBy(cores, (core) => core[key])].map(([name, own]) => ({
          step,
          name,
          value: sum(own, measure.key) / own.length,
        })),
      );
      const isReversed = measure.key === "collective_ms" && hosts.length > 1; // The host to blame should stand out.
      const [low, high] = colorRange(
        cells.map((each) => each.value),
        steps[0][0].step_ms,
        isReversed,
      );
      const ramp = [color("faint"), measure.color ?? color("blue")];
      const byStep = { data: steps.map(([core]) => String(core.step)), name: "Step", nameGap: isWide ? 40 : 28 };
      const byHost = { data: names.map((name) => shorten(name, 28)) };
      const [across, down] = isWide ? [byHost, byStep] : [byStep, byHost];
      return chart(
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
            itemHeight: 180,
            text: [ms(high), ms(low)],
            textStyle: { color: color("muted") },
            formatter: ms,
            inRange: { color: isReversed ? ramp.toReversed() : ramp },
          },
          tooltip: {
            formatter: ({ dataIndex }) =>
              tip(`${cells[dataIndex].name}, step ${byStep.data[cells[dataIndex].step]}`, [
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
      );
    },
    { first: first < 0 ? measures.length - 1 : first },
  );
  const hint = hosts.length > 1 && first >= 0 && "The host that waits least in collectives holds the others up. ";
  return card(
    hosts.length > 1 ? "Hosts by step" : "Cores by step",
    { about: [hint, about, "Click to see a step."], controls: menu },
    body,
  );
}
