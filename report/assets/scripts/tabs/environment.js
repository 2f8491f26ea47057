// Where a capture ran, and the files that it was read from.

import { address } from "podlake/address";
import { card, columns, facts, severityBadge } from "podlake/elements";
import { flopsKey } from "podlake/format";
import { where } from "podlake/rows";
import { FLOPS_USED, kept, named, table } from "podlake/table";

/** @import { Page, Rows, Tab } from "podlake/types" */

/** @type {Tab} */
export const environmentTab = { id: "environment", label: "Environment", draw: drawTab };

/** @param {Page} page */
async function drawTab(page) {
  const { data, overview } = page;
  const { own, host } = await page.oneHost(page.hosts[0]);
  /** @param {Rows} rows */
  const ofHost = (rows) => where(rows, (row) => page.host == null || row.host === host);
  return [
    columns(
      card(
        "Run environment",
        {},
        facts({ ...overview, sparse_cores: overview.sparse_cores || null }, "overview", [
          "hardware",
          "device_type",
          "hosts",
          "devices",
          ["sparse_cores", "SparseCores"],
          "started_at",
          "step_source",
        ]),
      ),
      card(
        "Use of the hardware",
        { about: page.host != null && `On ${host}.` },
        facts(overview, "overview", [
          "device_idle_fraction",
          ["host_idle_fraction", "Host idle"],
          flopsKey(overview),
          "mxu_utilization",
          "hbm_utilization",
          "duty_cycle",
          ["compute_16bit_fraction", "Compute in 16 bits or fewer"],
          ["device_op_fraction", "Ops placed on a device"],
          ["host_eager_fraction", "Eager op time on the host"],
          ["device_eager_fraction", "Eager op time on devices"],
        ]),
      ),
    ),
    page.hosts.length > 1 &&
      card(
        "Hosts",
        {},
        table(
          data.overview_by_host,
          [
            { key: "host", link: (row) => address("summary", row.host) },
            "devices",
            "steps",
            kept("steady_period_ms"),
            named("input_fraction", "Waiting for input"),
            named("collective_ms", "Collectives"),
            "device_idle_fraction",
            FLOPS_USED,
          ],
          { page: 8 },
        ),
      ),
    own.devices.length > 0 &&
      card(
        `Devices of ${host}`,
        {},
        table(
          own.devices,
          [
            "device",
            "device_type",
            "compute_capability",
            "multiprocessors",
            "memory_bytes",
            "peak_tflops",
            "peak_hbm_gb_per_s",
          ],
          { page: 8 },
        ),
      ),
    own.environment.length > 0 &&
      card(
        `Recorded by ${host}`,
        {},
        table(own.environment, ["name", { key: "value", wrap: true, isKey: true }], { page: 8 }),
      ),
    card(
      "Files",
      {},
      table(
        ofHost(data.profiles),
        ["host", kept("status"), "events", named("span_ms", "Length"), "size_bytes", { key: "uri", length: 72 }],
        { page: 8 },
      ),
    ),
    ofHost(data.problems).length > 0 &&
      card(
        "Problems",
        {},
        table(
          ofHost(data.problems),
          ["host", { key: "severity", draw: severityBadge }, "code", { key: "message", wrap: true, isKey: true }],
          { page: 8 },
        ),
      ),
  ];
}
