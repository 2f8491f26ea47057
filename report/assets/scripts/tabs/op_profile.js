// The tree of XLA time, with a card for the chosen node.

import { asked, drawn, go, link } from "podlake/address";
import { badge, breakable, card, empty, facts, h, meter, note } from "podlake/elements";
import { byName, digits, flopsKey, flopsUsed, heading, percent, uncosted } from "podlake/format";
import { opKey, pointLink } from "podlake/op_links";
import { most } from "podlake/rows";
import { kept, share, table } from "podlake/table";

/** @import { Child, Page, Row, Tab } from "podlake/types" */

const FIRST_CHILDREN = 6;

/** @type {Tab} */
export const opProfileTab = {
  id: "op-profile",
  label: "Op profile",
  needs: "op_profile",
  why: () => "No XLA or PyTorch op was recorded; only those have an op profile.",
  draw: drawTab,
};

/** @param {Page} page */
async function drawTab(page) {
  const data = await page.scope();
  const nodes = data.op_profile;
  if (!nodes.length) return empty(`No XLA or PyTorch op was recorded on ${page.host}.`);
  const costliest =
    most(
      nodes.filter((node) => node.level === "op"),
      "total_us",
    ) ?? nodes[0];
  const body = drawn(["op", "folded", "all-below"], () => {
    const found = nodes.find((node) => opKey(node) === asked("op"));
    const chosen = found ?? costliest;
    /** @param {Row} row */
    const isChosen = (row) => opKey(row) === opKey(chosen);
    const point = data.roofline.some(isChosen) && pointLink(chosen, page.host);
    return [
      !found && asked("op") != null && note("The chosen op is not among these, so the costliest is shown."),
      // A host's rows lack the op's text, which is the same on all.
      h(
        ".split",
        tree(nodes, chosen),
        h(".detail", opDetail({ ...page.data.op_profile.find(isChosen), ...chosen }, point)),
      ),
    ];
  });
  const cut =
    nodes.total > nodes.length && `These are the ${digits(nodes.length)} costliest of ${digits(nodes.total)} nodes.`;
  return [
    card("Op profile", { about: [page.scopeNote, "Shares are of all time, idle time included. ", cut] }, body),
    card(
      "HLO ops",
      { about: "Shares of self time, idle time included." },
      table(
        data.hlo_op_stats,
        [
          "hlo_op",
          "category",
          "occurrences",
          kept("self_us"),
          share("self_fraction", "Share"),
          "flops_utilization",
          "hbm_utilization",
          "bound_by",
          { key: "program", length: 24 },
          { key: "op_name", length: 32 },
        ],
        { page: 10 },
      ),
    ),
  ];
}

/**
 * Draws the tree, open down to the chosen node. A second click on that folds it.
 * @param {Row[]} nodes
 * @param {Row} chosen
 */
function tree(nodes, chosen) {
  const children = Map.groupBy(
    nodes.toSorted((a, b) => byName(a.node, b.node)),
    (node) => node.parent,
  );
  const rates = ["min_flops_utilization", "hbm_utilization"].filter((key) => nodes.some((node) => node[key] != null));
  /** @param {Row} node */
  const leadsToChosen = (node) => `${chosen.node}.`.startsWith(`${node.node}.`);

  /** @type {(node: Row, depth: number) => Child} */
  const branch = (node, depth) => {
    const [key, below = []] = [opKey(node), children.get(node.node)];
    const isOpen = below.length > 0 && leadsToChosen(node) && !(node === chosen && asked("folded"));
    const limit =
      asked("all-below") === key ? below.length : Math.max(FIRST_CHILDREN, below.findIndex(leadsToChosen) + 1);
    const name = h(
      "span.name",
      { style: { paddingLeft: `${depth * 16}px` }, title: node.name },
      h("i", below.length ? (isOpen ? "▾" : "▸") : ""),
      node.name,
    );
    const onclick = () => go({ op: key, folded: isOpen ? "yes" : null });
    const more = {
      name: `more.${key}`,
      onclick: () => go({ "all-below": key }),
      style: { paddingLeft: `${depth * 16 + 32}px` },
    };
    return [
      h(
        node === chosen ? "button.row.chosen" : "button.row",
        { name: key, onclick, aria: below.length ? { expanded: isOpen } : {} },
        name,
        meter(node.time_fraction),
        rates.map((rate) => h("span.rate", rate === "hbm_utilization" ? percent(node[rate]) : flopsUsed(node))),
      ),
      isOpen && below.slice(0, limit).map((child) => branch(child, depth + 1)),
      isOpen && below.length > limit && h(".row", h("button.link", more, `${below.length - limit} more`)),
    ];
  };
  const head = [
    h("span.name", "Program, category and op"),
    h("span.meter", "Time"),
    rates.map((key) => h("span.rate", heading(key))),
  ];
  return h(
    ".tree",
    h(".row.head", head),
    children.get(null)?.map((root) => branch(root, 0)),
  );
}

/**
 * @param {Row} node
 * @param {string | false} point The link to its place on the roofline.
 */
function opDetail(node, point) {
  /**
   * @param {string} title
   * @param {string | null} text
   */
  const code = (title, text) => text && [h("h3", title), h("pre", { tabIndex: 0 }, breakable(text))];
  return [
    h("", badge(node.level), h("h2", breakable(node.name))),
    facts(node, "op_profile", [
      "total_us",
      ["time_fraction", "Share of time"],
      ["wasted_fraction", "Wasted share"],
      "occurrences",
      flopsKey(node),
      "hbm_utilization",
      "on_chip_read_utilization",
      "on_chip_write_utilization",
      ["padding_fraction", "Padding"],
      "category",
      "program",
    ]),
    node.level !== "op" && uncosted(node) && note(`Its rates are unknown: ${uncosted(node)}.`),
    point && link(point, "See it on the roofline"),
    code("Framework op", node.op_name),
    code("Source", node.source_line),
    code("Shapes", node.matrix_shapes),
    code("Layouts", node.matrix_layouts),
    code("Expression", node.expression),
    code("Fused ops", node.fused_ops?.join("\n")),
  ];
}
