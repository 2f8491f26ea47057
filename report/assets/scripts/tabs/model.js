// The model's layers as an icicle chart and a table, by pass, and its lines of code.

import { addressWith, asked, drawn, link } from "podlake/address";
import { color, legend } from "podlake/charts";
import { checkbox, chosen, select } from "podlake/controls";
import { card, columns, empty, h, note } from "podlake/elements";
import { digits, MISSING, ms, percent, readable, sentence } from "podlake/format";
import { sum } from "podlake/rows";
import { FLOPS_USED, kept, named, share, table } from "podlake/table";

/** @import { Child, Page, Row, Rows, Tab } from "podlake/types" */

/** @type {Tab} */
export const modelTab = {
  id: "model",
  label: "Model",
  needs: "model_profile",
  why: () => "No op was recorded, so no time can be given to a layer.",
  ignoresHost: true,
  draw: drawTab,
};

/** @type {Record<string, string>} */
const PASS_HUES = { forward: "blue", backward: "orange", recompute: "red", optimizer: "teal", other: "grey" };
const PASSES = Object.keys(PASS_HUES);
const [PASS, SCOPE, UNFOLDED] = ["pass", "scope", "unfolded"];
const NARROWEST = 0.003; // Of the chart's width.

/** @param {Row[]} rows */
const collectives = (rows) =>
  sum(rows, "collective_ms_per_step") ? [named("collective_ms_per_step", "Collectives")] : [];

const UNEVEN = 1.5; // The largest of some repeated layers, against their mean.

/** @param {Row} row */
const isUneven = (row) => row.largest_layer_fraction * row.layers >= UNEVEN;

/**
 * Names the largest of the layers that a row sums, by the parts of its scope that tell it from the others.
 * @param {Row} row
 */
function largest({ scope, largest_layer: layer, largest_layer_fraction: share }) {
  const folded = scope.split("/");
  const own = layer.split("/").filter((/** @type {string} */ name, /** @type {number} */ at) => name !== folded[at]);
  return `${own.join("/")} takes ${percent(share)}`;
}

/**
 * Points out the outermost repeated layers that matter and are not alike, since their sum hides that.
 * @param {Row[]} rows
 */
function unevenNote(rows) {
  const uneven = rows.filter((row) => isUneven(row) && row.fraction >= 0.05);
  const outermost = uneven.filter((row) => !uneven.some(({ scope }) => row.scope.startsWith(`${scope}/`)));
  return outermost
    .slice(0, 3)
    .map((row) =>
      h(
        "p",
        `Of the ${digits(row.layers)} layers ${row.name}, `,
        link({ [UNFOLDED]: "yes", [SCOPE]: row.largest_layer }, largest(row)),
        " of the time in all passes.",
      ),
    );
}

/** @param {Page} page */
function drawTab({ data, hosts }) {
  const { model_profile: all, model_folded: folded, model_passes: passes, model_lines: lines } = data;
  const hasSteps = all[0].total_ms_per_step != null;
  const timed = hasSteps ? PASSES.filter((pass) => passes.some((row) => row.pass === pass && row.ms_per_step > 0)) : [];
  const values = [null, ...(timed.length > 1 ? timed : [])];
  const repeats = folded.some((row) => row.layers > 1);
  const controls = [
    timed.length > 1 && select("Pass", ["All", ...timed.map(sentence)], { values }),
    repeats && checkbox("Repeated layers apart", UNFOLDED),
  ];
  const unit = all[0].placement === "device" ? "device" : "host, summed over its threads";
  const about = [
    hasSteps ? `Op time per step and ${unit}. ` : "Op time in the whole recording, which has no steps. ",
    hosts.length > 1 && `It is of all ${hosts.length} hosts. `,
    "Click a layer to open it.",
  ];
  const body = drawn([PASS, SCOPE, UNFOLDED], () => {
    const pass = values[chosen(PASS, values)];
    const key = hasSteps ? `${pass ?? "total"}_ms_per_step` : "total_us";
    return layers(repeats && asked(UNFOLDED) == null ? folded : all, key, pass ? [pass] : timed);
  });
  const perStep = [kept("ms_per_step", "Per step"), share("fraction", "Share")];
  const lineColumns = [{ key: "user_line", label: "Line" }, ...perStep, "scope"];
  return [
    card("Layers", { about, controls }, body),
    columns(
      card("Passes", {}, table(passes, ["pass", ...perStep, ...collectives(passes), FLOPS_USED])),
      lines.length > 0 && card("Lines of code", {}, table(lines, lineColumns, { page: 8 })),
    ),
  ];
}

/**
 * Draws the layers within the scope that the address has.
 * @param {Rows} rows
 * @param {string} key The column that measures them.
 * @param {string[]} passes
 */
