// What each phase of wall time is called, and its colour.

import { color } from "podlake/charts";
import { sentence } from "podlake/format";

/** In the order in which they are stacked. A phase has the colour of the finding that it leads to. */
export const PHASES = new Map([
  ["compute", ["Compute", "blue"]],
  ["collective", ["Collectives", "violet"]],
  ["device_to_device", ["Device to device", "pink"]],
  ["offload", ["Offloading", "plum"]],
  ["input", ["Input", "orange"]],
  ["output", ["Output", "brown"]],
  ["checkpoint", ["Checkpoints", "navy"]],
  ["eval", ["Evaluation", "green"]],
  ["gc", ["Garbage collection", "olive"]],
  ["compile", ["Compile", "red"]],
  ["eager", ["Eager ops", "sky"]],
  ["sync", ["Waiting for results", "peach"]],
  ["launch", ["Dispatch", "yellow"]],
  ["host", ["Host work", "teal"]],
  ["other", ["Other", "grey"]],
]);

/**
 * Gives a phase's title.
 * @param {string} phase
 */
export const phaseName = (phase) => PHASES.get(phase)?.[0] ?? sentence(phase);

/**
 * Gives a phase's colour. On the critical path, a collective is a `transfer`.
 * @param {string} phase
 */
export const phaseColor = (phase) => color(PHASES.get(phase === "transfer" ? "collective" : phase)?.[1] ?? "grey");

/**
 * Gives some phases in their order, each once, with their titles and colours.
 * @param {string[]} phases
 */
export const phasesOf = (phases) =>
  [...new Set([...PHASES.keys(), ...phases])]
    .filter((phase) => phases.includes(phase))
    .map((key) => ({ key, label: phaseName(key), color: phaseColor(key) }));
