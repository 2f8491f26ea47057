// Links between an XLA op's card in the op profile and its point on the roofline.

import { address } from "podlake/address";

/** @import { Row } from "podlake/types" */

/**
 * Names a row of `op_profile` or `roofline` in the address. An op or a program has one name in both, on every host.
 * @param {Row} row
 */
export const opKey = ({ core, program, program_id, level, name }) =>
  [core, program, program_id, level, level === "program" ? "" : name].join("/");

/**
 * Gives the link to the card of an op or a program.
 * @param {Row} row
 * @param {string | null} host
 */
export const cardLink = (row, host) => address("op-profile", host, { op: opKey(row) });

/**
 * Gives the link to the point of an op or a program.
 * @param {Row} row
 * @param {string | null} host
 */
export const pointLink = (row, host) => address("roofline", host, { core: row.core, op: opKey(row) });
