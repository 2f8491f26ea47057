// Runs inside a page of the report. It finds controls by what they are, so it covers new tabs with no change.

// Layout is tested, and painting would only cost time.
addEventListener("DOMContentLoaded", () => (document.documentElement.style.opacity = 0));

window.probe = (() => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const frame = () => new Promise(requestAnimationFrame);
  const isShown = (element) => element.checkVisibility();

  /** Waits until the page has its content, and each chart its canvas. */
  async function settled() {
    const isBusy = () =>
      !document.querySelector("main") ||
      document.querySelector('[aria-busy="true"]') ||
      all(".chart").some((box) => !box.querySelector("canvas"));
    // What has just been added is fitted in the next frame.
    for (let frames = 0, calm = 0; calm < 2; frames++) {
      if (frames > 900) throw new Error(`${location.hash} is never drawn`);
      await frame();
      calm = isBusy() ? 0 : calm + 1;
    }
  }

  function charted(box) {
    const { series, xAxis, yAxis, dataZoom } = echarts.getInstanceByDom(box).getOption();
    return JSON.stringify([series, xAxis, yAxis, dataZoom.map(({ start, end }) => [start, end])]);
  }

  /** What the page shows. `content` is without the controls, so that one that only changes itself is caught. */
  function view() {
    const body = document.querySelector("[data-shows]") ?? document.querySelector("main");
    const content = [
      body.innerText,
      ...all("[aria-sort]", body).map((head) => head.ariaSort),
      ...all(".chart", body).map(charted),
      ...all("canvas:not(.chart canvas)", body).map((canvas) => canvas.toDataURL()),
    ];
    const fields = all("main :is(select, input)").map((field) => `${field.name}=${field.value} ${field.checked}`);
    return { content, fields, tab: document.querySelector('nav [aria-current="true"]')?.textContent ?? "" };
  }

  /** The controls on show. Of a row of like ones, such as a table's headings, only the first and the last. */
  function controls() {
    const found = all('main :is(select, input, button, a[href^="#"])').filter(
      (control) => isShown(control) && !control.matches(".save, .chosen, [aria-disabled=true]") && !leadsNowhere(control),
    );
    const rows = Map.groupBy(found, (control) => control.closest("thead, tbody, ol, .tree, .icicle") ?? control);
    return [...rows.values()].flatMap((row) => [...new Set([row[0], row.at(-1)])]);
  }

  const leadsNowhere = (control) => control.hash === location.hash;
  const describe = (control) => `${control.tagName} ${control.getAttribute("name") ?? control.textContent}`;

  function work(control, typed = "7") {
    control.focus();
    if (control.matches("select")) control.selectedIndex = (control.selectedIndex + 1) % control.length;
    else if (control.type === "search") control.value += typed;
    else if (control.type === "range") control.value = control.value === control.max ? control.min || 0 : control.max;
    else return control.click();
    for (const type of ["input", "change"]) control.dispatchEvent(new Event(type, { bubbles: true }));
  }

  async function travel(steps) {
    await new Promise((arrived) => (addEventListener("popstate", arrived, { once: true }), history.go(steps)));
    await settled();
  }

  const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

  /** Works each control, goes Back, and gives how many there were and what went wrong. */
  async function workEach() {
    const names = all("main :is(select, input, button)[name]").map((control) => control.name);
    const faults = names.filter((name, index) => names.indexOf(name) < index).map((name) => `two controls are ${name}`);
    const [before, address, count] = [view(), location.hash, controls().length];
    for (let index = 0; index < count; index++) {
      const control = controls()[index];
      const fault = (text) => faults.push(`${address} ${describe(control)}: ${text}`);
      work(control, "7~"); // Every row may hold a 7.
      await settled();
      if (location.hash === address) {
        fault("the address does not change");
        continue;
      }
      // A link may lead to what is chosen by default.
      if (same(view().content, before.content) && !control.matches("a")) fault("nothing changes");
      if (document.activeElement === document.body) fault("the focus is lost");
      await travel(-1);
      if (location.hash !== address || !same(view(), before)) return { count, faults: (fault("Back fails"), faults) };
    }
    return { count, faults };
  }

  /** Works one control after another and leaves them so, from the outside in. Links and filters would hide the rest. */
  async function workAll() {
    const done = new Set();
    for (const selector of ["select, [type=checkbox]", "button, [type=range]", "[type=search]"]) {
      const next = () => controls().find((control) => control.matches(selector) && !done.has(describe(control)));
      for (let control, turns = 0; turns < 12 && (control = next()); turns++) {
        done.add(describe(control));
        work(control);
        await settled();
      }
    }
  }

  /** What does not fit the screen: the page, a table that was not asked to scroll, or a name in the op tree. */
  const cramped = () => [
    ...(document.documentElement.scrollWidth > innerWidth ? ["the page"] : []),
    ...all(".table .scroll")
      .filter((box) => box.scrollWidth > box.clientWidth + 1)
      .map((box) => `the table of ${box.querySelector("thead").innerText}`),
    ...all(".tree .name")
      .filter((name) => name.clientWidth < 150)
      .map((name) => name.innerText),
  ];

  /** The words and numbers, with any line number that follows them, that run over two lines. */
  function broken() {
    const [walker, range, found] = [document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), new Range(), []];
    for (let node; (node = walker.nextNode()); ) {
      for (const { 0: word, index } of node.data.matchAll(/[a-z]+:\d+|[A-Za-z]{2,20}|\d+/g)) {
        range.setStart(node, index);
        range.setEnd(node, index + word.length);
        if (new Set([...range.getClientRects()].map(({ top }) => top)).size > 1) found.push(word);
      }
    }
    return found;
  }

  const tabs = () =>
    all("nav a").map((link) => [new URLSearchParams(link.hash.slice(1)).get("tab"), !link.matches(".unused")]);

  return { settled, view, workEach, workAll, cramped, broken, tabs };
})();
