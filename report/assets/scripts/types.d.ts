// The types that the modules share.

/** Some keys of the address. One without a value is left out. */
export type State = Record<string, string | number | null | undefined>;

/** One row of a view, by column. `docs/reference.md` describes the columns. */
export type Row = Record<string, any>;

/** Rows that may know their view, and how many there were before any cut or else the rows that they were picked from. */
export type Rows = Row[] & { view?: string; total?: number; source?: Rows };

/** A page's rows, by view. */
export type Tables = Record<string, Row[] & { view: string; total: number }>;

/** A page's rows as they are written into it. */
export type PackedTables = Record<string, { columns: string[]; rows: unknown[][]; total: number }>;

/** What an element can hold. `null`, `undefined` and `false` are skipped. */
export type Child = Node | string | null | undefined | false | Child[];

/** The element that a selector such as `"p.note"` makes. */
export type ElementOf<Selector> = Selector extends `${infer Tag}.${string}`
  ? ElementOf<Tag>
  : Selector extends keyof HTMLElementTagNameMap
    ? HTMLElementTagNameMap[Selector]
    : HTMLElement;

/** An element's own properties, with its style and its `aria-` attributes. */
export type Properties<Made> = Partial<Omit<Made, "style">> & {
  style?: Partial<CSSStyleDeclaration>;
  aria?: Record<string, string | boolean>;
};

/** A column of a table. */
export interface Column {
  key: string;
  /** The heading, which otherwise comes from `key`. */
  label?: string;
  /** What it means, which otherwise comes from the view. */
  about?: string;
  draw?: (row: Row) => Child;
  /** Where its text leads. */
  link?: (row: Row) => string | State | undefined;
  /** Whether it stays however narrow the screen is. */
  isKey?: boolean;
  /** Whether it shows only in an opened row. */
  isDetail?: boolean;
  /** Whether text wraps. Otherwise it is cut at `length`. */
  wrap?: boolean;
  length?: number;
  /** Whether sorting by it is off. */
  fixed?: boolean;
  /** Whether it is shown even with no known value. */
  always?: boolean;
}

/** What a tab draws from. */
export interface Page {
  /** The whole capture's rows. */
  data: Tables;
  run: string;
  capture: string;
  /** The chosen host, if there is one. */
  host: string | null;
  hosts: string[];
  /** The chosen host's overview, or else the whole capture's. */
  overview: Row;
  /** A sentence that says that figures are sums, if there are several hosts. */
  allHosts: string | false;
  /** A sentence that says whose rows `scope` gives, if there are several hosts. */
  scopeNote: string | false;
  /** Gives the chosen host's rows, or else the whole capture's. */
  scope(): Tables | Promise<Tables>;
  /** Gives the chosen host or else `fallback`, its rows, and a sentence such as "On `fallback`, which `reason`." */
  oneHost(fallback: string, reason?: string): Promise<{ host: string; own: Tables; about: string | false }>;
}

/** A tab of a capture's page. If the view that it `needs` is empty, it is greyed and says `why`. */
export type Tab = {
  /** Its name in the address. */
  id: string;
  label: string;
  /** Whether it has no figures by host, so that the host menu is hidden. */
  ignoresHost?: boolean;
  draw(page: Page): Child | Promise<Child>;
} & ({ needs: string; why(overview: Row): string } | { needs?: undefined; why?: undefined });
