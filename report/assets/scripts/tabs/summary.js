// A capture's first tab, which gives the answer.

import { hostLink, link } from "podlake/address";
import { legend, OPS_CHARTED } from "podlake/charts";
import { breakable, card, empty, h, meaning, meter, note, prose, severityBadge, swatch, tiles } from "podlake/elements";
import { counted, digits, flopsUsed, ms, NO_STEPS, percent } from "podlake/format";
import { kindColor, kindName, lostTo } from "podlake/kinds";
import { partsChart } from "podlake/parts";
import { phaseColor, phaseName } from "podlake/phases";
import { distinct, where } from "podlake/rows";
import { named, share, table } from "podlake/table";
import { timelineLink } from "podlake/tabs/timeline";

/** @import { Page, Row, Tab, Tables } from "podlake/types" */

/** @param {Row} phase */
const isNoticeable = (phase) => phase.period_fraction >= 0.001;

/** @type {Tab} */
export const summaryTab = { id: "summary", label: "Summary", draw: drawTab };

/** @param {Page} page */
async function drawTab(page) {
  const { data, host, overview } = page;
  const scope = await page.scope();
  const hasSteps = scope.step_parts.length > 0;
  const isCut = scope.step_parts.total > scope.step_parts.length;
  const inferred =
    !["marker", "device", null].includes(overview.step_source) && `, inferred from a ${overview.step_source}`;
  const ops =
    host == null
      ? data.top_ops
      : where(scope.op_stats, (op) => op.placement === data.top_ops[0]?.placement && op.op_type !== "IDLE");
  ops.length = Math.min(ops.length, OPS_CHARTED);
  return [
    answerCard(page),
    tiles(
      [
        "Time per step",
        ms(overview.steady_period_ms),
        overview.warmup_steps > 0 ? `wall time, after ${counted(overview.warmup_steps, "warm-up step")}` : "wall time",
      ],
      [
        "Step itself",
        ms(overview.step_ms),
        overview.steps > 1 && `median ${ms(overview.step_median_ms)}, σ ${ms(overview.step_stddev_ms)}`,
      ],
      [
        "Steps",
        digits(overview.steps),
        overview.steps > 0 && [`${ms(overview.step_min_ms)} to ${ms(overview.step_max_ms)}`, inferred],
      ],
      ["Input", percent(overview.input_fraction), overview.hosts > 1 ? "on the worst host" : "of wall time"],
      ["Device idle", percent(overview.device_idle_fraction), "from first work to last"],
      ["FLOPS used", flopsUsed(overview), "of the devices' peak"],
    ),
    wallTimeCard(page),
    card(
      "Where each step goes",
      {
        about: [
          hasSteps && "The wall time of each step by phase, warm-up included. ",
          hasSteps && (overview.devices > 1 || overview.hosts > 1) && "Mean over cores. ",
          isCut && `The first ${digits(scope.step_parts.length)} steps.`,
        ],
      },
      hasSteps
        ? partsChart("Step time", scope.step_parts, (row) => String(row.step), { axisName: "Step", height: 240 })
        : empty(NO_STEPS),
    ),
    outliersCard(page),
    card(
      "Top ops",
      { about: ops.length > 0 && `By self time on the ${ops[0].placement}. Shares are without idle time.` },
      ops.length
        ? table(ops, [
            { key: "op_name", length: 72 },
            "op_type",
            "occurrences",
            "self_us",
            share("busy_fraction", "Share"),
            "gflops_per_s",
          ])
        : empty("No op was recorded."),
    ),
  ];
}

/** @param {Row[]} phases */
function phaseBar(phases) {
  const parts = phases
    .filter(isNoticeable)
    .map(({ phase, period_fraction: share, ms_per_step }) => ({
      label: phaseName(phase),
      color: phaseColor(phase),
      value: ms_per_step == null ? percent(share) : `${percent(share)}, ${ms(ms_per_step)}`,
      share,
    }));
  const spans = parts.map(({ label, color, value, share }) =>
    h("span", { title: `${label}: ${value}`, style: { flex: `${share} 0 0`, background: color } }),
  );
  return parts.length > 0 && h(".wall", h(".parts", spans), legend(parts));
}

/** @param {Page} page */
function wallTimeCard({ data, host }) {
  const shown = where(data.wall_time, isNoticeable);
  const phase = {
    key: "phase",
    draw: (/** @type {Row} */ row) => [swatch(phaseColor(row.phase)), phaseName(row.phase)],
  };
  const parts = [named("ms_per_step", "Per step"), named("between_steps_ms_per_step", "Of that, between steps")];
  const about = [
    host != null && "Of the whole capture. ",
    "In the steps and between them, after the warm-up. Phases under 0.1% are left out.",
  ];
  return (
    shown.length > 0 &&
    card(
      "Wall time by phase",
      { about },
      table(shown, [phase, share("period_fraction", "Share"), ...parts, "function", "source_line"]),
    )
  );
}

