// Loads the data that a page does not hold itself. A page on disk may not fetch, but it may load a script.

import { h } from "podlake/elements";
import { IS_SERVED } from "podlake/generated";

const REMEDY = IS_SERVED ? "reload the page, or else run `podlake verify`" : "copy the report's whole folder";

/**
 * Runs a script of the report, and gives its element, on which it has left its data.
 * @param {string} file
 * @returns {Promise<Record<string, any>>}
 */
export function loadScript(file) {
  return new Promise((resolve, reject) => {
    const onerror = () => reject(new Error(`${file} could not be loaded; ${REMEDY}.`));
    const script = h("script", { src: file, onload: () => resolve(script), onerror });
    document.head.append(script);
  });
}
