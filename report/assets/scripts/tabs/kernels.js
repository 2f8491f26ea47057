// GPU kernels.

import { bars, color, legend, OPS_CHARTED } from "podlake/charts";
import { card, empty } from "podlake/elements";
import { counted, percent, readable } from "podlake/format";
import { kept, named, share, table } from "podlake/table";

/** @import { Page, Tab } from "podlake/types" */

/** @type {Tab} */
export const kernelsTab = {
  id: "kernels",
  label: "GPU kernels",
  needs: "kernel_stats",
  why: ({ hardware }) =>
    hardware === "CPU" || hardware === "TPU"
      ? `This job ran on ${hardware}, which has no GPU kernels.`
      : `The recorder saw no ${hardware} kernel; the summary has the likely cause.`,
  draw: drawTab,
};

const TENSOR_CORES = new Map([
  [true, ["Uses Tensor Cores", "teal"]],
  [false, ["Does not use Tensor Cores", "blue"]],
  [null, ["The name does not tell", "grey"]],
]);

/** @param {Page} page */
async function drawTab(page) {
  const { kernel_stats: launches, kernel_totals: kernels } = await page.scope();
  for (const row of launches) delete row.is_charted;
  launches.sort((a, b) => a.rank - b.rank);
  if (!launches.length) return empty(`No GPU kernel was recorded on ${page.host}.`);
  const shown = kernels.slice(0, OPS_CHARTED);
  const top = shown.map((row) => ({
    label: row.kernel_name,
    href: { "kernel_stats.filter": `"${row.kernel_name}"` },
    value: row.total_us,
    color: color(TENSOR_CORES.get(row.uses_tensor_cores)?.[1] ?? "grey"),
    text: `${readable("total_us", row.total_us)} · ${percent(row.time_fraction)}`,
  }));
  const key = [...TENSOR_CORES]
    .filter(([uses]) => shown.some((row) => row.uses_tensor_cores === uses))
    .map(([, [label, hue]]) => ({ label, color: color(hue) }));
  const count = kernels.total > shown.length && `The first ${shown.length} of ${counted(kernels.total, "kernel")}. `;
  return [
    card(
      "Kernels with the most time",
      { about: [page.scopeNote, count, "Each is summed over its launch shapes and ops; click one to list those."] },
      bars("Top kernels", top, 70),
      legend(key),
    ),
    card(
      "Kernels by launch shape and op",
      { about: launches.total > launches.length && "The costliest of all, and of each kernel above." },
      table(
        launches,
        [
          { key: "kernel_name", label: "Kernel", length: 36 },
          { key: "op_name", length: 32, isKey: true },
          "occurrences",
          kept("total_us"),
          share("time_fraction", "Share"),
          "mean_us",
          named("uses_tensor_cores", "Tensor Cores"),
          named("tensor_core_eligible", "Eligible"),
          "occupancy_percent",
          "grid",
          "block",
          "min_us",
          "max_us",
          "registers",
          "static_shared_bytes",
          "dynamic_shared_bytes",
        ],
        { filter: true },
      ),
    ),
  ];
}
