// What labels add to the fleet's page: each run's throughput, and what its findings cost in hours and money.

import { color } from "podlake/charts";
import { choice } from "podlake/controls";
import { card, note } from "podlake/elements";
import { calendarChart } from "podlake/fleet/calendar";
import { counted, digits, sentence } from "podlake/format";
import { kindName } from "podlake/kinds";
import { distinct, most, sum } from "podlake/rows";
import { kept, named, share, table } from "podlake/table";

/** @import { Column, Row, Rows, Tables } from "podlake/types" */

/** @type {Record<string, [label: string, name: (row: Row) => string]>} */
const FACETS = {
  run: ["Run", (row) => row.run],
  team: ["Team", (row) => row.team ?? "Without a team"],
  kind: ["Cause", (row) => kindName(row.kind)],
  device_type: ["Device", (row) => row.device_type ?? "unknown"],
  day: ["Day", (row) => row.day ?? "unknown"],
  week: ["Week", (row) => row.week ?? "unknown"],
};
const GROUPINGS = [...Object.keys(FACETS).map((key) => [key]), ["day", "team"], ["week", "team"]];
const TEAM_HUES = ["blue", "orange", "teal", "violet", "pink", "olive", "sky"];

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
 * Sums what findings cost, by run, team, cause, device or time.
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
  const [menu, body] = choice(
    "Cost by",
    GROUPINGS.map((keys) => sentence(keys.map((key) => FACETS[key][0].toLowerCase()).join(" and "))),
    (index) => grouped(costs, GROUPINGS[index]),
    { values: GROUPINGS.map((keys) => keys.join("-")) },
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

/**
 * Lists the sums by some facets: the latest first if they start with a time, and then with a chart; else the largest.
 * @param {Rows} costs
 * @param {string[]} keys
 */
function grouped(costs, keys) {
  const [first] = keys;
  const isTimed = first === "day" || first === "week";
  const groups = Map.groupBy(costs, (row) => JSON.stringify(keys.map((key) => FACETS[key][1](row))));
  /** @type {Row[]} */
  const rows = [...groups.values()].map((own) => ({
    ...Object.fromEntries(keys.map((key) => [key, FACETS[key][1](own[0])])),
    lost_money: own.some((row) => row.lost_money != null) ? sum(own, "lost_money") : null,
    lost_device_hours: sum(own, "lost_device_hours"),
    runs: distinct(own, "run_id").length,
    largest: FACETS[first === "run" ? "kind" : "run"][1](most(own, "lost_device_hours")),
  }));
  rows.sort((a, b) => (b.lost_money ?? 0) - (a.lost_money ?? 0) || b.lost_device_hours - a.lost_device_hours);
  if (isTimed) rows.sort((a, b) => (Date.parse(b[first]) || 0) - (Date.parse(a[first]) || 0));
  return [
    isTimed && overTime(costs, first, keys.includes("team")),
    table(
      Object.assign(rows, { view: costs.view }),
      [
        ...keys.map((key) => kept(key, FACETS[key][0])),
        kept("lost_money", "Money lost"),
        { key: "lost_device_hours", label: "Device-hours lost", isKey: keys.length === 1 },
        ...(first === "run" ? [] : ["runs"]),
        named("largest", "Largest single loss"),
      ],
      { page: 8, identity: keys },
    ),
  ];
}

/**
 * Draws the money over time, or the hours if no run has a price.
 * @param {Row[]} costs
 * @param {string} finest
 * @param {boolean} byTeam
 */
function overTime(costs, finest, byTeam) {
  const hasMoney = costs.some((row) => row.lost_money != null);
  const [key, label] = hasMoney ? ["lost_money", "Money lost"] : ["lost_device_hours", "Device-hours lost"];
  const known = costs.filter((row) => row[key] != null);
  const dated = known.filter((row) => row.day != null);
  const teams = [...Map.groupBy(dated, byTeam ? FACETS.team[1] : () => label)].sort(
    ([, a], [, b]) => sum(b, key) - sum(a, key),
  );
  const rest = teams.splice(TEAM_HUES.length);
  if (rest.length) teams.push([counted(rest.length, "more team"), rest.flatMap(([, own]) => own)]);
  const layers = teams.map(([name, own], index) => ({
    label: name,
    color: color(TEAM_HUES[index] ?? "grey"),
    amounts: own.map((row) => ({ day: row.day, amount: row[key] })),
  }));
  return [
    calendarChart(label, layers, digits, finest),
    note(
      "A run's hours are shared evenly among its captures, and count on their days. ",
      dated.length < known.length && "Those whose day is unknown are only in the table.",
    ),
  ];
}
