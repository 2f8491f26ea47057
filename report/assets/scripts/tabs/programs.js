// How long each compiled program takes, which is what matters in serving.

import { bars, OPS_CHARTED } from "podlake/charts";
import { card } from "podlake/elements";
import { ms } from "podlake/format";
import { kept, named, share, table } from "podlake/table";

/** @import { Page, Tab } from "podlake/types" */

/** @type {Tab} */
export const programsTab = {
  id: "programs",
  label: "Programs",
  needs: "program_stats",
  why: () => "No compiled program or function was recorded.",
  ignoresHost: true,
  draw: drawTab,
};

/** @param {Page} page */
function drawTab({ data: { program_stats: programs } }) {
  const timed = programs.filter((row) => row.p50_ms != null).slice(0, OPS_CHARTED);
  const medians = timed.map((row) => ({
    label: row.program,
    value: row.p50_ms,
    text: `${ms(row.p50_ms)}, p99 ${ms(row.p99_ms)}`,
  }));
  const about = [
    "Times are of one execution on one device, from its first op to its last. ",
    programs.some((row) => row.devices > 1) && "The percentiles are over the executions of all devices together.",
  ];
  return [
    timed.length > 1 &&
      card(
        "Median latency",
        { about: "Of the programs that take the most time in all." },
        bars("Median latency", medians, 60),
      ),
    card(
      "Programs",
      { about },
      table(programs, [
        "program",
        named("executions", "Executions per device"),
        "devices",
        kept("p50_ms", "p50"),
        named("p90_ms", "p90"),
        kept("p99_ms", "p99"),
        "max_ms",
        share("busy_fraction", "Share"),
        named("mean_queue_ms", "Mean wait"),
        named("p99_queue_ms", "p99 wait"),
        "mean_ms",
        "variants",
        named("time_fraction", "Of the devices' time"),
      ]),
    ),
  ];
}
