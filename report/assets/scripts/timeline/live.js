// The timeline of `podlake serve`: any step or window of a capture, fetched as the user zooms.

import { asked, go, link, refresh, watch } from "podlake/address";
import { card, empty, fill, h, note } from "podlake/elements";
import { counted } from "podlake/format";
import { ask, isEvent, urlOf } from "podlake/timeline/asking";
import { describeEvent, describeSlice } from "podlake/timeline/details";
import { layOut } from "podlake/timeline/scene";
import { around, askedSpan, spanOf } from "podlake/timeline/spans";
import { FIND, viewer } from "podlake/timeline/viewer";
import { windowTools } from "podlake/timeline/window";
import { dropped, sceneLegend, stepAt, stepTitle, whatIsDrawn } from "podlake/timeline/words";

/** @import { Packed, Scene, Slice, Span } from "podlake/timeline/scene" */
/** @import { Source, Target } from "podlake/timeline/viewer" */
/** @import { Page, State } from "podlake/types" */

/** @typedef {{ packed: Packed, scene: Scene, home: Span, bounds: Span }} Fetched */

const [STEP, SPAN, EVENT, WHOLE] = ["step", "span", "event", "all"];
const TYPING_MS = 250;

/**
 * Draws the Timeline tab of a served page.
 * @param {Page} page
 */
export function liveTimeline(page) {
  const [steps, body] = [page.data.timeline_steps, h(".stack")];
  let draws = 0;
  watch(body, [STEP], async () => {
    const turn = ++draws;
    const key = asked(STEP) === WHOLE ? WHOLE : steps[stepAt(steps, asked(STEP))]?.key;
    body.ariaBusy = "true";
    fill(body, empty("Reading the events…"));
    const content = await (
      key == null ? Promise.resolve(empty(`This capture has no step ${asked(STEP)}.`)) : drawStep(page, key)
    ).catch((error) => empty(error.message));
    if (turn !== draws) return;
    fill(body, content);
    body.ariaBusy = "false";
    refresh(); // The address may have changed meanwhile.
  });
  return card("Timeline", { controls: steps[0].step != null && stepMenu(page) }, body);
}

/**
 * Makes the menu of all steps. It names none while the address has a span of its own.
 * @param {Page} page
 */
function stepMenu(page) {
  const steps = page.data.timeline_steps;
  const keys = [null, WHOLE, ...steps.map((row) => row.key)];
  const options = ["The whole capture", ...steps.map((row) => stepTitle(page, row))].map((text) => h("option", text));
  const properties = { name: STEP, autocomplete: /** @type {const} */ ("off"), aria: { label: "Step" } };
  const menu = h("select", properties, h("option", { hidden: true }, "Choose one"), options);
  menu.onchange = () => go({ [STEP]: keys[menu.selectedIndex], [SPAN]: null, [EVENT]: null });
  watch(menu, [STEP, SPAN], () => {
    const at = stepAt(steps, asked(STEP));
    menu.selectedIndex = askedSpan(SPAN) ? 0 : asked(STEP) === WHOLE ? 1 : at < 0 ? 0 : at + 2;
  });
  return h("label", "Step", menu);
}

/**
 * @param {Page} page
 * @param {string} step
 */
async function drawStep(page, step) {
  let fetched = await fetchWindow(page, step, askedSpan(SPAN));
  const [below, failure] = [h(".stack"), h("p.empty", { hidden: true, role: "alert" })];
  const source = new LiveSource(page, step, fetched, (result) => {
    failure.hidden = !(result instanceof Error);
    if (result instanceof Error) return void fill(failure, result.message);
    fetched = result;
    explain();
  });
  function explain() {
    const { packed, scene } = fetched;
    const isMerged = scene.slices.some(({ members }) => members);
    const more = [isMerged && "Zoom in to see each. ", !packed.tracks.length && "No event was recorded in this time."];
    fill(below, sceneLegend(scene), note(whatIsDrawn(page, packed, scene), more));
  }
  explain();
  const [tools, stage, details] = viewer(source);
  const [times, command] = windowTools(page, source, () => fetched.packed.hosts.map(([host]) => host));
  return [dropped(page), failure, times, tools, stage, details, below, command];
}

