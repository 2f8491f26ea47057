// The details of the chosen event. A server adds its stats, and the events that it is linked to.

import { asked, link } from "podlake/address";
import { columns, facts, h, note } from "podlake/elements";
import { counted, digits, duration, shorten } from "podlake/format";
import { phaseName } from "podlake/phases";

/** @import { Slice } from "podlake/timeline/scene" */
/** @import { Target } from "podlake/timeline/viewer" */
/** @import { Child, Row, State } from "podlake/types" */

const HELP =
  "Click an event for its details, and twice to zoom to it. Drag to pan; Ctrl and the wheel zoom. With the focus on the " +
  "timeline, the arrow keys go from event to event, Enter zooms to one, W and S zoom, A and D pan, 0 resets, and N goes " +
  "to the next match.";
const LISTED = 12;
const NAME_LETTERS = 90;
/** @type {Record<string, string | undefined>} How an event is reached from the one before it in a list of origins. */
const CAUSES = {
  gpu_launch: "launched by",
  tpu_launch: "launched by",
  xla_run: "launched by",
  op_launch: "called by",
  collective: "started by",
  backward: "the gradient of",
};
/** @type {Record<string, string | undefined>} */
const AWAITED = {
  peer: "the last peer to arrive",
  likely_peer: "the last to arrive of the peers that its times suggest",
  last_to_end: "likely, as the last work to end during the wait",
};
/** @type {Parameters<typeof facts>[2]} */
const FACTS = [
  "start",
  "duration_ms",
  ["self_ms", "Self time"],
  ["waiting_us", "Waiting for peers"],
  ["transfer_us", "Transfer"],
  "longest_event",
  "op_name",
  "category",
  ["flops", "FLOPs"],
  ["accessed_bytes", "Bytes accessed"],
  "source_line",
];

/**
 * Draws what a scene knows of a slice, or else how to choose one.
 * @param {Slice | undefined} slice
 * @param {boolean} [isLive] The scene is one window of a served timeline, whose times count from the capture's start.
 */
export function describeSlice(slice, isLive = false) {
  if (!slice) return note(HELP);
  const { name, long_name, phase, phase_ms, ...rest } = slice.facts;
  const row = slice.members ? { longest_event: name } : { ...rest, phase_ms };
  const names = phase
    ? [...FACTS, /** @type {[string, string]} */ (["phase_ms", `Of that, ${phaseName(phase).toLowerCase()}`])]
    : FACTS;
  return [
    h("", h("h2", slice.name), note(phase && "Critical path · ", slice.where)),
    facts({ ...row, ...times(slice, isLive) }, "", names),
    !slice.members && long_name && h("pre", long_name),
    slice.members && (isLive ? note("Zoom in to see each of them.") : held(slice.members)),
  ];
}

/**
 * Draws all that a server knows of an event.
 * @param {Row & Target} event
 * @param {(target: Target) => State} leadTo
 */
export function describeEvent(event, leadTo) {
  const { origins, effects, all_effects, awaited, stats } = event;
  /** @param {Row} other */
  const to = (other, text = shorten(other.name ?? "", NAME_LETTERS)) =>
    link(leadTo(/** @type {Target} */ (other)), text, other.name);
  /** @type {(other: Row, before?: string, isNewPlace?: boolean) => HTMLElement} */
  const item = (other, before, isNewPlace = true) =>
    h(
      "li",
      before && h("span.note", `${before} `),
      other.line ? h("b", to(other)) : to(other),
      h("span.note", ` ${duration((other.end - other.start) / 1e9)}`, isNewPlace && ` · ${other.where}`),
    );
  /** @type {(other: Row, at: number) => HTMLElement} */
  const origin = (other, at) =>
    item(
      other,
      other.link ? (CAUSES[other.link] ?? "caused by") : "in",
      other.where !== (origins[at - 1] ?? event).where,
    );
  /** @type {Row | undefined} */
  const own = origins.find((/** @type {Row} */ other) => other.line);
  const isLaunched = origins.some((/** @type {Row} */ other) => other.link);
  return [
    h("", h("h2", event.name), note(event.where)),
    own && h("p", isLaunched ? "Launched" : "Called", " from your code in ", h("b", to(own, own.line)), "."),
    !own &&
      !event.source_line &&
      isLaunched &&
      note(
        "No frame of your own code is recorded around it. That needs Python's stacks, from ",
        h("code", "with_stack=True"),
        " or the Python tracer, and a function that was called during the recording.",
      ),
    awaited && h("ol", item(awaited, "Waits for"), h("li.note", `This is ${AWAITED[awaited.link]}.`)),
    facts({ ...event, ...times(event, true) }, "", FACTS),
    event.long_name && h("pre", event.long_name),
    columns(
      list("Comes from", origins.map(origin)),
      list("Leads to", [
        ...effects.map((/** @type {Row} */ other) => item(other)),
        ...(all_effects > effects.length ? [h("li.note", `and ${digits(all_effects - effects.length)} more`)] : []),
      ]),
      list(
        "Stats",
        stats.map((/** @type {string[]} */ [name, value]) => h("li", h("span.note", `${name} `), value)),
      ),
    ),
  ];
}

/** @type {(title: string, items: Child[]) => Child} */
const list = (title, items) => items.length > 0 && h("", h("h3", title), h("ol", items));

/**
 * Gives a start and a duration. Far into a capture, three digits of a start would say nothing.
 * @param {Target} target
 * @param {boolean} isLive
 */
const times = ({ start, end }, isLive) => ({
  start: isLive ? `${start / 1e6} ms` : duration(start / 1e9),
  duration_ms: (end - start) / 1e6,
});

/**
 * Lists the names in a merged slice: those that are sought, and then the most frequent.
 * @param {NonNullable<Slice["members"]>} members
 */
function held(members) {
  /** @param {{ name: string }} each */
  const isSought = ({ name }) => Number(name.toLowerCase().includes(asked("find")?.toLowerCase() ?? ""));
  const names = [...Map.groupBy(members, ([facts]) => facts.name ?? "")]
    .map(([name, own]) => ({ name, events: own.reduce((total, [, events]) => total + events, 0) }))
    .sort((a, b) => isSought(b) - isSought(a) || b.events - a.events);
  const items = names
    .slice(0, LISTED)
    .map(({ name, events }) => h("li", `${digits(events)} × ${shorten(name, NAME_LETTERS)}`));
  return list("Holds", [
    ...items,
    names.length > LISTED && h("li.note", `and ${counted(names.length - LISTED, "more name")}`),
  ]);
}
