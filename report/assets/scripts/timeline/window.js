// The tools for the window of a served timeline: its times, its link, and the ways to Perfetto.

/* global clearInterval, navigator, removeEventListener, setInterval, window */

import { addressWith, go, watch } from "podlake/address";
import { fill, h, note } from "podlake/elements";
import { ask, urlOf } from "podlake/timeline/asking";
import { spanOf, spanText } from "podlake/timeline/spans";
import { traceCommand } from "podlake/timeline/words";

/** @import { Source } from "podlake/timeline/viewer" */
/** @import { Page } from "podlake/types" */

const PERFETTO = "https://ui.perfetto.dev";
const [PING_MS, PINGS] = [100, 300];

/**
 * Makes the row of tools, and the note with the command that writes the window.
 * @param {Page} page
 * @param {Source} source
 * @param {() => string[]} hosts Gives those that are drawn.
 */
export function windowTools(page, source, hosts) {
  const [SPAN] = source.keys;
  const [status, command] = [h("span.note", { role: "status" }), note()];
  const inputs = ["From", "To"].map((label) => h("input", { type: "number", step: "any", aria: { label } }));
  const showSpan = () => spanOf(source).forEach((time, at) => (inputs[at].value = String(time / 1e6)));
  for (const input of inputs)
    input.onchange = () => {
      const [[from, until], shown] = [inputs.map((each) => each.valueAsNumber * 1e6), spanOf(source)];
      // A time beyond the other end moves the whole window.
      const length = until > from ? until - from : shown[1] - shown[0];
      if (!Number.isNaN(from + until))
        go({ [SPAN]: spanText(source, input === inputs[0] ? from : until - length, length) });
      showSpan();
    };

  async function trace() {
    const [from, to] = spanOf(source);
    const named = hosts().map((host) => `&host=${encodeURIComponent(host)}`);
    return (await ask(urlOf(page, "trace.pftrace", { from, to, host: null, event: null }) + named.join(""))).blob();
  }
  /** @type {(text: string, act: () => Promise<string>) => HTMLElement} */
  const button = (text, act) => {
    const onclick = async () => {
      fill(status, "One moment…");
      fill(status, await act().catch((error) => error.message));
    };
    return h("button.tool", { onclick }, text);
  };
  const tools = h(
    ".tools.window",
    inputs.map((input) => h("label", input.ariaLabel, input, "ms")),
    h("span.spacer"),
    status,
    button("Copy link", copyLink),
    button("Open in Perfetto", () => openInPerfetto(trace, `${page.run} · ${page.capture}`)),
    button("Download trace", async () => download(await trace())),
  );
  watch(tools, [SPAN], () => {
    const [from, to] = spanOf(source);
    showSpan();
    fill(status);
    fill(command, traceCommand(page, `--from=${from / 1e6}`, `--to=${to / 1e6}`), " writes this window.");
  });
  return [tools, command];
}

async function copyLink() {
  await navigator.clipboard.writeText(new URL(addressWith(), location.href).href);
  return "Copied.";
}

/** @param {Blob} trace */
function download(trace) {
  const href = URL.createObjectURL(trace);
  h("a", { href, download: "trace.pftrace" }).click();
  setTimeout(() => URL.revokeObjectURL(href));
  return "";
}

/**
 * Hands a trace to Perfetto's page, within the browser. That page answers a PING once it is ready.
 * @param {() => Promise<Blob>} trace
 * @param {string} title
 */
async function openInPerfetto(trace, title) {
  const opened = window.open(PERFETTO); // A browser allows this only right after the click.
  if (!opened) throw new Error("The browser blocked the new window.");
  try {
    const buffer = await (await trace()).arrayBuffer();
    await answerFrom(opened);
    opened.postMessage({ perfetto: { buffer, title } }, PERFETTO);
    return "";
  } catch (error) {
    opened.close();
    throw error;
  }
}

/** @param {Window} opened */
function answerFrom(opened) {
  return new Promise((resolve, reject) => {
    let pings = 0;
    const timer = setInterval(() => {
      if (++pings < PINGS && !opened.closed) return opened.postMessage("PING", PERFETTO);
      stop();
      reject(new Error("Perfetto did not answer. Download the trace instead."));
    }, PING_MS);
    /** @param {MessageEvent} message */
    const heard = ({ origin, data }) => origin === PERFETTO && data === "PONG" && resolve(stop());
    const stop = () => (clearInterval(timer), removeEventListener("message", heard));
    addEventListener("message", heard);
  });
}
