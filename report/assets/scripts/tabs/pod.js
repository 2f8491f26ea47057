// The pod viewer: every step on every host and core.

import { drawn, go } from "podlake/address";
import { chosen, slider } from "podlake/controls";
import { card, empty } from "podlake/elements";
import { byName, digits, NO_STEPS } from "podlake/format";
import { partsChart, partsIn } from "podlake/parts";
import { heatMapCard } from "podlake/pod/heat_map";
import { stragglersCard, waitsCard } from "podlake/pod/waits";
import { distinct } from "podlake/rows";
import { kept, named, table } from "podlake/table";

/** @import { Page, Row, Rows, Tab } from "podlake/types" */

/** @type {Tab} */
export const podTab = { id: "pod", label: "Pod viewer", needs: "pod_viewer", why: () => NO_STEPS, draw: drawTab };

/**
 * Names each step by its number. A number can recur, in a new epoch for instance.
 * @param {Row[][]} steps
 */
function stepLabels(steps) {
  const seen = new Map();
  return steps.map(([{ step }]) => {
    seen.set(step, (seen.get(step) ?? 0) + 1);
    return seen.get(step) > 1 ? `${step} (${seen.get(step)})` : String(step);
  });
}

/** @param {Page} page */
function drawTab(page) {
  const { data, host, hosts } = page;
  const rows = data.pod_viewer;
  const steps = [...Map.groupBy(rows, (row) => row.aligned_index).values()];
  const labels = stepLabels(steps);
  const oneStep = drawn(["step"], () => {
    const cores = steps[chosen("step", labels)].filter((row) => host == null || row.host === host);
    return cores.length
      ? coresView(Object.assign(cores, { view: rows.view }))
      : empty(`${host} did not record this step.`);
  });
  const aligned = distinct(rows, "aligned_by")
    .map((how) => how.replaceAll("_", " "))
    .join(" and ");
  return [
    stragglersCard(page),
    waitsCard(page),
    heatMapCard(steps, {
      labels,
      hasStraggler: data.stragglers.length > 0,
      about: [
        hosts.length > 1 && `Hosts are aligned by ${aligned}. `,
        steps.length < data.step_parts.total &&
          `These are the first ${digits(steps.length)} of ${digits(data.step_parts.total)} steps. `,
      ],
      pick: (index) => {
        go({ step: labels[index] });
        oneStep.scrollIntoView({ block: "center", behavior: "smooth" });
      },
    }),
    card("One step, core by core", { about: host != null && `On ${host}.`, controls: slider("Step", labels) }, oneStep),
  ];
}

/** @param {Rows} cores */
function coresView(cores) {
  cores.sort((a, b) => byName(a.host, b.host) || byName(a.device, b.device));
  const hosts = distinct(cores, "host").length;
  const ticks = cores.map((core, index) =>
    hosts === 1 ? core.device : cores[index - 1]?.host === core.host ? "" : core.host,
  );
  return [
    partsChart("The step on each core", cores, (core) => `${core.host} ${core.device}`, {
      ticks: hosts === 1 || cores.length > 8 || hosts === cores.length ? ticks : undefined,
    }),
    table(
      cores,
      [
        "host",
        kept("device"),
        kept("period_ms", "Wall time"),
        ...partsIn(cores).map((part) => named(part.key, part.label)),
      ],
      { page: 8 },
    ),
  ];
}
