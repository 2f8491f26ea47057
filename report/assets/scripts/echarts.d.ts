// The part of Apache ECharts that the pages use. It is loaded as a classic script, which makes it a global.

/** The datum that the pointer is on. */
export interface Point {
  dataIndex: number;
  seriesIndex: number;
}

export type Tooltip =
  | { trigger: "axis"; axisPointer?: object; formatter: (points: Point[]) => Element }
  | { trigger?: undefined; formatter: (point: Point) => Element };

export interface ChartOption {
  xAxis?: object;
  yAxis?: object;
  series: { data?: unknown[]; silent?: boolean; [other: string]: unknown }[];
  tooltip: Tooltip;
  grid?: object;
  useUTC?: boolean;
  /** Adds a slider that zooms the x axis, with this key in the address. */
  zoom?: string;
  visualMap?: object;
}

/** An axis's options. `formatter` and `labels` go into its `axisLabel`. */
export interface AxisOption {
  formatter?: (value: any, index: number) => string;
  labels?: object;
  [other: string]: unknown;
}

export interface Chart {
  setOption(option: object): void;
  on(event: "click", listener: (point: Point) => void): void;
  on(event: "datazoom", listener: (range: { start: number; end: number }) => void): void;
  dispatchAction(action: object, options?: { silent: boolean }): void;
  resize(): void;
  dispose(): void;
}

declare global {
  const echarts: { init(box: HTMLElement): Chart };
}