/**
 * @param {Page} page
 * @param {string} step
 * @param {Span} [span] By default, the step's.
 * @returns {Promise<Fetched>}
 */
async function fetchWindow(page, step, span) {
  const url = urlOf(page, "window", { step, from: span?.[0], to: span?.[1], text: asked(FIND) });
  const { home, bounds, timeline } = await (await ask(url)).json();
  const [packed] = timeline.scenes;
  return { packed, scene: layOut(packed, timeline.kinds, null, packed.origin), home, bounds };
}

/** @implements {Source} */
class LiveSource {
  /** @type {Source["keys"]} */
  keys = [SPAN, EVENT];
  /** The matches that follow the last one that was asked for. */
  #ahead = { query: "", matches: /** @type {Target[]} */ ([]) };
  /** What the scene at hand was fetched for. */
  #held = { text: asked(FIND), event: asked(EVENT), span: String(askedSpan(SPAN)) };
  #isFetching = false;

  /**
   * @param {Page} page
   * @param {string} step
   * @param {Fetched} first
   * @param {(result: Fetched | Error) => void} arrived
   */
  constructor(page, step, { scene, home, bounds }, arrived) {
    this.page = page;
    this.step = step;
    this.arrived = arrived;
    this.scene = scene;
    this.home = home;
    this.bounds = bounds;
  }

  /**
   * One request is under way at a time, so a gesture costs no more than the server can answer.
   * @param {HTMLElement} stage
   * @param {() => void} changed
   */
  async follow(stage, changed) {
    if (this.#isFetching) return;
    this.#isFetching = true;
    for (;;) {
      const [span, text, event] = [spanOf(this), asked(FIND), asked(EVENT)];
      const lacksEvent = isEvent(event) && !this.scene.slices.some(({ id }) => id === event);
      const hasSpan = String(span) === this.#held.span || String(span) === String(this.scene.span);
      if (hasSpan && text === this.#held.text && (event === this.#held.event || !lacksEvent)) break;
      this.#held = { text, event, span: String(span) };
      stage.ariaBusy = "true";
      const result = await fetchWindow(this.page, this.step, span).catch((/** @type {Error} */ error) => error);
      if (!(result instanceof Error)) [this.scene, this.home, this.bounds] = [result.scene, result.home, result.bounds];
      this.arrived(result);
      changed();
    }
    stage.ariaBusy = "false";
    this.#isFetching = false;
  }

  /** @param {string} text */
  async count(text) {
    await new Promise((resolve) => setTimeout(resolve, TYPING_MS));
    if (text !== asked(FIND)) return { total: 0, words: null };
    const total = await this.#get("count", { text });
    const where = this.page.host == null ? "in the capture" : `on ${this.page.host}`;
    return { total, words: `${counted(total, "event")} found ${where}` };
  }

  /** @type {Source["next"]} */
  async next(text, direction, from) {
    const { query, matches } = this.#ahead;
    const at = query === `${direction} ${text}` ? matches.findIndex(({ id }) => id === asked(EVENT)) : -1;
    if (at >= 0 && at + 1 < matches.length) return matches[at + 1];
    const found = await this.#get("find", { text, from: matches[at]?.start ?? from, back: direction < 0 ? "" : null });
    this.#ahead = { query: `${direction} ${text}`, matches: found };
    return found[0];
  }

  /** @param {Slice | undefined} slice */
  async describe(slice) {
    if (isEvent(asked(EVENT))) return describeEvent(await this.#get("event", {}), (target) => around(this, target));
    const { host, event_id } = slice?.facts ?? {};
    const call = event_id != null && h("p", link({ [EVENT]: `${host}:${event_id}` }, "Go to its collective"));
    return [describeSlice(slice, true), call];
  }

  /**
   * @param {string} route
   * @param {State} values
   */
  async #get(route, values) {
    return (await ask(urlOf(this.page, route, { step: this.step, ...values }))).json();
  }
}
