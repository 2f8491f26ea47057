// The pod viewer's answer: which hosts hold the others up, who waits for whom, and what is transfer.

import { address } from "podlake/address";
import { bars, color, OPS_CHARTED } from "podlake/charts";
import { card, columns, h, note } from "podlake/elements";
import { byName, counted, digits, ms } from "podlake/format";
import { stackedChart } from "podlake/parts";
import { distinct, sum, where } from "podlake/rows";
import { kept, share, table } from "podlake/table";

/** @import { Page, Row, Tables } from "podlake/types" */

/** @type {Record<string, string>} */
const CAUSES = { compute: "it computes for longer", input: "it waits for input", host: "it is late on the host" };

/** @param {string[]} hosts */
const listed = (hosts) => hosts.slice(0, 4).join(", ") + (hosts.length > 4 ? ` and ${hosts.length - 4} more` : "");

/**
 * Names the stragglers, or says that there is none, or why that cannot be told.
 * @param {Page} page
 */
export function stragglersCard({ data, hosts }) {
  const { stragglers } = data;
  return (
    hosts.length > 1 &&
    h(
      "section.card.answer",
      h("p.verdict", verdict(data)),
      stragglers.length > 0 &&
        table(
          stragglers,
          [
            { key: "host", link: (row) => address("summary", row.host) },
            "device",
            "cause",
            { key: "pattern", draw: (row) => (row.pattern === "one_step" ? "unknown from one step" : row.pattern) },
            ...(stragglers.some((row) => row.steps > 1) ? ["share_of_steps"] : []),
            kept("lost_ms_per_step"),
            share("lost_fraction", "Of wall time"),
            { key: "alone_ms_per_step", label: "If only it is fixed" },
            "method",
          ],
          { page: 8 },
        ),
    )
  );
}

/** @param {Tables} data */
function verdict({ stragglers, host_waits: waits }) {
  const [worst] = stragglers;
  if (worst?.pattern === "rotating") return "The slowest host changes from step to step, and the others wait for it.";
  if (worst) {
    const more = stragglers.total > 1 ? ` The table has ${digits(stragglers.total - 1)} more.` : "";
    const steps =
      worst.steps === 1
        ? "the one step that could be compared"
        : `${digits(worst.blamed_steps.length)} of ${counted(worst.steps, "step")}`;
    return `${worst.host} holds the others up in ${steps}: ${CAUSES[worst.cause]}.${more}`;
  }
  return distinct(
    where(waits, (row) => row.all_waiting_ms != null),
    "host",
  ).length > 1
    ? "No straggler: no host holds the others up by enough to matter."
    : "Cannot tell whether a host straggles: no collective of a steady step was recorded on two hosts.";
}

/**
 * Splits each host's collectives into waiting and transfer, and lists who waits for whom.
 * @param {Page} page
 */
export function waitsCard({ data, host }) {
  const hosts = [...Map.groupBy(data.host_waits, (row) => row.host).values()].map(([row]) => row);
  if (!hosts.some((row) => row.all_waiting_ms != null)) {
    return (
      hosts.length > 0 &&
      card("Waiting and transfer", {}, note("No peer was recorded, so waiting cannot be told from transfer."))
    );
  }
  hosts.sort((a, b) => byName(a.host, b.host));
  const parts = [
    { key: "all_transfer_ms", label: "Transfer", color: color("violet") },
    { key: "all_waiting_ms", label: "Waiting for a peer", color: color("pink") },
  ];
  const pairs = where(data.host_waits, (row) => row.awaited_host != null);
  const own = where(pairs, (row) => host == null || row.host === host || row.awaited_host === host);
  const isCut = data.host_waits.some((row) => row.is_cut);
  return card(
    "Waiting and transfer",
    { about: "Per step and device, after the warm-up. Time that compute hides is included." },
    columns(
      h(
        "",
        h("h3", "In collectives, by host"),
        stackedChart("Waiting and transfer", hosts, parts, (row) => row.host, { height: 200 }),
      ),
      pairs.length > 0 && awaitedBars(data, hosts.length),
    ),
    own.length > 0 && [
      h("h3", host == null ? "Who waits for whom" : `Whom ${host} waits for, and who waits for it`),
      table(
        own,
        ["host", kept("awaited_host", "Waits for"), kept("waiting_ms_per_step"), "transfer_ms_per_step", "calls"],
        { page: 5 },
      ),
      isCut && note("Only each host's longest waits are here; podlake sql has all of host_waits."),
    ],
  );
}

/**
 * @param {Tables} data
 * @param {number} hosts
 */
function awaitedBars({ host_waits: waits, stragglers }, hosts) {
  const slow = distinct(stragglers, "host");
  const pairs = waits.filter((row) => row.awaited_host != null);
  const unnamed =
    sum(
      waits.filter((row) => row.awaited_host == null),
      "waiting_ms_per_step",
    ) / hosts;
  /** @param {[string, Row[]]} awaited */
  const item = ([label, rows]) => {
    const value = sum(rows, "waiting_ms_per_step") / hosts;
    const isSlow = slow.includes(label);
    const text = isSlow ? `${ms(value)} · straggler` : ms(value);
    return {
      label,
      value,
      text,
      color: color(isSlow || !slow.length ? "pink" : "grey"),
      href: hosts > 1 ? { host: label } : undefined,
    };
  };
  const all = [...Map.groupBy(pairs, (row) => row.awaited_host)].map(item).sort((a, b) => b.value - a.value);
  const shown = all.filter(({ value }) => value >= all[0].value / 100).slice(0, OPS_CHARTED);
  const cut = all.length > shown.length && `: the first ${shown.length} of ${counted(all.length, "host")}`;
  const blameless = slow.length ? shown.map(({ label }) => label).filter((host) => !slow.includes(host)) : [];
  const hidden = slow.filter((host) => !all.some(({ label, value }) => label === host && value >= all[0].value / 100));
  return h(
    "",
    h("h3", "Who is waited for, as a mean over hosts", cut),
    bars("Hosts that are waited for", shown),
    note(
      blameless.length > 0 &&
        `Last at some collectives, but not late enough by their own work to be stragglers: ${listed(blameless)}. `,
      hidden.length > 0 &&
        `Stragglers without a bar, since a wait counts only for the last host to arrive: ${listed(hidden)}.`,
    ),
    unnamed > all[0].value / 100 && note(`For another ${ms(unnamed)}, the recordings do not tell who is waited for.`),
  );
}
