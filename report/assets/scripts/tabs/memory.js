// The memory profile, as the allocators recorded it.

import { address } from "podlake/address";
import { axis, chart, color, legend, line, marker, rowTip } from "podlake/charts";
import { choice } from "podlake/controls";
import { card, empty, h, note, tiles } from "podlake/elements";
import { byName, counted, digits, percent, readable, size } from "podlake/format";
import { where } from "podlake/rows";
import { kept, named, share, table } from "podlake/table";
import { usesCards } from "podlake/tabs/memory_uses";

/** @import { Point } from "podlake/echarts" */
/** @import { Page, Row, Tab, Tables } from "podlake/types" */

/** @type {Tab} */
export const memoryTab = {
  id: "memory",
  label: "Memory",
  needs: "memory_summary",
  why: () => "No allocator recorded an allocation during the recording.",
  draw: drawTab,
};

/** @param {Page} page */
async function drawTab(page) {
  const all = page.data.memory_summary;
  const { own, host, about } = await page.oneHost(all[0].host, "has the highest peak");
  const allocators = own.memory_summary.toSorted((a, b) => byName(a.allocator, b.allocator));
  if (!allocators.length) return empty(`No allocation was recorded on ${host}.`);
  const [menu, body] = choice(
    "Allocator",
    allocators.map((each) => each.allocator),
    (index) => allocatorView(own, allocators[index]),
    { first: allocators.indexOf(own.memory_summary[0]) },
  );
  return [
    h(".controls", menu, note(about, !menu && ["The allocator is ", h("code", allocators[0].allocator), "."])),
    body,
    all.length > 1 &&
      card(
        "All allocators",
        {},
        table(
          all,
          [
            {
              key: "allocator",
              link: ({ host, allocator }) => address("memory", page.hosts.length > 1 ? host : null, { allocator }),
            },
            "host",
            kept("peak_bytes"),
            share("peak_fraction", "Of capacity"),
            "capacity_bytes",
            named("peak_time_ps", "Time of the peak"),
            "step",
            "lifetime_peak_bytes",
            "fragmentation",
            "allocations",
            "deallocations",
          ],
          { page: 8 },
        ),
      ),
  ];
}

/**
 * @param {Tables} own
 * @param {Row} peak
 */
function allocatorView(own, peak) {
  /** @param {Row} row */
  const mine = (row) => row.allocator === peak.allocator;
  const [timeline, holders] = [own.memory_timeline.filter(mine), where(own.memory_at_peak, mine)];
  /** @param {string} key */
  const bytes = (key) => readable(key, peak[key]);
  const besides = ["stack", "free"]
    .filter((part) => peak[`${part}_bytes`] != null)
    .map((part) => `${bytes(`${part}_bytes`)} ${part}`);
  holders.total = holders[0]?.holders;
  return [
    tiles(
      [
        "Peak in use",
        bytes("peak_bytes"),
        [
          peak.peak_fraction != null && `${percent(peak.peak_fraction)} of ${bytes("capacity_bytes")}`,
          peak.unrecorded_bytes > 0 && `and ${bytes("unrecorded_bytes")} of the model from before the recording`,
        ],
      ],
      [
        "Time of the peak",
        readable("time_ps", peak.peak_time_ps),
        ["into the recording", peak.step != null && `, in step ${peak.step}`],
      ],
      ["Growth per step", peak.growth_bytes_per_step ? bytes("growth_bytes_per_step") : null, peak.growing_op],
      ["Heap at the peak", peak.stack_bytes == null ? null : bytes("heap_bytes"), besides.join(", ")],
      ["Fragmentation", percent(peak.fragmentation), "at the peak"],
      ["Lifetime peak", bytes("lifetime_peak_bytes"), "since the process began"],
      ["Allocations", digits(peak.allocations), counted(peak.deallocations, "deallocation")],
    ),
    usesCards(own, (row) => row.device === peak.allocator && row.program == null),
    card(
      "Timeline",
      {
        about:
          timeline.length < peak.allocations + peak.deallocations &&
          "Thinned to the highs and lows of each stretch of time.",
      },
      memoryChart(timeline, peak),
    ),
    card(
      "What is live at the peak",
      {},
      holders.length
        ? table(
            holders,
            [
              "op_name",
              kept("total_bytes", "Size"),
              share("peak_fraction", "Share"),
              "category",
              "occurrences",
              named("allocation_bytes", "Each"),
              "region",
              "data_type",
              "shape",
            ],
            { page: 10 },
          )
        : empty(
            peak.peak_bytes === 0
              ? "Nothing was allocated at the peak."
              : "What is live at the peak is unknown: the recording does not say which allocation each free ends.",
          ),
    ),
  ];
}

/**
 * @param {Row[]} timeline
 * @param {Row} peak
 */
function memoryChart(timeline, peak) {
  /** @param {string} key */
  const curve = (key) => timeline.map((row) => [row.time_ps / 1e9, row[key]]);
  const areas = [
    ["stack_bytes", "Stack", "violet"],
    ["heap_bytes", peak.stack_bytes == null ? "In use" : "Heap", "blue"],
  ].filter(([key]) => key === "heap_bytes" || timeline.some((row) => row[key] > 0));
  const details = [
    "heap_bytes",
    "stack_bytes",
    "free_bytes",
    "fragmentation",
    "op_name",
    "allocation_bytes",
    "shape",
    "step",
  ];
  /** @param {Point[]} points */
  const formatter = ([{ dataIndex }]) => {
    const row = timeline[dataIndex];
    return rowTip(
      `${row.is_allocation ? "Allocation" : "Deallocation"} at ${readable("time_ps", row.time_ps)}`,
      row,
      details,
    );
  };
  // Times can repeat, so the heap is stacked here and not by ECharts.
  const inUse = timeline.map((row) => [row.time_ps / 1e9, row.heap_bytes + row.stack_bytes]);
  const [unit, scale] = timeline.at(-1)?.time_ps - timeline[0]?.time_ps > 5e12 ? ["s", 1e3] : ["ms", 1];
  const hasFragmentation = timeline.some((row) => row.fragmentation != null);
  const area = { step: "end", areaStyle: { opacity: 0.2 } };
  return [
    chart("Memory timeline", 300, {
      grid: { top: 24 },
      xAxis: axis("value", {
        min: "dataMin",
        max: "dataMax",
        formatter: (time) => `${(time / scale).toLocaleString("en-US")} ${unit}`,
        labels: { showMinLabel: false, showMaxLabel: false },
        splitLine: { show: false },
      }),
      yAxis: [
        axis("value", { formatter: size }),
        axis("value", {
          show: hasFragmentation,
          min: 0,
          max: 1,
          formatter: (part) => `${Math.round(part * 100)}%`,
          splitLine: { show: false },
        }),
      ],
      tooltip: { trigger: "axis", formatter },
      zoom: "memory.zoom",
      series: [
        line("blue", inUse, { ...area, markLine: marker("peak", peak.peak_time_ps / 1e9) }),
        ...(hasFragmentation
          ? [line("orange", curve("fragmentation"), { step: "end", yAxisIndex: 1, lineStyle: { width: 1 } })]
          : []),
        ...(areas.length > 1 ? [line("violet", curve("stack_bytes"), area)] : []),
      ],
    }),
    legend([
      ...areas.map(([, label, hue]) => ({ label, color: color(hue) })),
      ...(hasFragmentation ? [{ label: "Fragmentation (right axis)", color: color("orange") }] : []),
    ]),
  ];
}
