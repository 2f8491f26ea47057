// Charts, drawn by Apache ECharts in the colours of the style sheet.

/* global echarts */

import { asked, go, link, watch } from "podlake/address";
import { breakable, h, onResize, swatch } from "podlake/elements";
import { heading, readable, shortener } from "podlake/format";

/** @import { AxisOption, Chart, ChartOption, Point } from "podlake/echarts" */
/** @import { Row, State } from "podlake/types" */

/**
 * Reads a colour from the style sheet. Call it while drawing, since the colour scheme can change.
 * @param {string} name
 */
export const color = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** How many ops or kernels a chart of the costliest shows. */
export const OPS_CHARTED = 10;

/** @typedef {[label: string, value: string, color?: string]} TipLine */

const ZOOM_HEIGHT = 30;

/**
 * Makes a chart. It starts once its box is on the page and has a width, and ends when the box leaves.
 * With the focus on it, the arrow keys show each point's tooltip, and Enter clicks the point.
 * @param {string} label
 * @param {number} height
 * @param {ChartOption} option
 * @param {(point: Point) => void} [onclick]
 */
export function chart(label, height, { zoom, ...option }, onclick) {
  const room = zoom ? ZOOM_HEIGHT : 0;
  const box = h(".chart", { role: "img", tabIndex: 0, aria: { label }, style: { height: `${height + room}px` } });
  box.setAttribute("name", label); // So that it keeps the focus when it is drawn again.
  /** @type {Chart | undefined} */
  let drawn;
  const start = () => {
    drawn = echarts.init(box);
    drawn.setOption({
      animation: false,
      textStyle: { fontFamily: getComputedStyle(box).fontFamily },
      ...option,
      grid: { left: 4, right: 16, top: 12, bottom: 4 + room, outerBoundsMode: "same", ...option.grid },
      tooltip: { confine: true, backgroundColor: color("card"), borderColor: color("line"), ...option.tooltip },
      dataZoom: zoom ? [zoomSlider()] : [],
    });
    if (onclick) drawn.on("click", onclick);
    if (zoom) keepZoom(box, drawn, zoom);
    walkByKeys(box, drawn, option, onclick);
  };
  onResize(
    box,
    () => (drawn ? drawn.resize() : start()),
    () => drawn?.dispose(),
  );
  return box;
}

// A slider, since a chart that zooms with the wheel stops the page from scrolling.
const zoomSlider = () => ({
  type: "slider",
  filterMode: "none",
  height: 14,
  bottom: 6,
  showDetail: false,
  showDataShadow: false,
  brushSelect: false,
  borderColor: color("line"),
  fillerColor: color("faint"),
  handleStyle: { color: color("card"), borderColor: color("muted") },
});

/**
 * Keeps a chart's zoom in the address, as two percentages.
 * @param {HTMLElement} box
 * @param {Chart} drawn
 * @param {string} key
 */
function keepZoom(box, drawn, key) {
  drawn.on("datazoom", ({ start, end }) =>
    go({ [key]: `${+start.toFixed(3)}-${+end.toFixed(3)}` }, { isGesture: true }),
  );
  watch(box, [key], () => {
    const [start, end] = (asked(key) ?? "").split("-").map(Number);
    drawn.dispatchAction({ type: "dataZoom", start: start || 0, end: end || 100 }, { silent: true });
  });
}

/**
 * @param {HTMLElement} box
 * @param {Chart} drawn
 * @param {ChartOption} option
 * @param {(point: Point) => void} [onclick]
 */
function walkByKeys(box, drawn, { series, tooltip }, onclick) {
  let at = -1;
  box.onblur = () => box.isConnected && drawn.dispatchAction({ type: "hideTip" });
  box.onkeydown = (event) => {
    const points = (tooltip.trigger === "axis" ? series.slice(0, 1) : series).flatMap(
      ({ data = [], silent }, seriesIndex) => (silent ? [] : data.map((_, dataIndex) => ({ seriesIndex, dataIndex }))),
    );
    const next = { ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: points.length - 1 }[event.key];
    if (event.key === "Enter" && points[at]) onclick?.(points[at]);
    if (next == null || event.altKey || !points[next]) return;
    event.preventDefault();
    at = next;
    drawn.dispatchAction({ type: "showTip", ...points[at] });
  };
}

/**
 * Gives an axis in the report's style.
 * @param {"category" | "value" | "log" | "time"} type
 * @param {AxisOption} [option]
 */
export function axis(type, { formatter, labels, ...rest } = {}) {
  return {
    type,
    axisLabel: { color: color("muted"), hideOverlap: true, margin: 10, formatter, ...labels },
    axisLine: { show: type === "category", lineStyle: { color: color("line") } },
    axisTick: { show: false },
    splitLine: { show: type !== "category", lineStyle: { color: color("faint") } },
    nameLocation: "middle",
    nameGap: 28,
    nameTextStyle: { color: color("muted") },
    ...rest,
  };
}

/**
 * Makes a tooltip. ECharts takes a string for HTML, so a tooltip is always an element.
 * @param {string} title
 * @param {TipLine[]} lines
 */
export function tip(title, lines) {
  return h(
    ".tip",
    h("strong", title),
    lines.map(([label, value, hue]) => h("", h("span", hue && swatch(hue), label), h("b", value))),
  );
}

/**
 * Makes a tooltip of the known values of some columns of a row.
 * @param {string} title
 * @param {Row} row
 * @param {string[]} names
 */
export const rowTip = (title, row, names) =>
  tip(
    title,
    names.filter((name) => row[name] != null).map((name) => [heading(name), readable(name, row[name])]),
  );

/**
 * Makes the key to a chart's colours.
 * @param {{ label: string, color: string, value?: string }[]} items
 */
export const legend = (items) =>
  h(
    ".legend",
    items.map((item) => h("span", swatch(item.color), item.label, item.value && h("b", item.value))),
  );

/**
 * Draws horizontal bars, the first on top. They are elements, so their labels wrap on a narrow screen.
 * @param {string} label
 * @param {{ label: string, value: number, text: string, color?: string, href?: string | State }[]} items
 * @param {number} [length] Where labels are cut.
 */
export function bars(label, items, length = 30) {
  const short = shortener(
    items.map((item) => item.label),
    length,
  );
  const longest = Math.max(...items.map((item) => item.value));
  return h(
    "ol.bars",
    { aria: { label } },
    items.map((item) =>
      h(
        "li",
        item.href
          ? link(item.href, short(item.label), item.label)
          : h("span", { title: item.label }, breakable(short(item.label))),
        h("span.bar", { style: { width: `${(100 * item.value) / longest || 0}%`, background: item.color } }),
        h("span.note", item.text),
      ),
    ),
  );
}

/**
 * Gives a series that is drawn as a line.
 * @param {string} hue
 * @param {unknown[]} data
 * @param {object} [rest]
 */
export const line = (hue, data, rest) => ({
  type: "line",
  color: color(hue),
  data,
  showSymbol: false,
  lineStyle: { width: 1.5 },
  ...rest,
});

/**
 * Gives a dashed upright line, for a series' `markLine`.
 * @param {string} label
 * @param {number} at
 */
export function marker(label, at) {
  const lineStyle = { color: color("muted"), type: "dashed" };
  return {
    symbol: "none",
    silent: true,
    lineStyle,
    label: { formatter: () => label, color: color("muted") },
    data: [{ xAxis: at }],
  };
}
