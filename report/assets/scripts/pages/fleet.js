// The fleet's page: what costs the most, the runs, and their trends.

import { drawn, refill } from "podlake/address";
import { card, columns, empty, frame, h, note, prose, severityBadge, tiles } from "podlake/elements";
import { costsCard, throughputCard } from "podlake/fleet/costs";
import { lossesCard } from "podlake/fleet/losses";
import { runsCard } from "podlake/fleet/runs";
import { diffsCard, trendsCard } from "podlake/fleet/trends";
import { counted, digits, duration, percent } from "podlake/format";
import { IS_SERVED } from "podlake/generated";
import { kindName, lostTo } from "podlake/kinds";
import { loadScript } from "podlake/loading";
import { distinct, unpack } from "podlake/rows";
import { kept, named, share, table } from "podlake/table";

/** @import { Child, Column, PackedTables, Row, Tables } from "podlake/types" */

const TOP_OPS = "Top ops across the fleet";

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
  const wasted = `${digits(row.wasted_devices)} ${row.hardware === "CPU" ? "hosts" : "devices"} (${row.waste_basis})`;
  return row.wasted_devices > 0
    ? `, which wastes the time of ${wasted} and loses the most to ${lostTo(row.bottleneck)}.`
    : `: ${kindName(row.bottleneck)}${row.confidence === "low" ? ", with low confidence" : ""}.`;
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
  /** @type {(label: string) => Column} */
  const run = (label) => ({ key: "run", label, link: pageOf, length: 40 });
  const whole = data.fleet_losses.find((row) => row.dimension === "fleet" && row.kind === "all");
  // A served page comes without what takes longest.
  const judged = IS_SERVED && diffs.length > 0 ? loadScript("diffs.js").then((script) => script.diffs) : diffs;
  const ops = data.fleet_ops ?? loadScript("fleet.js").then((script) => unpack(script.tables).fleet_ops);
  /** @returns {Child} */
  const cards = () => [
    h(".title", h("", h("h1", "Fleet"), asOf && note(`Last ingest ${asOf}`))),
    answerCard(data.fleet, pageOf),
    whole && [
      fleetTiles(data, whole),
      runsCard(data, pageOf),
      columns(lossesCard(data.fleet_losses), trendsCard(data, diffs, pageOf)),
    ],
    throughputCard(data, run("Run")),
    costsCard(data),
    diffs.length > 0 && onceLoaded("Comparisons", judged, diffsCard),
    listCard("Hosts that hold up several runs", data.fleet_stragglers, [
      "host",
      kept("runs"),
      "captures",
      share("lost_fraction", "Mean cost"),
      "causes",
      run("Worst run"),
    ]),
    onceLoaded(TOP_OPS, ops, (rows) =>
      listCard(TOP_OPS, rows, [
        "op_name",
        { key: "op_type", length: 24 },
        "hardware",
        "runs",
        named("self_seconds", "Self time"),
        share("self_fraction", "Share of its hardware"),
        run("Worst run"),
      ]),
    ),
    listCard("Data problems", data.problems, [
      run("Run"),
      { key: "severity", draw: severityBadge },
      { key: "message", wrap: true, isKey: true },
      { key: "host", length: 20 },
      "capture",
      "code",
      { key: "uri", isDetail: true },
    ]),
  ];
  frame("", ["Fleet"], h("main.page", drawn([], cards)));
}

/**
 * Draws a card, or one that stands in for it while its rows are on their way.
 * @param {string} title
 * @param {Row[] | Promise<Row[]>} rows
 * @param {(rows: Row[]) => Child} draw
 */
function onceLoaded(title, rows, draw) {
  if (Array.isArray(rows)) return draw(rows);
  /** @param {string} text */
  const saying = (text) => card(title, {}, empty(text));
  const box = h(".stack", saying("Loading…"));
  rows.then(draw, (error) => saying(error.message)).then((content) => refill(box, content));
  return box;
}

/**
 * @param {string} title
 * @param {Row[]} rows
 * @param {(string | Column)[]} specs
 */
const listCard = (title, rows, specs) => rows.length > 0 && card(title, {}, table(rows, specs, { page: 8 }));

/**
 * @param {Row[]} captures
 * @param {(row: Row) => string | undefined} pageOf
 */
function answerCard(captures, pageOf) {
  const worst = captures.find((row) => row.rank === 1 && row.bottleneck);
  const verdict = worst
    ? ["Start with ", h("a", { href: pageOf(worst) }, worst.run), waste(worst)]
    : captures.length
      ? `No bottleneck was found in any run's latest capture. ${doubts(captures.filter((row) => row.is_latest))}`
      : "The lake has no profile that could be read.";
  const stale =
    worst?.unread_capture != null && ` This is as of ${worst.day ?? worst.capture}; a newer capture is unreadable.`;
  return h("section.card.answer", h("", h("p.verdict", verdict), worst && h("p.advice", prose(worst.evidence), stale)));
}

/**
 * @param {Tables} data
 * @param {Row} whole The row of `fleet_losses` for all captures and kinds.
 */
function fleetTiles({ fleet, trends, problems, unread: rejected }, whole) {
  const latest = fleet.filter((row) => row.is_latest);
  const unread = distinct([...latest, ...rejected], "run_id").length - latest.length;
  const repeats = fleet.length - whole.captures;
  return tiles(
    [
      "Runs",
      digits(latest.length),
      [counted(fleet.length, "capture"), unread > 0 && `; ${counted(unread, "more run")} unreadable`],
    ],
    [
      "Time lost",
      whole.lost_fraction == null ? "unknown" : percent(whole.lost_fraction),
      [
        whole.lost_fraction == null
          ? "no capture could have shown a loss"
          : `of ${duration(whole.judged_device_seconds)} of recorded device time`,
        whole.lost_fraction != null &&
          whole.unjudged_captures > 0 &&
          `, without ${counted(whole.unjudged_captures, "capture")} whose loss is unknown`,
        repeats > 0 && `, without ${counted(repeats, "duplicate")}`,
      ],
    ],
    ["Runs with a bottleneck", digits(latest.filter((row) => row.bottleneck).length), "in their latest capture"],
    ["Regressions", digits(trends.filter((row) => row.is_regression).length), "against the capture before"],
    ["Data problems", digits(problems.total), "errors and warnings"],
  );
}
