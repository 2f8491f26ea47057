// The fleet's list of runs.

import { asked, drawn } from "podlake/address";
import { legend } from "podlake/charts";
import { checkbox, chosen, select } from "podlake/controls";
import { badge, card, h, meter, swatch } from "podlake/elements";
import { byName, digits, MISSING, percent, shorten } from "podlake/format";
import { kindColor, kindName } from "podlake/kinds";
import { phasesOf } from "podlake/phases";
import { distinct, where } from "podlake/rows";
import { FLOPS_USED, table } from "podlake/table";

/** @import { Column, Row, Rows, Tables } from "podlake/types" */

/**
 * Lists each run's latest capture by rank, or every capture, and then the runs of which no file could be read.
 * @param {Tables} data
 * @param {(row: Row) => string | undefined} pageOf
 */
export function runsCard(data, pageOf) {
  const ranks = new Map(data.fleet.filter((row) => row.is_latest).map((row) => [row.run_id, row.rank]));
  const readable = Map.groupBy(data.fleet, (row) => row.run_id);
  const unread = [...Map.groupBy(data.unread, (row) => row.run_id)].flatMap(([id, own]) =>
    unreadRows(own, readable.get(id)),
  );
  /** @param {Row} row */
  const place = (row) => ranks.get(row.run_id) ?? ranks.size + 1;
  /** @type {Rows} */
  const rows = [...data.fleet.map(withNewestProblem(unread)), ...unread].sort(
    (a, b) => place(a) - place(b) || b.position - a.position,
  );
  rows.view = "fleet";
  const models = distinct(data.fleet, "device_type").filter(Boolean).sort(byName);
  const values = [null, ...models];
  const body = drawn(["every-capture", "with-problems", "device"], () => {
    const [isEvery, onlyFlawed] = [asked("every-capture") != null, asked("with-problems") != null];
    const model = values[chosen("device", values)];
    const shown = where(
      rows,
      (row) => (isEvery || row.is_latest) && (!onlyFlawed || isFlawed(row)) && (!model || row.device_type === model),
    );
    const options = { filter: true, page: 12, name: "runs", identity: ["run_id", "capture"] };
    const phases = shown.flatMap((row) => row.phases ?? []).map(({ phase }) => phase);
    return [table(shown, specs(pageOf, isEvery, onlyFlawed), options), legend(phasesOf([...new Set(phases)]))];
  });
  const about =
    "Each run's latest capture. Those that waste the most devices come first, accelerators before CPUs. " +
    'The filter matches what a row shows, and labels as key=value or "key=two words".';
  const controls = [
    models.length > 1 && select("Device", ["All", ...models], { values }),
    rows.some(isFlawed) && checkbox("Only with data problems", "with-problems"),
    rows.some((row) => !row.is_latest) && checkbox("Every capture"),
  ];
  return card("Runs", { about, controls }, body);
}

/** @param {Row} row */
const isFlawed = (row) => row.problems > 0 || row.unread_capture != null;

/**
 * Gives a function that copies a row. If its run's newest capture is unreadable, the reason is its worst problem.
 * @param {Row[]} unread
 * @returns {(row: Row) => Row}
 */
function withNewestProblem(unread) {
  const reasons = new Map(unread.map((row) => [`${row.run_id}/${row.capture}`, row.worst_problem]));
  return (row) => {
    const reason = row.unread_capture != null && reasons.get(`${row.run_id}/${row.unread_capture}`);
    return reason ? { ...row, worst_problem: `${row.unread_capture}: ${reason}` } : row;
  };
}

/**
 * Makes the rows of a run's unreadable captures, the latest first, each placed among the readable ones by its name.
 * @param {Row[]} unread
 * @param {Row[]} [readable]
 */
const unreadRows = (unread, readable = []) =>
  unread
    .toReversed()
    .map((row, index) => ({
      ...row,
      position: readable.filter(({ capture }) => capture < row.capture).length + 0.5,
      is_latest: !readable.length && !index,
      verdict: "unreadable",
      verdict_reason: row.worst_problem,
      is_partial: true,
    }));

/**
 * @param {(row: Row) => string | undefined} pageOf
 * @param {boolean} isEvery
 * @param {boolean} onlyFlawed
 * @returns {(string | Column)[]}
 */
const specs = (pageOf, isEvery, onlyFlawed) => [
  { key: "run", link: pageOf, length: 32 },
  { key: "capture", isKey: isEvery, isDetail: !isEvery },
  { key: "worst_problem", wrap: true, isKey: true, isDetail: !onlyFlawed },
  {
    key: "verdict",
    label: "Worst bottleneck",
    about: "Its first finding, or else its verdict.",
    isKey: !onlyFlawed,
    draw: verdict,
  },
  {
    key: "lost_fraction",
    label: "Its cost",
    about: "The share of wall time that this finding loses.",
    isKey: !onlyFlawed,
    draw: (row) =>
      row.lost_fraction == null ? MISSING : meter(row.lost_fraction, undefined, kindColor(row.bottleneck)),
  },
  { key: "wasted_devices", label: "Wasted" },
  { key: "confidence", about: "How sure the worst finding is. One of low confidence counts in no total." },
  { key: "steady_period_ms", about: "Wall time per step, after the warm-up." },
  { key: "device_type", label: "Device", length: 24 },
  { key: "problems", draw: problemsBadge },
  { key: "labels", length: 18, about: "The run's labels. The cell has the first, and counts the others." },
  { key: "day", label: "Day" },
  { key: "phases", label: "Wall time", about: "Its phases, after the warm-up.", fixed: true, draw: phasesBar },
  "hosts",
  "device_idle_fraction",
  FLOPS_USED,
  { key: "subject", label: "What to change", isDetail: true, wrap: true },
  { key: "waste_basis", label: "How the waste is counted", isDetail: true, wrap: true },
  { key: "verdict_reason", label: "Why", isDetail: true, wrap: true },
  { key: "unread_capture", isDetail: true },
];

/** @param {Row} row */
function verdict(row) {
  const words = row.steps === 0 ? "no steps" : row.verdict.replace("_", " ");
  return [
    row.bottleneck
      ? h(
          "span",
          { title: row.verdict_reason },
          swatch(kindColor(row.bottleneck)),
          h("span.words", kindName(row.bottleneck)),
          row.host != null && row.hosts > 1 && h("span.note", ` ${shorten(row.host, 16)}`),
        )
      : h("span.note", { title: row.verdict_reason }, words),
    row.unread_capture != null && h(".stale", `as of ${row.day ?? row.capture}; a newer capture is unreadable`),
  ];
}

/** @param {Row} row */
function problemsBadge(row) {
  if (row.unread_capture != null && !row.problems) return badge("newest", "bad");
  return row.problems ? badge(digits(row.problems), row.is_partial ? "bad" : "warn") : h("span.note", "0");
}

/** @param {Row} row */
function phasesBar(row) {
  /** @type {Map<string, number>} */
  const shares = new Map(row.phases?.map((/** @type {Row} */ { phase, share }) => [phase, share]));
  const phases = phasesOf([...shares.keys()]).map((phase) => ({ ...phase, share: shares.get(phase.key) ?? 0 }));
  const title = phases.map(({ label, share }) => `${label} ${percent(share)}`).join(", ");
  return h(
    "span.parts",
    { role: "img", title },
    phases.map(({ share, color }) => h("span", { style: { flex: `${share} 0 0`, background: color } })),
  );
}
