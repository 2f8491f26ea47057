// A capture on a timeline, with the critical path: a few steps of it in a static report, and all of it from a server.

import { address } from "podlake/address";
import { IS_SERVED } from "podlake/generated";
import { liveTimeline } from "podlake/timeline/live";
import { storedTimeline } from "podlake/timeline/stored";

/** @import { Page, Row, Tab } from "podlake/types" */

/** @type {Tab} */
export const timelineTab = { id: "timeline", label: "Timeline", draw: IS_SERVED ? liveTimeline : storedTimeline };

/**
 * Gives the address of the first step that the timeline has and a test accepts, if there is one.
 * @param {Page} page
 * @param {(step: Row) => unknown} test
 */
export function timelineLink({ data: { timeline_steps: steps } }, test) {
  const row = steps.find(test);
  return row && { row, href: address("timeline", null, { step: row.key }) };
}
