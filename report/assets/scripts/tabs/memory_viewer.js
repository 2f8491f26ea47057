// The memory viewer, which shows the compiler's plan.

import { axis, chart, color, legend, line, marker, rowTip } from "podlake/charts";
import { choice } from "podlake/controls";
import { card, empty, h, meter, note, tiles } from "podlake/elements";
import { digits, percent, readable, shortener, size } from "podlake/format";
import { where } from "podlake/rows";
import { kept, share, table } from "podlake/table";
import { usesCards } from "podlake/tabs/memory_uses";

/** @import { Page, Row, Tab } from "podlake/types" */

const PLAN = ["host", "program", "program_id", "memory_space"];

/** @type {Tab} */
export const memoryViewerTab = {
  id: "memory-viewer",
  label: "Memory viewer",
  needs: "memory_viewer",
  why: () => "The files hold no XLA program with a buffer assignment.",
  draw: drawTab,
};

/** @param {Page} page */
async function drawTab({ data, host, hosts, oneHost }) {
  const all = data.memory_viewer.filter((row) => host == null || row.hosts.includes(host));
  const programs = all.filter((row) => row.is_drawn);
  if (!programs.length) return empty(`The file of ${host} holds no XLA program with a buffer assignment.`);
  const { own } = await oneHost(programs[0].host, "has the largest plan");
  const short = shortener(
    programs.map((each) => each.program ?? "unknown"),
    40,
  );
  /** @param {Row} each */
  const holders = (each) =>
    each.hosts.length === hosts.length
      ? "every host"
      : `${each.host}${each.hosts.length > 1 ? ` and ${each.hosts.length - 1} more` : ""}`;
  /** @param {Row} each */
  const name = (each) =>
    [
      short(each.program ?? "unknown") + (each.memory_space ? `, memory space ${each.memory_space}` : ""),
      size(each.peak_bytes),
      ...(host == null && each.hosts.length < hosts.length ? [holders(each)] : []),
    ].join(" · ");
  const values = programs.map((each) => PLAN.map((key) => each[key]).join("/"));
  const [menu, body] = choice(
    "Program",
    programs.map(name),
    (index) => {
      const program = programs[index];
      /** @param {Row} row */
      const mine = (row) => PLAN.every((key) => row[key] === program[key]);
      const [heap, buffers] = [data.memory_viewer_heap.filter(mine), where(data.memory_viewer_buffers, mine)];
      /** @param {string} key */
      const bytes = (key) => readable(key, program[key]);
      buffers.total = buffers[0]?.buffers;
      return [
        tiles(
          ["Peak", bytes("peak_bytes"), `${bytes("allocated_bytes")} allocated`],
          ["Padding", percent(program.padding_fraction), `${bytes("unpadded_peak_bytes")} of data`],
          ["Parameters", bytes("parameter_bytes")],
          ["Outputs", bytes("output_bytes")],
        ),
        card(
          "Heap over program order",
          {
            about: [
              h("code", program.program),
              " as the compiler planned it",
              hosts.length > 1 && ` on ${holders(program)}`,
              ".",
            ],
          },
          heapChart(heap, program),
        ),
        card(
          "Buffers that are live at the peak",
          {},
          buffers.length
            ? table(
                buffers,
                [
                  "hlo_op",
                  {
                    key: "size_bytes",
                    isKey: true,
                    draw: (row) => meter(row.size_bytes / program.peak_bytes, size(row.size_bytes)),
                  },
                  "unpadded_bytes",
                  "lifetime",
                  "shape",
                  "op_name",
                  "source_line",
                ],
                { page: 10 },
              )
            : empty("The program has no buffers in this memory."),
        ),
      ];
    },
    { values },
  );
  const count = host == null ? data.memory_viewer.total : all.length;
  const cut =
    count > programs.length && `The ${programs.length} largest of ${digits(count)} plans; podlake sql has all.`;
  return [
    h(".controls", menu, note(host != null && `On ${host}. `, cut)),
    body,
    usesCards(own, (row) => row.program != null),
    data.memory_donations.length > 0 &&
      card(
        "Arguments that could be donated",
        {
          about: "An output has the same shape, and memory of its own. Donate only what the caller does not use again.",
        },
        table(
          data.memory_donations,
          ["argument", kept("size_bytes"), share("peak_fraction", "Of the peak"), "shape", "program"],
          { page: 8 },
        ),
      ),
  ];
}

/**
 * @param {Row[]} heap
 * @param {Row} program
 */
function heapChart(heap, program) {
  if (heap.length < 2) return empty("The program has no temporary buffers, so its heap does not change.");
  /** @param {string} key */
  const curve = (key) => heap.map((row) => [row.position, row[key]]);
  return [
    chart("Heap over program order", 260, {
      grid: { top: 24 },
      xAxis: axis("value", {
        max: "dataMax",
        minInterval: 1,
        name: "Allocations and frees",
        splitLine: { show: false },
      }),
      yAxis: axis("value", { formatter: size }),
      tooltip: {
        trigger: "axis",
        formatter: ([{ dataIndex }]) =>
          rowTip(heap[dataIndex].hlo_op ?? "End", heap[dataIndex], ["heap_bytes", "unpadded_bytes"]),
      },
      series: [
        line("blue", curve("heap_bytes"), {
          step: "end",
          areaStyle: { opacity: 0.2 },
          markLine: marker("peak", program.peak_position),
        }),
        line("teal", curve("unpadded_bytes"), { step: "end", lineStyle: { width: 1, type: "dashed" } }),
      ],
    }),
    legend([
      { label: "With padding", color: color("blue") },
      { label: "Data alone", color: color("teal") },
    ]),
  ];
}
