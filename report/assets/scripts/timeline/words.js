// What both forms of the timeline say around it: the names of steps, what is drawn, and the commands that give more.

import { legend } from "podlake/charts";
import { h } from "podlake/elements";
import { counted, digits, duration, ms } from "podlake/format";
import { LAKE } from "podlake/generated";
import { kindName } from "podlake/kinds";
import { phaseColor, phaseName } from "podlake/phases";
import { PHASE_OF_WORK } from "podlake/timeline/paint";

/** @import { Packed, Scene } from "podlake/timeline/scene" */
/** @import { Page, Row } from "podlake/types" */

/** @type {Record<string, string>} */
const ALIGNED = {
  collectives: "the ends of their collectives",
  clock: "their wall clocks",
  steps: "the starts of their steps",
  start: "the starts of their recordings, for want of anything better",
};

/**
 * Gives the position of the step that a key of the address names, or -1. Without a key, it is the typical one's.
 * @param {Row[]} steps
 * @param {string | null} key A number that recurs means its first step.
 */
export function stepAt(steps, key) {
  if (key == null)
    return Math.max(
      steps.findIndex((row) => row.is_typical),
      0,
    );
  return steps.findIndex((row) => row.key === key || String(row.step) === key);
}

/**
 * Gives a step's line in the menu.
 * @param {Page} page
 * @param {Row} row
 */
export function stepTitle({ data }, { step, turn, period_ms, is_typical, is_slowest, is_slow, is_warmup, findings }) {
  if (step == null) return "The whole recording, in which no steps were found.";
  const shown = data.bottlenecks.filter(({ rank }) => findings?.includes(rank)).map(({ kind }) => kindName(kind));
  const pace = is_typical ? "typical" : is_slowest ? "slowest" : is_slow ? "slow" : shown.join(", ").toLowerCase();
  const facts = [pace, is_warmup && "warm-up", ms(period_ms)].filter(Boolean);
  return `${step}${turn > 1 ? ` (time ${turn})` : ""}: ${facts.join(", ")}`;
}

/**
 * Explains the colours of a scene.
 * @param {Scene} scene
 */
export function sceneLegend({ slices, path }) {
  const phases = new Set(slices.map(({ facts, events }) => events === 1 && (facts.phase ?? PHASE_OF_WORK[facts.work])));
  return legend([
    ...[...phases].filter(Boolean).map((phase) => ({ label: phaseName(phase), color: phaseColor(phase) })),
    { label: "Any other event", color: "var(--slate)" },
    ...(path.length ? [{ label: "This device is on the critical path", color: "var(--red)" }] : []),
  ]);
}

/**
 * Says that events are missing because a compaction dropped them, if it did.
 * @param {Page} page
 */
export function dropped({ host, data }) {
  const rows = data.profiles.filter((row) => row.events_dropped_at && (host == null || row.host === host));
  if (!rows.length) return null;
  const whose = rows.length > 1 ? counted(rows.length, "host") : rows[0].host;
  const when = ` dropped the raw events of ${whose} on ${rows[0].events_dropped_at.slice(0, 10)}`;
  return h("p.empty", h("code", "podlake compact --keep-events"), when, ", so only steps and the path are left.");
}

/**
 * Gives the sentences that say what is drawn of a scene.
 * @param {Page} page
 * @param {Packed} packed
 * @param {Scene} scene
 */
export function whatIsDrawn(page, { hosts, path, stretches, longestMerged }, { slices }) {
  const merged = slices.reduce((total, { events }) => total + (events > 1 ? events : 0), 0);
  const methods = [...new Set(hosts.map(([, method]) => ALIGNED[method]))];
  return [
    page.host == null &&
      hosts.length < page.hosts.length &&
      `The page has ${hosts.length} of ${page.hosts.length} hosts here. Those that findings name and that hold ` +
        "the most of the critical path come first, and one is there for comparison. ",
    hosts.length > 1 && `Hosts are aligned by ${methods.join(", or ")}. `,
    page.hosts.length > 1 &&
      page.data.timeline_steps[0].step != null &&
      "A step's time is the mean of their wall times. ",
    !path.length && "No critical path is known for this time. ",
    path[0]?.method === "one_device" && "There is no replay, so the path is the time of the busiest device. ",
    stretches > path.length && `The path has its ${digits(path.length)} longest of ${digits(stretches)} stretches. `,
    merged > 0 && `${counted(merged, "event")} of up to ${duration((longestMerged ?? 0) / 1e9)} are merged, in grey. `,
  ];
}

/**
 * Gives the command that writes a capture for Perfetto.
 * @param {Page} page
 * @param {(string | false)[]} options They narrow it to some time.
 */
export function traceCommand({ run, capture, host }, ...options) {
  const own = [`--capture=${quoted(capture)}`, host != null && `--host=${quoted(host)}`];
  const words = [`--lake=${quoted(LAKE)}`, ...own, ...options, "--out trace.pftrace"].filter(Boolean);
  const all = run.startsWith("-") ? [...words, "--", quoted(run)] : [quoted(run), ...words];
  return h("code", ["podlake trace", ...all].join(" "));
}

/** Gives the command that serves the lake. */
export const serveCommand = () => h("code", `podlake serve --lake=${quoted(LAKE)}`);

/**
 * Makes a name one word for a shell.
 * @param {string} name
 */
const quoted = (name) => (/^[\w./:@+-]+$/.test(name) ? name : `'${name.replaceAll("'", "'\\''")}'`);
