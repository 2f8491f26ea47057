// A few steps of a capture on a timeline, with the critical path.

import { address } from "podlake/address";
import { legend } from "podlake/charts";
import { choice } from "podlake/controls";
import { card, empty, facts, h, note } from "podlake/elements";
import { counted, digits, duration, ms } from "podlake/format";
import { kindName } from "podlake/kinds";
import { loadScript } from "podlake/loading";
import { phaseColor, phaseName } from "podlake/phases";
import { distinct } from "podlake/rows";
import { layOut } from "podlake/timeline/scene";
import { viewer } from "podlake/timeline/viewer";

/** @import { Packed, Slice } from "podlake/timeline/scene" */
/** @import { Page, Row, Tab } from "podlake/types" */

/** @typedef {{ scenes: Packed[], kinds: Row[] }} Timeline */

/** @type {Tab} */
export const timelineTab = { id: "timeline", label: "Timeline", draw: drawTab };

/** @type {Record<string, string>} */
const ALIGNED = {
  collectives: "the ends of their collectives",
  clock: "their wall clocks",
  steps: "the starts of their steps",
  start: "the starts of their recordings, for want of anything better",
};
const HELP =
  "Click an event for its details, and twice to zoom to it. Drag to pan; Ctrl and the wheel zoom. With the focus on the " +
  "timeline, the arrow keys go from event to event, Enter zooms to one, W and S zoom, A and D pan, 0 resets, and N goes " +
  "to the next match.";

/** @type {Promise<Timeline> | undefined} */
let loaded;

/**
 * Names a step in the address. Its number can recur.
 * @param {Row[]} steps
 * @param {Row} row
 */
const stepKey = (steps, { step, aligned_index }) =>
  steps.filter((other) => other.step === step).length > 1 ? `${step}.${aligned_index}` : String(step ?? "all");

/**
 * Gives the address of the first step that the timeline has and a test accepts, if there is one.
 * @param {Page} page
 * @param {(step: Row) => unknown} test
 */
export function timelineLink({ data: { timeline_steps: steps } }, test) {
  const row = steps.find(test);
  return row && { row, href: address("timeline", null, { step: stepKey(steps, row) }) };
}

/** @param {Page} page */
async function drawTab(page) {
  const steps = page.data.timeline_steps;
  if (!steps.length) {
    const why = "This lake is large, so the report draws only the latest captures. ";
    const alone = h("code", `podlake report --run=${quoted(page.run)}`);
    return card("Timeline", {}, empty(why), note(alone, " draws this run's, and ", command(page), " writes this one."));
  }
  /** @type {Timeline | null} */
  const timeline = await (loaded ??= loadScript(steps[0].file).then((script) => script.timeline));
  if (!timeline)
    return card("Timeline", {}, empty("Its events could not be read; podlake verify finds damaged files."));
  const { scenes, kinds } = timeline;
  const values = steps.map((row) => stepKey(steps, row));
  const titles = steps.map((row) => title(page, row));
  /** @param {number} index */
  const draw = (index) => {
    const packed = scenes.find(({ scene }) => scene === steps[index].scene);
    if (!packed) return empty("The hosts' clocks are too far apart for one timeline.");
    const scene = layOut(packed, kinds, page.host);
    const phases = distinct(packed.path, "phase").map((phase) => ({
      label: phaseName(phase),
      color: phaseColor(phase),
    }));
    return [
      steps.length === 1 && note(steps[0].step != null && "Step ", titles[0]),
      missing(page, steps[index], packed),
      scene.slices.length > 0 && viewer(scene, values[index], describe),
      phases.length > 0 && legend([...phases, { label: "This device is on the critical path", color: "var(--red)" }]),
      leftOut(page, steps[index], packed, scene.slices),
    ];
  };
  const [menu, body] = choice("Step", titles, draw, { values });
  return card("Timeline", { controls: menu }, body);
}

/**
 * @param {Page} page
 * @param {Row} row
 */
function title({ data }, { step, period_ms, is_typical, is_slow, findings }) {
  if (step == null) return "The whole recording, in which no steps were found.";
  const shown = data.bottlenecks.filter(({ rank }) => findings?.includes(rank)).map(({ kind }) => kindName(kind));
  const slow = data.timeline_steps.some((row) => row.period_ms > period_ms) ? "slow" : "slowest";
  const why = is_typical ? "typical" : is_slow ? slow : shown.join(", ").toLowerCase();
  return `${step}: ${why}, ${ms(period_ms)}`;
}

