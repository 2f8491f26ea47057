// What labels add to the fleet's page: each run's throughput, and what its findings cost in hours and money.

import { choice } from "podlake/controls";
import { card, note } from "podlake/elements";
import { counted } from "podlake/format";
import { kindName } from "podlake/kinds";
import { distinct, most, sum } from "podlake/rows";
import { kept, named, share, table } from "podlake/table";

/** @import { Column, Row, Tables } from "podlake/types" */

/** @type {[key: string, label: string, name: (row: Row) => string][]} */
const GROUPINGS = [
  ["run", "Run", (row) => row.run],
  ["team", "Team", (row) => row.team ?? "Without a team"],
  ["kind", "Cause", (row) => kindName(row.kind)],
  ["week", "Week", (row) => row.week],
];

/**
 * Lists the throughput of each run's latest capture.
 * @param {Tables} data
 * @param {Column} run
 */
export function throughputCard({ throughput, fleet }, run) {
  const others = distinct(fleet, "run_id").length - throughput.length;
  const stale = new Set(fleet.filter((row) => row.unread_capture != null).map((row) => row.run_id));
  const older = throughput.filter((row) => stale.has(row.run_id)).map((row) => row.run);
  const columns = [
    run,
    "steady_period_ms",
    kept("tokens_per_s", "Tokens/s"),
    named("tokens_per_device_per_s", "Tokens/s a device"),
    kept("examples_per_s", "Examples/s"),
    named("examples_per_device_per_s", "Examples/s a device"),
    named("model_tflops_per_device", "Model TFLOP/s a device"),
    share("model_flops_utilization", "MFU"),
    named("job_devices", "Devices"),
  ];
  const dated = older.length > 0 && `From an older one, since the newest is unreadable: ${older.join(", ")}. `;
  const missing =
    others > 0 && `Left out, for lack of steps or of a label such as tokens_per_step: ${counted(others, "run")}.`;
  return (
    throughput.length > 0 &&
    card(
      "Throughput",
      { about: ["Each run's latest capture, over wall time. ", dated, missing] },
      table(throughput, columns, { page: 8 }),
    )
  );
}

/**
 * Sums what findings cost, by run, team, cause or week.
 * @param {Tables} data
 */
export function costsCard({ fleet_costs: costs, fleet }) {
  if (!costs.length) return false;
  const known = new Set(distinct(costs, "run_id"));
  const unknown = distinct(
    fleet.filter((row) => row.lost_device_seconds > 0 && !row.is_duplicate && !known.has(row.run_id)),
    "run_id",
  ).length;
  const unjudged = fleet.filter((row) => row.lost_device_seconds == null && !row.is_duplicate).length;
  const unpriced = distinct(
    costs.filter((row) => row.lost_money == null),
    "run_id",
  ).length;
  /** @param {number} index */
  const draw = (index) => {
    const [key, label, name] = GROUPINGS[index];
    const rows = [...Map.groupBy(costs, name)].map(([group, own]) => ({
      [key]: group,
      lost_money: own.some((row) => row.lost_money != null) ? sum(own, "lost_money") : null,
      lost_device_hours: sum(own, "lost_device_hours"),
      runs: distinct(own, "run_id").length,
      largest: GROUPINGS[key === "run" ? 2 : 0][2](most(own, "lost_device_hours")),
    }));
    rows.sort((a, b) => (b.lost_money ?? 0) - (a.lost_money ?? 0) || b.lost_device_hours - a.lost_device_hours);
    return table(
      Object.assign(rows, { view: costs.view }),
      [
        named(key, label),
        kept("lost_money", "Money lost"),
        kept("lost_device_hours", "Device-hours lost"),
        ...(key === "run" ? [] : ["runs"]),
        named("largest", "Largest single loss"),
      ],
      { page: 8 },
    );
  };
  const [menu, body] = choice(
    "Cost by",
    GROUPINGS.map(([, label]) => label),
    draw,
    { values: GROUPINGS.map(([key]) => key) },
  );
  return card(
    "Cost",
    {
      about:
        "What the findings lose at most over the runs' hours, at their labelled prices, but for those of low confidence.",
      controls: menu,
    },
    body,
    note(
      unknown > 0 && `Left out, for lack of the label job_hours: ${counted(unknown, "run")} with losses. `,
      unjudged > 0 && `Left out, since their loss is unknown: ${counted(unjudged, "capture")}. `,
      unpriced > 0 && `In the hours but not the money, for lack of price_per_device_hour: ${counted(unpriced, "run")}.`,
    ),
  );
}
