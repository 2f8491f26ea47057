// The timeline of a static report: the few steps that were written with it.

import { asked, drawn, go, watch } from "podlake/address";
import { card, empty, h, note } from "podlake/elements";
import { counted, digits } from "podlake/format";
import { loadScript } from "podlake/loading";
import { describeSlice } from "podlake/timeline/details";
import { layOut, search } from "podlake/timeline/scene";
import { viewer } from "podlake/timeline/viewer";
import {
  dropped,
  sceneLegend,
  serveCommand,
  stepAt,
  stepTitle,
  traceCommand,
  whatIsDrawn,
} from "podlake/timeline/words";

/** @import { Packed, Scene } from "podlake/timeline/scene" */
/** @import { Source } from "podlake/timeline/viewer" */
/** @import { Page, Row } from "podlake/types" */

/** @typedef {{ scenes: Packed[], kinds: Row[] }} Timeline */

/** @type {Promise<Timeline> | undefined} */
let loaded;

/**
 * Draws the Timeline tab of a static report.
 * @param {Page} page
 */
export async function storedTimeline(page) {
  const steps = page.data.timeline_steps;
  if (!steps.length) {
    const why = "This lake is large, so the report draws only the latest captures. ";
    const more = note(serveCommand(), " draws any capture, and ", traceCommand(page), " writes this one.");
    return card("Timeline", {}, empty(why), more);
  }
  /** @type {Timeline | null} */
  const timeline = await (loaded ??= loadScript(steps[0].file).then((script) => script.timeline));
  if (!timeline)
    return card("Timeline", {}, empty("Its events could not be read; podlake verify finds damaged files."));
  const body = drawn(["step"], () => {
    const row = steps[stepAt(steps, asked("step"))];
    return row ? drawStep(page, timeline, row) : notHere(page);
  });
  return card("Timeline", { controls: stepMenu(page) }, body);
}

/**
 * Makes the menu of steps. It has none chosen while the address asks for another.
 * @param {Page} page
 */
function stepMenu(page) {
  const steps = page.data.timeline_steps;
  const options = steps.map((row) => h("option", stepTitle(page, row)));
  const menu = h("select", { name: "step", autocomplete: "off", aria: { label: "Step" } }, options);
  menu.onchange = () => go({ step: steps[menu.selectedIndex].key });
  return watch(h("label", "Step", menu), ["step"], function () {
    menu.selectedIndex = stepAt(steps, asked("step"));
    /** @type {HTMLElement} */ (menu.parentElement).hidden = steps.length < 2 && menu.selectedIndex === 0;
  });
}

/** @param {Page} page */
function notHere(page) {
  const [number] = /^\d{1,18}(?=\.\d+$|$)/.exec(asked("step") ?? "") ?? [];
  const [{ all_steps }, { length }] = [page.data.timeline_steps[0], page.data.timeline_steps];
  if (length >= (all_steps ?? 0)) return empty(`This capture has no step ${asked("step")}.`);
  return [
    empty(`Step ${asked("step")} is not in this report, which has ${length} of the ${digits(all_steps)} steps.`),
    note(
      serveCommand(),
      " opens any step",
      number && [", and ", traceCommand(page, `--steps ${number}`), " writes this one"],
      ".",
    ),
  ];
}

/**
 * @param {Page} page
 * @param {Timeline} timeline
 * @param {Row} row
 */
function drawStep(page, { scenes, kinds }, row) {
  const steps = page.data.timeline_steps;
  const packed = scenes.find(({ scene }) => scene === row.scene);
  if (!packed) return empty("The hosts' clocks are too far apart for one timeline.");
  const scene = layOut(packed, kinds, page.host);
  return [
    steps.length === 1 && note(row.step != null && "Step ", stepTitle(page, row)),
    dropped(page) ?? missing(page, row, packed),
    scene.slices.length > 0 && [viewer(sourceOf(scene, row)), sceneLegend(scene)],
    note(
      steps.length < row.all_steps && `This report has ${steps.length} of the ${digits(row.all_steps)} steps. `,
      whatIsDrawn(page, packed, scene),
      page.data.profiles.some((each) => !each.events_dropped_at) && [
        [serveCommand(), " opens any time down to single events, with their stats and what launched them. "],
        ["For Perfetto, ", command(page, row), " writes them."],
      ],
    ),
  ];
}

/**
 * @param {Scene} scene
 * @param {Row} step
 * @returns {Source}
 */
function sourceOf(scene, { key, step }) {
  const EVENT = `${key}.event`;
  return {
    keys: [`${key}.span`, EVENT],
    scene,
    home: scene.span,
    bounds: scene.span,
    describe: async (slice) => describeSlice(slice),
    async count(text) {
      let [events, merged, bars] = [0, 0, 0];
      for (const [slice, count] of search(scene, text)) {
        if (slice.isRecorded) events += count;
        else bars += count;
        if (slice.isRecorded && slice.members) merged += count;
      }
      const words = [
        `${counted(events, "event")} found${step == null ? "" : " in this step"}`,
        merged > 0 && `, ${digits(merged)} of them merged`,
        bars > 0 && `, and ${counted(bars, "summary bar")}`,
      ];
      return { total: events + bars, words };
    },
    async next(text, direction) {
      const matches = [...search(scene, text).keys()];
      const at = matches.findIndex(({ id }) => id === asked(EVENT));
      return matches.at(at < 0 ? Math.min(direction, 0) : (at + direction) % matches.length);
    },
  };
}

/**
 * Says why a host has no events here.
 * @param {Page} page
 * @param {Row} step
 * @param {Packed} packed
 */
function missing(page, step, packed) {
  const { host } = page;
  if (host == null ? packed.tracks.length : packed.tracks.some(([name]) => name === host)) return null;
  if (host == null || packed.hosts.some(([name]) => name === host)) return empty("No event was recorded in this time.");
  return h("p.empty", `${host} is not among the hosts drawn for this step. `, command(page, step), " writes it.");
}

/**
 * Gives the command that writes a step, with the time around it, or else the whole capture.
 * @param {Page} page
 * @param {Row} row
 */
const command = (page, { step }) =>
  traceCommand(page, step != null && step >= 0 && `--steps ${Math.max(step - 1, 0)}-${step + 1}`);