/** @param {Page} page */
function outliersCard(page) {
  const outliers = where(page.data.outlier_steps, (row) => page.host == null || row.host === page.host);
  const step = {
    key: "step",
    link: (/** @type {Row} */ row) => timelineLink(page, (step) => step.aligned_index === row.aligned_index)?.href,
  };
  const times = [named("period_ms", "Wall time"), named("typical_period_ms", "Typical")];
  const phase = { key: "phase", isKey: true, draw: (/** @type {Row} */ row) => phaseName(row.phase) };
  return (
    outliers.length > 0 &&
    card(
      "Slow steps",
      { about: "What each had that its host's typical step had not." },
      table(outliers, ["host", step, ...times, phase, "extra_ms", "function", named("is_warmup", "Warm-up")], {
        page: 8,
      }),
    )
  );
}

/**
 * Links a finding to the step of the timeline that shows it.
 * @param {Page} page
 * @param {Row} finding
 */
function shownIn(page, { rank }) {
  const found = timelineLink(page, ({ step, findings }) => step == null || findings?.includes(rank));
  return found && [" · ", link(found.href, found.row.step == null ? "See the timeline" : `See step ${found.row.step}`)];
}

/** @param {Page} page */
function answerCard(page) {
  const { data, host } = page;
  const [overview] = data.overview;
  const findings = data.bottlenecks;
  const flaws = [
    ...Map.groupBy(
      data.problems.filter((problem) => problem.severity !== "info"),
      (problem) => problem.code,
    ).values(),
  ];
  /** @param {Row} row */
  const finding = (row) =>
    h(
      "li",
      h("span.place", String(row.rank)),
      h(
        "",
        h(
          "p",
          swatch(kindColor(row.kind)),
          h("b", kindName(row.kind)),
          row.subject && [": ", breakable(row.subject)],
          row.host != null && overview.hosts > 1 && [" on ", hostLink(row), others(row, data)],
          shownIn(page, row),
        ),
        h(
          "p.advice",
          breakable(row.evidence),
          row.source_line && !row.evidence.includes(row.source_line) && [" ", h("code", breakable(row.source_line))],
        ),
        h("p.advice", h("span.try", "Try"), prose(row.advice)),
      ),
      h(
        ".cost",
        row.lost_ms_per_step != null && h("b", `${row.is_estimate ? "≈ " : ""}${ms(row.lost_ms_per_step)} a step`),
        row.lost_fraction != null && meter(row.lost_fraction, undefined, kindColor(row.kind)),
        row.predicted_step_ms != null &&
          h(
            "p.note",
            { title: meaning("bottlenecks", "predicted_step_ms") },
            `Step once fixed: ${ms(row.predicted_step_ms)}`,
          ),
        row.is_estimate && note("estimate"),
        row.confidence && note(`${row.confidence} confidence`),
      ),
    );
  return h(
    "section.card.answer",
    h(
      "",
      h("p.verdict", verdict(data)),
      host != null && note("Wall time and findings are those of the whole capture."),
    ),
    phaseBar(data.wall_time),
    findings.some((row) => row.kind === "straggler") &&
      findings.length > 1 &&
      note(
        "What a straggler takes beyond its peers is charged to it alone, so another finding can cost less than its " +
          "phase, and fixing that finding on every host can save more than it costs.",
      ),
    flaws.map((same) =>
      h(
        "p.problem",
        severityBadge(same[0]),
        h(
          "span",
          data.profiles.length > 1 &&
            h("b", `${same[0].host}${same.length > 1 ? ` and ${same.length - 1} more` : ""}: `),
          prose(same[0].message),
        ),
      ),
    ),
    findings.length > 0 && h("ol.findings", findings.map(finding)),
  );
}

/**
 * Counts the stragglers that a finding does not name, since its cost is that of them all.
 * @param {Row} finding
 * @param {Tables} data
 */
function others({ kind, host }, { stragglers }) {
  const count = kind === "straggler" ? distinct(stragglers, "host").filter((each) => each !== host).length : 0;
  return count ? ` and ${counted(count, "more host")}` : "";
}

/** @param {Tables} data */
function verdict(data) {
  const [[overview], [judged], [worst]] = [data.overview, data.fleet, data.bottlenecks];
  if (!worst)
    return judged.verdict === "healthy"
      ? `Healthy: no bottleneck stands out in the ${ms(overview.steady_period_ms)} step.`
      : ["Cannot tell. ", prose(judged.verdict_reason)];
  if (worst.lost_fraction == null) return worst.evidence;
  const cause =
    worst.kind === "straggler" && worst.host != null
      ? `waiting for ${worst.host}${others(worst, data)}`
      : lostTo(worst.kind);
  return `${worst.is_estimate ? "An estimated " : ""}${percent(worst.lost_fraction)} of the time is lost to ${cause}.`;
}
