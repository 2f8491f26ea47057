// Asks the server about a capture's timeline. `report/server/app.py` has the routes.

/* global fetch */

import { asked } from "podlake/address";

/** @import { Page, State } from "podlake/types" */

/**
 * Tells whether a slice's id names a recorded event.
 * @param {string | null} id
 */
export const isEvent = (id) => /:\d{1,9}$/.test(id ?? "");

/**
 * Gives the URL of a route, with what the page has chosen and some further values.
 * @param {Page} page
 * @param {string} route
 * @param {State} values
 */
export function urlOf({ data, host }, route, values) {
  const all = { host, event: isEvent(asked("event")) ? asked("event") : null, ...values };
  const known = Object.entries(all).flatMap(([key, value]) => (value == null ? [] : [[key, String(value)]]));
  return `${data.timeline_steps[0].file}/${route}?${new URLSearchParams(known)}`;
}

/**
 * Gives the server's response, or fails with a sentence for the user.
 * @param {string} url
 */
export async function ask(url) {
  const response = await fetch(url).catch(() => {
    throw new Error("The server does not answer. Is podlake serve still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}
