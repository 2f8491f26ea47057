// The cards on what a device's memory is for, which the Memory tab and the memory viewer share.

import { bars } from "podlake/charts";
import { card } from "podlake/elements";
import { percent, sentence, size } from "podlake/format";
import { where } from "podlake/rows";
import { kept, share, table } from "podlake/table";

/** @import { Row, Tables } from "podlake/types" */

/**
 * Gives the cards of one device's peak by category and of its activations; none if it has no such rows.
 * @param {Tables} own A host's tables.
 * @param {(row: Row) => boolean} isChosen Picks the device's rows of `memory_breakdown`.
 */
export function usesCards(own, isChosen) {
  const parts = own.memory_breakdown.filter(isChosen);
  if (!parts.length) return [];
  const [{ device, program, is_minimum }] = parts;
  const activations = where(own.memory_activations, (row) => row.device === device);
  const inferred = parts.filter((row) => row.inferred_bytes > 0).map((row) => row.category);
  const about = [
    program && `By the plan of ${program}, the largest program that ran. `,
    inferred.length > 0 && `Worked out from the ops that use them: ${inferred.join(", ")}. `,
    is_minimum && !program && "Anything else from before the recording does not show, so the total is a minimum.",
  ];
  const items = parts.map((row) => ({
    label: sentence(row.category),
    value: row.bytes,
    text: `${size(row.bytes)}, ${percent(row.fraction)}`,
  }));
  return [
    card("The peak by category", { about }, bars("The peak by category", items)),
    activations.length > 0 &&
      card(
        "Activations by layer and shape",
        {},
        table(
          activations,
          [{ key: "layer", length: 70 }, "shape", kept("bytes", "Size"), share("fraction", "Share"), "tensors"],
          { page: 8 },
        ),
      ),
  ];
}