function layers(rows, key, passes) {
  const timed = rows.filter((row) => row[key] > 0).sort((a, b) => b[key] - a[key] || a.position - b.position);
  if (!timed.length) return empty("No op ran within the steps.");
  const children = Map.groupBy(timed, (row) => row.parent);
  const sums = [key, ...passes.map((pass) => `${pass}_ms_per_step`)].map((each) => [
    each,
    sum(children.get(null) ?? [], each),
  ]);
  /** @type {Row} */
  const top = { scope: null, name: "Whole model", ...Object.fromEntries(sums) };
  const whole = top[key];
  const root = timed.find((row) => row.scope === asked(SCOPE)) ?? top;
  /** @type {(row: Row) => Row[]} */
  const listed = (row) => [row, ...(children.get(row.scope) ?? []).flatMap(listed)];
  const inside = listed(root).filter((row) => row !== top);
  const trail = timed.filter((row) => root.scope?.startsWith(`${row.scope}/`)).sort((a, b) => a.depth - b.depth);
  const narrow = inside.filter((row) => row[key] < NARROWEST * root[key]).length;

  /** @param {Row} row */
  const cell = (row) => {
    const amount = `${readable(key, row[key])}, ${percent(row[key] / whole)}`;
    const shown = passes.filter((pass) => row[`${pass}_ms_per_step`] > 0);
    const parts = shown.map((pass) => ({ pass, time: row[`${pass}_ms_per_step`] }));
    const byPass = parts.map(({ pass, time }) => `${sentence(pass)}: ${ms(time)}, ${percent(time / row[key])} of it`);
    const hint = isUneven(row) && key.startsWith("total") && ` (${largest(row)})`;
    const title = [row.scope ?? row.name, amount + (hint || ""), ...(passes.length > 1 ? byPass : [])];
    return h(
      "a",
      { href: addressWith({ [SCOPE]: row.scope }), title: title.join("\n"), name: `${SCOPE}.${row.scope}` },
      h("span", h("b", row.name), row.layers > 1 && ` ×${row.layers},`, " ", amount, hint),
      h(
        "span.passes",
        parts.map(({ pass, time }) =>
          h("span", { style: { flex: `${time / row[key]} 0 0`, background: color(PASS_HUES[pass]) } }),
        ),
      ),
    );
  };
  /** @type {(row: Row, parent: Row) => Child} */
  const branch = (row, parent) => {
    const below = (children.get(row.scope) ?? []).filter((child) => child[key] >= NARROWEST * root[key]);
    const style = { width: `${(100 * row[key]) / parent[key]}%` };
    return h(
      "",
      { style },
      cell(row),
      h(
        ".below",
        below.map((child) => branch(child, row)),
      ),
    );
  };

  const shares = inside.map((row) => ({ ...row, shown_fraction: row[key] / whole }));
  return [
    unevenNote(inside),
    h(".icicle", root !== top && [top, ...trail].map((row) => h(".around", cell(row))), branch(root, root)),
    passes.length > 0 && legend(passes.map((pass) => ({ label: sentence(pass), color: color(PASS_HUES[pass]) }))),
    note(
      narrow > 0 && `Layers under ${percent(NARROWEST)} of the chart, here ${digits(narrow)}, are only in the table. `,
      (rows.total ?? 0) > rows.length &&
        `The page has the ${digits(rows.length)} costliest of ${digits(rows.total ?? 0)} layers; podlake sql has all.`,
    ),
    layerTable(Object.assign(shares, { view: rows.view }), key, passes),
  ];
}

/** @param {Row} row */
const largestCell = (row) => (row.largest_layer_fraction == null ? MISSING : largest(row));

/**
 * @param {Rows} rows
 * @param {string} key
 * @param {string[]} passes
 */
function layerTable(rows, key, passes) {
  const byPass = passes.length > 1 ? passes.map((pass) => named(`${pass}_ms_per_step`, sentence(pass))) : [];
  const isWhole = key.startsWith("total");
  return table(
    rows,
    [
      { key: "scope", label: "Layer", length: 52, link: (row) => ({ [SCOPE]: row.scope }) },
      kept(key, isWhole ? "Time" : sentence(passes[0])),
      { ...share("shown_fraction", "Share"), about: "Its share of the whole model's time in the chosen passes." },
      ...(passes.length > 1 && passes.includes("backward") ? [named("backward_fraction", "Backward share")] : []),
      ...byPass,
      ...(isWhole ? [{ key: "largest_layer_fraction", label: "Largest repeat", draw: largestCell }] : []),
      ...(isWhole ? [named("self_ms_per_step", "Self"), ...collectives(rows), FLOPS_USED] : []),
      named("layers", "Repeats"),
      { key: "user_line", label: "Line", length: 32 },
    ],
    { name: "layers", identity: ["scope"] },
  );
}
