// @ts-check

// The n'th button of a tab list shows the n'th panel beside it.
for (const list of document.querySelectorAll("[role=tablist]")) {
  const tabs = [...list.children];
  /** @type {HTMLElement[]} */
  const panels = [...(list.parentElement?.querySelectorAll("section") ?? [])];
  for (const chosen of tabs) {
    chosen.addEventListener("click", () => {
      tabs.forEach((tab, i) => {
        tab.setAttribute("aria-selected", String(tab === chosen));
        panels[i].hidden = tab !== chosen;
      });
    });
  }
}
