// The cards of a comparison on the devices' ops, by class and by shapes.

import { card } from "podlake/elements";
import { ms, signed } from "podlake/format";
import { where } from "podlake/rows";
import { named, table } from "podlake/table";

/** @import { Column, Row, Rows } from "podlake/types" */

/** @type {Column[]} */
const FIGURES = [
  named("base_ms_per_step", "Base"),
  named("new_ms_per_step", "New"),
  { key: "change_ms_per_step", label: "Change", isKey: true, draw: (row) => signed(row.change_ms_per_step, ms) },
  { key: "status" },
];
const ROOFS = [named("base_efficiency", "Base of roof"), named("new_efficiency", "New of roof")];

/**
 * Gives the cards for some rows of `shape_diff`; none without any.
 * @param {Rows} rows
 * @param {Row[]} sides
 */
export function shapeChangesCards(rows, [base, next]) {
  if (!rows.length) return [];
  const hardware =
    base.hardware !== next.hardware && ` The hardware differs: ${base.hardware} against ${next.hardware}.`;
  const classes = where(rows, (row) => row.op == null);
  const shapes = where(rows, (row) => row.op != null);
  const kernels = ["base_kernel", "new_kernel"].map((key) => ({ key, length: 32 }));
  return [
    card(
      "Classes on the device",
      { about: ["Op time per step and device, each against its own device's roof.", hardware] },
      table(classes, ["class", ...FIGURES, ...ROOFS], { name: "classes" }),
    ),
    card(
      "Shapes on the device",
      {},
      table(
        shapes,
        [{ key: "op", length: 28 }, { key: "shapes", length: 36 }, ...FIGURES, ...kernels, ...ROOFS, "scope"],
        { name: "shapes", page: 10 },
      ),
    ),
  ];
}
