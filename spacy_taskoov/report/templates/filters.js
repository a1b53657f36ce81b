"use strict";
const FIRST = 10;
const STEP = 50;

for (const filters of document.querySelectorAll(".filters")) {
  const panel = filters.closest(".errors");
  const cards = [...panel.querySelectorAll("article")];
  const selects = [...filters.querySelectorAll("select")];
  const search = filters.querySelector("input");
  const more = panel.querySelector("button");
  let limit = FIRST;

  const fits = (card) =>
    selects.every(({ name, value }) => !value || card.dataset[name].split(" ").includes(value)) &&
    card.dataset.text.toLowerCase().includes(search.value.trim().toLowerCase());

  const show = (count) => {
    limit = count;
    const found = cards.filter(fits);
    const shown = new Set(found.slice(0, limit));
    for (const card of cards) card.hidden = !shown.has(card);
    more.hidden = found.length <= limit;
    filters.querySelector("output").textContent = found.length
      ? `Showing ${shown.size.toLocaleString("en")} of ${found.length.toLocaleString("en")}`
      : "No listed error matches";
  };

  filters.addEventListener("input", () => show(FIRST));
  more.addEventListener("click", () => show(limit + STEP));
  // A browser restores the filters' values after the script has run.
  addEventListener("pageshow", () => show(limit));
  filters.hidden = false;
  show(FIRST);
}
