// The model's layers as an icicle chart and a table, by pass, and its lines of code.

import { addressWith, asked, drawn } from "podlake/address";
import { color, legend } from "podlake/charts";
import { checkbox, chosen, select } from "podlake/controls";
import { card, columns, empty, h, note } from "podlake/elements";
import { digits, ms, percent, readable, sentence } from "podlake/format";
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
    const title = [row.scope ?? row.name, amount, ...parts.map(({ pass, time }) => `${sentence(pass)}: ${ms(time)}`)];
    return h(
      "a",
      { href: addressWith({ [SCOPE]: row.scope }), title: title.join("\n"), name: `${SCOPE}.${row.scope}` },
      h("span", h("b", row.name), row.layers > 1 && ` ×${row.layers},`, " ", amount),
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
      ...byPass,
      ...(isWhole ? [named("self_ms_per_step", "Self"), ...collectives(rows), FLOPS_USED] : []),
      named("layers", "Repeats"),
      { key: "user_line", label: "Line", length: 32 },
    ],
    { name: "layers" },
  );
}
