// A capture's page: a tab for each tool, and a host selector.

import { address, asked, link, refill, refresh, watch } from "podlake/address";
import { chosen, pageMenu, select } from "podlake/controls";
import { breakable, card, empty, frame, h, note } from "podlake/elements";
import { byName, counted, digits } from "podlake/format";
import { loadScript } from "podlake/loading";
import { unpack, where } from "podlake/rows";
import { TABS } from "podlake/tabs";

/** @import { PackedTables, Page, Tab, Tables } from "podlake/types" */

const askedTab = () => TABS.find(({ id }) => id === asked("tab")) ?? TABS[0];

/**
 * @param {string} host
 * @param {string} file
 */
const loadHost = async (host, file) => unpack(new Map((await loadScript(file)).hosts).get(host));

/**
 * Draws a capture's page.
 * @param {object} page
 * @param {PackedTables} page.tables
 * @param {string} page.run
 * @param {string} page.capture
 * @param {[host: string, file: string][]} page.hostFiles
 * @param {Record<string, string>} [page.tableFiles] The script that holds each table which a served page lacks.
 */
export function drawPage({ tables, run, capture, hostFiles, tableFiles = {} }) {
  const data = unpack(tables);
  const [overview] = data.overview;
  const files = Object.fromEntries(hostFiles);
  const hosts = hostFiles.map(([host]) => host).sort(byName);
  const loaded = new Map();
  const body = h(".stack");
  /**
   * @param {Tab} tab
   * @returns {tab is Tab & { needs: string }}
   */
  const isUnused = (tab) => tab.needs != null && data[tab.needs]?.length === 0;
  data.overview_by_host.sort((a, b) => byName(a.host, b.host));
  data.profiles.sort((a, b) => byName(a.host, b.host));

  /**
   * @param {string} host
   * @returns {Promise<Tables>}
   */
  function ownData(host) {
    /** @param {string} view */
    const mine = (view) => where(data[view], (row) => row.host === host);
    const summaries = () => ({
      tf_data_bottlenecks: mine("tf_data_bottlenecks"),
      memory_summary: mine("memory_summary"),
    });
    if (!loaded.has(host))
      loaded.set(
        host,
        loadHost(host, files[host]).then((own) => ({ ...own, ...summaries() })),
      );
    return loaded.get(host);
  }

  /** @param {string} file */
  async function loadTables(file) {
    Object.assign(data, unpack((await loadScript(file)).tables));
    TABS.forEach((tab, index) => tabLinks[index].classList.toggle("unused", isUnused(tab)));
  }

  const hostValues = [null, ...(hosts.length > 1 ? hosts : [])];
  const askedHost = () => hostValues[chosen("host", hostValues)];
  const hostMenu = select("Host", [`All ${hosts.length}`, ...hosts], { values: hostValues });
  const allHosts = hosts.length > 1 && `Summed over all ${hosts.length} hosts. `;
  let draws = 0;

  async function show() {
    const [tab, turn] = [askedTab(), ++draws];
    const host = tab.ignoresHost ? null : askedHost();
    /** @type {Page} */
    const page = {
      data,
      run,
      capture,
      host,
      hosts,
      overview: host == null ? overview : where(data.overview_by_host, (row) => row.host === host)[0],
      allHosts,
      scopeNote: host == null ? allHosts : `On ${host}. `,
      scope: () => (host == null ? data : ownData(host)),
      oneHost: async (fallback, reason) => ({
        host: host ?? fallback,
        own: await ownData(host ?? fallback),
        about: hosts.length > 1 && (host == null ? `On ${fallback}, which ${reason}. ` : `On ${host}. `),
      }),
    };
    hostMenu.hidden = hosts.length < 2 || Boolean(tab.ignoresHost) || isUnused(tab);
    body.ariaBusy = "true";
    let content;
    try {
      if (tab.needs != null && !data[tab.needs]) await loadTables(tableFiles[tab.needs]);
      content = isUnused(tab) ? card(tab.label, {}, empty(tab.why(overview))) : await tab.draw(page);
    } catch (error) {
      reportError(error);
      content = card(tab.label, {}, empty(/** @type {Error} */ (error).message));
    }
    if (turn !== draws) return;
    refill(body, content);
    body.ariaBusy = "false";
    body.dataset.shows = `${tab.id} ${host ?? ""}`.trim();
    refresh(); // The address may have changed while a host's rows were loading.
  }

  /** @param {Tab} tab */
  function tabLink(tab) {
    const made = link(address(tab.id), tab.label);
    made.classList.toggle("unused", isUnused(tab));
    return watch(made, ["tab", "host"], () => {
      made.href = address(tab.id, askedHost());
      made.ariaCurrent = String(tab === askedTab());
    });
  }

  const tabLinks = TABS.map(tabLink);
  /** @type {(HTMLElement & { captures?: [capture: string, page: string][], unread?: string | null }) | null} */
  const shared = document.getElementById("shared");
  const captures = shared?.captures ?? [];
  const menus = h(".controls", captures.length > 1 && pageMenu("Capture", captures.toReversed(), capture), hostMenu);
  const about = [
    overview.devices
      ? `${digits(overview.devices)} × ${overview.device_type ?? overview.hardware}`
      : overview.device_type,
    counted(overview.hosts, "host"),
    overview.started_at && `${overview.started_at} UTC`,
    ...data.labels.map(({ key, value }) => `${key}=${value}`),
  ];
  const stale = shared?.unread != null && h("p.stale", `The run's newest capture, ${shared.unread}, is unreadable.`);
  const title = h(".title", h("", h("h1", breakable(run)), note(about.filter(Boolean).join(" · ")), stale), menus);
  frame(
    "../",
    [h("a", { href: "../index.html" }, "Fleet"), run],
    h(".page.with-tabs", h("nav", tabLinks), h("main.stack", title, body)),
  );
  watch(body, ["tab", "host"], show);
}
