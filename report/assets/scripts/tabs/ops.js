// Framework ops.

import { bars, color, OPS_CHARTED } from "podlake/charts";
import { toggle } from "podlake/controls";
import { card, columns, empty, h } from "podlake/elements";
import { digits, percent } from "podlake/format";
import { sum, where } from "podlake/rows";
import { kept, share, table } from "podlake/table";

/** @import { Page, Row, Tab } from "podlake/types" */

/** @type {Tab} */
export const opsTab = { id: "ops", label: "Ops", needs: "op_stats", why: () => "No op was recorded.", draw: drawTab };

/** @param {Page} page */
async function drawTab(page) {
  const data = await page.scope();
  const [control, body] = toggle("Include idle time", (withIdle) =>
    ["device", "host"].map((placement) => {
      /** @param {Row} row */
      const wanted = (row) => row.placement === placement && (withIdle || row.op_type !== "IDLE");
      const [ops, types] = [where(data.op_stats, wanted), data.op_types.filter(wanted)];
      const title = `On the ${placement}`;
      if (!ops.length) return card(title, {}, empty(`No op ran on ${placement === "host" ? "the host" : "a device"}.`));
      const fraction = withIdle ? "self_fraction" : "busy_fraction";
      /**
       * @param {Row[]} rows
       * @param {string} key
       */
      const top = (rows, key) =>
        rows
          .slice(0, OPS_CHARTED)
          .map((row) => ({
            label: row[key] || "unknown",
            value: row.self_us,
            text: percent(row[fraction]),
            color: color(row.op_type === "IDLE" ? "grey" : placement === "host" ? "teal" : "blue"),
          }));
      ops.total = sum(types, "ops");
      /** @param {number} count */
      const firstOf = (count) => count > OPS_CHARTED && `: the first ${OPS_CHARTED} of ${digits(count)}`;
      return card(
        title,
        { about: [page.scopeNote, "Shares of self time", withIdle ? "." : ", without idle time."] },
        columns(
          h("", h("h3", "By type", firstOf(types.length)), bars(`${title}, by type`, top(types, "op_type"))),
          h("", h("h3", "By op", firstOf(ops.total)), bars(`${title}, by op`, top(ops, "op_name"))),
        ),
        table(
          ops,
          [
            "op_name",
            "op_type",
            "occurrences",
            kept("self_us"),
            share(fraction, "Share"),
            "total_us",
            "mean_us",
            "gflops_per_s",
            "is_eager",
          ],
          { page: 10, name: `${placement}_ops` },
        ),
      );
    }),
  );
  return [h(".controls", control), body];
}