/** @param {Slice | undefined} slice */
function describe(slice) {
  if (!slice) return note(HELP);
  const { events, start, end } = slice;
  const { name, long_name, phase, phase_ms, ...rest } = slice.facts;
  const times = { start_ms: start / 1e6, duration_ms: (end - start) / 1e6 };
  const row = events > 1 ? { ...times, longest_event: name } : { ...rest, ...times, phase_ms };
  /** @type {Parameters<typeof facts>[2]} */
  const names = ["start_ms", "duration_ms", ["self_ms", "Self time"], "longest_event", "op_name", "category"];
  names.push(["flops", "FLOPs"], ["accessed_bytes", "Bytes accessed"], "source_line");
  if (phase) names.push(["phase_ms", `Of that, ${phaseName(phase).toLowerCase()}`]);
  return [
    h("", h("h2", slice.name), note(phase && "Critical path · ", slice.where)),
    facts(row, "", names),
    events === 1 && long_name && h("pre", long_name),
  ];
}

/**
 * Says why a host has no events here.
 * @param {Page} page
 * @param {Row} step
 * @param {Packed} packed
 */
function missing(page, step, packed) {
  const { host, data } = page;
  const dropped = data.profiles.filter((row) => row.events_dropped_at && (host == null || row.host === host));
  if (dropped.length) {
    const whose = dropped.length > 1 ? counted(dropped.length, "host") : dropped[0].host;
    const when = ` dropped the raw events of ${whose} on ${dropped[0].events_dropped_at.slice(0, 10)}`;
    return h("p.empty", h("code", "podlake compact --keep-events"), when, ", so only steps and the path are left.");
  }
  if (host == null ? packed.tracks.length : packed.tracks.some(([name]) => name === host)) return null;
  if (host == null || packed.hosts.some(([name]) => name === host)) return empty("No event was recorded in this time.");
  return h("p.empty", `${host} is not among the hosts drawn for this step. `, command(page, step), " writes it.");
}

/**
 * Says what is drawn, and how to get the rest.
 * @param {Page} page
 * @param {Row} step
 * @param {Packed} packed
 * @param {Slice[]} slices
 */
function leftOut(page, step, { hosts, path, stretches, longestMerged }, slices) {
  const merged = slices.reduce((total, { events }) => total + (events > 1 ? events : 0), 0);
  const methods = [...new Set(hosts.map(([, method]) => ALIGNED[method]))];
  const hasEvents = page.data.profiles.some((row) => !row.events_dropped_at);
  return note(
    hosts.length < page.hosts.length &&
      `The page has ${hosts.length} of ${page.hosts.length} hosts here. Those that findings name and that hold ` +
        "the most of the critical path come first, and one is there for comparison. ",
    hosts.length > 1 && `Hosts are aligned by ${methods.join(", or ")}. `,
    page.hosts.length > 1 && step.step != null && "A step's time is the mean of their wall times. ",
    !path.length && "No critical path is known for this time. ",
    path[0]?.method === "one_device" && "There is no replay, so the path is the time of the busiest device. ",
    stretches > path.length && `The path has its ${digits(path.length)} longest of ${digits(stretches)} stretches. `,
    merged > 0 && `${counted(merged, "event")} of up to ${duration((longestMerged ?? 0) / 1e9)} are merged, in grey. `,
    hasEvents && ["For every event with its stats and flows, open in Perfetto what ", command(page, step), " writes."],
  );
}

/**
 * Gives the command that writes a step, with the time around it, or else the whole capture.
 * @param {Page} page
 * @param {Row} [row]
 */
function command({ run, capture, host }, row) {
  const words = [
    `--capture=${quoted(capture)}`,
    host != null && `--host=${quoted(host)}`,
    row?.step != null && row.step >= 0 && `--steps ${Math.max(row.step - 1, 0)}-${row.step + 1}`,
    "--out trace.pftrace",
  ].filter(Boolean);
  return h(
    "code",
    ["podlake trace", ...(run.startsWith("-") ? [...words, "--", quoted(run)] : [quoted(run), ...words])].join(" "),
  );
}

/**
 * Makes a name one word for a shell.
 * @param {string} name
 */
const quoted = (name) => (/^[\w./:@+-]+$/.test(name) ? name : `'${name.replaceAll("'", "'\\''")}'`);
