// The waterfall from the step down to the hardware's limit, which leads to a class's shapes and on to their layers.

import { asked, drawn, link } from "podlake/address";
import { color, legend } from "podlake/charts";
import { card, empty, h, note } from "podlake/elements";
import { ms, percent, sentence } from "podlake/format";
import { phaseColor, phaseName } from "podlake/phases";
import { sum, where } from "podlake/rows";
import { kept, named, share, table } from "podlake/table";

/** @import { Page, Row, Rows, Tab } from "podlake/types" */

/** @type {Tab} */
export const headroomTab = {
  id: "headroom",
  label: "Headroom",
  needs: "op_classes",
  why: () => "No op was recorded, so none can be held against its roof.",
  ignoresHost: true,
  draw: drawTab,
};

const [CLASS, SHAPE] = ["class", "shape"];
const SMALLEST = 0.001; // Of the step.
/** @type {Record<string, [label: string, hue: string]>} */
const KINDS = {
  recompute: ["Recomputation", "red"],
  gap: ["Short of its roof", "orange"],
  uncosted: ["Without a known cost", "grey"],
  roof: ["At the roof", "blue"],
};
/** @type {Record<string, string>} */
const TITLES = {
  recompute: "Recomputation",
  memory_roof: "Memory-bound work at its roof",
  matrix_roof: "Matrix work at its roof",
  model_flops: "The model's FLOPs at the peak",
};

/** @param {Row} row */
const titleOf = ({ part, kind, class: work }) =>
  kind === "wait" ? phaseName(part) : (TITLES[part] ?? `${sentence(work ?? "work")} ${KINDS[kind][0].toLowerCase()}`);

/** @param {Row} row */
const nameOf = ({ op, shapes }) => (shapes ? `${op}(${shapes})` : op);

/** @param {Page} page */
function drawTab({ data: { headroom: parts, op_classes: classes, op_shapes: shapes, op_layers: layers } }) {
  const perStep = [kept("ms_per_step", "Per step"), share("fraction", "Share")];
  const toRoof = [named("efficiency", "Of its roof"), named("gap_ms_per_step", "Short by")];
  return [
    parts.length > 0 && card("From the step to the limit", { about: lead(parts) }, waterfall(parts)),
    card(
      "Classes",
      { about: "Op time per step and device. Click a class to list its shapes." },
      table(classes, [
        { key: "class", link: (row) => ({ [CLASS]: row.class, [SHAPE]: null }) },
        ...perStep,
        ...toRoof,
        named("rated_fraction", "With a roof"),
        named("calls_per_step", "Calls"),
      ]),
    ),
    drawn([CLASS], () => {
      const chosen = classes.find((row) => row.class === asked(CLASS))?.class;
      const all = chosen && [" ", link({ [CLASS]: null, [SHAPE]: null }, "Show all classes")];
      return card(
        chosen ? `Shapes of ${chosen.replaceAll("_", " ")}` : "Shapes",
        { about: ["Click an op to list its layers.", all] },
        table(chosen ? where(shapes, (row) => row.class === chosen) : shapes, [
          { key: "op", length: 30, link: (row) => ({ [SHAPE]: nameOf(row) }) },
          { key: "shapes", length: 40, isKey: true },
          ...perStep,
          ...toRoof,
          named("calls_per_step", "Calls"),
          named("tflops", "TFLOP/s"),
          "gb_per_s",
          "bound_by",
          "remedy",
          { key: "cause_evidence", label: "Cause", length: 40 },
          { key: "kernel", length: 40 },
          "class",
        ]),
      );
    }),
    drawn([CLASS, SHAPE], () => layersOf(shapes, layers)),
  ];
}

/**
 * Gives the sentences above the waterfall.
 * @param {Rows} parts
 */
function lead(parts) {
  const [model, roofs] = [parts.find((row) => row.part === "model_flops"), parts.filter((row) => row.kind === "roof")];
  if (model)
    return `The model's FLOPs need ${percent(model.fraction)} of the step, and here are the other ${percent(1 - model.fraction)}.`;
  if (!roofs.length) return "No op's roof is known: that takes a device's peaks and the ops' shapes.";
  const [time, fraction] = [ms(sum(roofs, "ms_per_step")), percent(sum(roofs, "fraction"))];
  return `At the hardware's limit, the work whose cost is known would take ${time}, ${fraction} of the step.`;
}

/**
 * Draws each part where it lies in the step, so that what is left shrinks towards the limit.
 * @param {Rows} parts
 */
function waterfall(parts) {
  const step = sum(parts, "ms_per_step");
  const shown = parts.filter((row) => row.fraction >= SMALLEST);
  const bars = shown.map((row) => {
    const background = row.kind === "wait" ? phaseColor(row.part) : color(KINDS[row.kind][1]);
    const style = { marginLeft: `${(100 * row.remaining_ms) / step}%`, width: `${100 * row.fraction}%`, background };
    return h(
      "li",
      row.class ? link({ [CLASS]: row.class, [SHAPE]: null }, titleOf(row)) : h("span", titleOf(row)),
      h("span.bar", { style }),
      h("span.note", `${ms(row.ms_per_step)} · ${percent(row.fraction)}`),
    );
  });
  const whole = h("span.bar", { style: { width: "100%", background: color("muted") } });
  const key = Object.entries(KINDS).filter(([kind]) => shown.some((row) => row.kind === kind));
  return [
    h("ol.bars", { aria: { label: "Headroom" } }, h("li", h("b", "The step"), whole, h("span.note", ms(step))), bars),
    legend(key.map(([, [label, hue]]) => ({ label, color: color(hue) }))),
    shown.length < parts.length && note(`Parts under ${percent(SMALLEST)} of the step are not drawn.`),
  ];
}

/**
 * Lists the layers of the op that the address has, or else of its class's costliest.
 * @param {Rows} shapes
 * @param {Rows} layers
 */
function layersOf(shapes, layers) {
  const chosen = shapes.find((row) => nameOf(row) === asked(SHAPE));
  const name = nameOf(chosen ?? shapes.find((row) => row.class === asked(CLASS)) ?? shapes[0]);
  const own = where(layers, (row) => nameOf(row) === name);
  return card(
    "Layers",
    { about: `Where ${name} takes the most time.` },
    own.length
      ? table(own, [
          { key: "scope", label: "Layer", length: 64 },
          "pass",
          kept("ms_per_step", "Per step"),
          named("gap_ms_per_step", "Short by"),
          named("calls_per_step", "Calls"),
          { key: "user_line", label: "Line", length: 32 },
          "total_us",
        ])
      : empty("The page has the layers of the costliest ops only; op_layers in podlake sql has all."),
  );
}
