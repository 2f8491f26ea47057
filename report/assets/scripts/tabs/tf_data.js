// The tf.data bottleneck analysis.

import { address } from "podlake/address";
import { color, legend } from "podlake/charts";
import { choice } from "podlake/controls";
import { card, empty, h, prose } from "podlake/elements";
import { counted, digits, percent, readable } from "podlake/format";
import { where } from "podlake/rows";
import { kept, share, table } from "podlake/table";

/** @import { Page, Row, Tab, Tables } from "podlake/types" */

/** @type {Tab} */
export const tfDataTab = {
  id: "tf-data",
  label: "tf.data",
  needs: "tf_data_bottlenecks",
  why: () => "No tf.data pipeline ran during the recording.",
  draw: drawTab,
};

/** @param {Page} page */
async function drawTab(page) {
  const all = page.data.tf_data_bottlenecks;
  const { own, host, about } = await page.oneHost(all[0].host, "has the slowest pipeline");
  const pipelines = own.tf_data_bottlenecks;
  if (!pipelines.length) return empty(`No tf.data pipeline ran on ${host}.`);
  const [menu, body] = choice(
    "Pipeline",
    pipelines.map((each) => each.pipeline),
    (index) => pipelineView(own, pipelines[index]),
  );
  return [
    card("Bottleneck", { about, controls: menu }, body),
    card(
      "Pipelines",
      { about: "A call is slow if it takes over 50 µs." },
      table(
        all,
        [
          {
            key: "pipeline",
            link: ({ host, pipeline }) => address("tf-data", page.hosts.length > 1 ? host : null, { pipeline }),
          },
          "host",
          kept("iterator", "Bottleneck"),
          "calls",
          "slow_calls",
          kept("slow_us", "In slow calls"),
          "mean_us",
          "max_us",
        ],
        { page: 8 },
      ),
    ),
  ];
}

/**
 * @param {Tables} own
 * @param {Row} bottleneck
 */
function pipelineView(own, bottleneck) {
  const { pipeline } = bottleneck;
  const nodes = where(own.tf_data_graph, (node) => node.pipeline === pipeline).sort(
    (a, b) => b.blocking_us - a.blocking_us,
  );
  const executions = [
    ...Map.groupBy(
      own.tf_data_executions.filter((row) => row.pipeline === pipeline),
      (row) => row.rank,
    ).values(),
  ];
  const names = [
    "All calls",
    ...executions.map(([row]) => `Slowest #${row.rank}: ${readable("latency_us", row.latency_us)}`),
  ];
  const [menu, graph] = choice("Calls", names, (index) => iteratorGraph(nodes, executions[index - 1]), {
    values: names.map((_, rank) => String(rank)),
  });
  const key = legend([
    { label: "Bottleneck", color: color("red") },
    { label: "Critical path", color: color("orange") },
  ]);
  return [
    h("", verdict(bottleneck)),
    h(".controls", menu),
    graph,
    key,
    table(nodes, [
      "iterator",
      "is_async",
      "calls",
      "total_us",
      "self_us",
      "blocking_us",
      share("blocking_fraction"),
      "long_name",
    ]),
  ];
}

/**
 * Says whether calls were slow, what they waited for, and whether that holds up the steps.
 * @param {Row} bottleneck
 */
function verdict({ iterator, slowest_iterator: slowest, advice, blocking_fraction, slow_calls, calls }) {
  if (!slow_calls) return h("p.verdict", `None of the ${counted(calls, "call")} was slow.`);
  const slow = `slow calls (${digits(slow_calls)} of ${digits(calls)})`;
  if (slowest == null) return h("p.verdict", `The recording does not show what holds up the ${slow}.`);
  return [
    h("p.verdict", h("b", slowest), ` holds up the ${slow} for ${percent(blocking_fraction)} of their time.`),
    h("p.advice", iterator == null ? "The steps lose little time to them, so this is no bottleneck." : prose(advice)),
  ];
}

/**
 * Draws the iterators, with data flowing from left to right into the root.
 * @param {Row[]} nodes
 * @param {Row[]} [execution] One call, whose numbers replace the sums.
 */
function iteratorGraph(nodes, execution) {
  const known = new Set(nodes.map((node) => node.long_name));
  const inputs = Map.groupBy(nodes, (node) => (known.has(node.consumer) ? node.consumer : null));
  /** @type {(node: Row) => HTMLElement} */
  const draw = (node) => {
    const row = execution ? execution.find((call) => call.long_name === node.long_name) : node;
    const tone = row?.is_bottleneck ? "bottleneck" : row?.is_critical || row?.is_blocking ? "critical" : "plain";
    const box = h(
      `.node.${tone}`,
      { title: node.long_name },
      h("b", node.iterator),
      row
        ? [h("span", `${readable("self_us", row.self_us)} self`), h("span", counted(row.calls, "call"))]
        : h("span", "not called"),
    );
    const feeders = inputs.get(node.long_name);
    return h(`.branch.${tone}`, feeders && h(".inputs", feeders.map(draw)), box);
  };
  return h(".scroll", { tabIndex: 0 }, h(".graph", (inputs.get(null) ?? []).map(draw)));
}
