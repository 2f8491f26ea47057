// What each group of devices exchanges, what that costs, and how fast it goes.

import { card } from "podlake/elements";
import { digits, MISSING, sentence } from "podlake/format";
import { kept, named, share, table } from "podlake/table";

/** @import { Column, Page, Tab } from "podlake/types" */

/** @type {Tab} */
export const communicationTab = {
  id: "communication",
  label: "Communication",
  needs: "collective_stats",
  why: () => "No collective was recorded.",
  ignoresHost: true,
  draw: drawTab,
};

/**
 * Gives the column of a rate, which is a lower bound where waiting cannot be told from the transfer.
 * @param {string} key
 * @param {string} label
 * @returns {Column}
 */
const rate = (key, label) => ({
  key,
  label,
  draw: (row) => (row[key] == null ? MISSING : `${row.is_minimum ? "≥ " : ""}${digits(row[key])}`),
});

/** @param {Page} page */
function drawTab({ data, allHosts }) {
  return [
    card(
      "Groups",
      { about: "What each is for, and its part of the wall time in collectives that no compute hides." },
      table(data.group_uses, [
        { key: "parallelism", label: "For", draw: (row) => row.parallelism ?? "unknown" },
        named("process_group", "Group"),
        named("group_size", "Ranks"),
        kept("exposed_ms_per_step", "Exposed"),
        {
          key: "limited_by",
          label: "Transfers limited by",
          draw: (row) => (row.limited_by ? sentence(row.limited_by) : MISSING),
        },
        named("calls_per_step", "Calls"),
        named("bytes_per_step", "Bytes"),
        named("waiting_fraction", "Waiting"),
        rate("bus_gb_per_s", "Bus GB/s"),
        { key: "replica_groups", length: 24 },
      ]),
    ),
    card(
      "Collectives",
      {
        about: [
          allHosts,
          "Waiting is the time until the last device arrives; the rest is transfer, which the rates go by. Hidden time overlaps compute.",
        ],
      },
      table(data.collective_stats, [
        { key: "op", length: 32 },
        kept("payload_bytes"),
        "occurrences",
        "mean_us",
        share("waiting_fraction", "Waiting"),
        named("hidden_fraction", "Hidden"),
        "exposed_us",
        rate("bus_gb_per_s", "Bus GB/s"),
        rate("algorithm_gb_per_s", "Algorithm GB/s"),
        named("process_group", "Group"),
        "kind",
        "network",
        { key: "replica_groups", length: 24 },
      ]),
    ),
    data.channels.length > 0 &&
      card(
        "Send and receive channels",
        { about: allHosts },
        table(data.channels, [
          "channel_id",
          "send_op",
          "recv_op",
          "payload_bytes",
          "send_us",
          "recv_us",
          kept("exposed_us"),
          "gb_per_s",
          "source_target_pairs",
        ]),
      ),
  ];
}
