// What the lake adds to the scripts. `report/pages.py` gives the values.

/** The description of each column, by view and then by column. */
export const MEANINGS: Record<string, Record<string, string> | undefined>;

/** Each kind of finding, with its title and colour. */
export const KINDS: [string, { title: string; color: string }][];

/** Where the lake is, for the commands that a page suggests. */
export const LAKE: string;

/** Whether `podlake serve` gives the pages, so that they can ask it for more. */
export const IS_SERVED: boolean;
