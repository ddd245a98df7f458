"use strict";
// The page can be read without this script. It adds the filters, the keys of the grid, and diffs side by side.

const byID = (id) => document.getElementById(id);
const all = (selector, root = document) => Array.from(root.querySelectorAll(selector));
const targetOf = (link) => byID(decodeURIComponent(link.hash.slice(1)));

function setUpTheme() {
  const root = document.documentElement;
  const button = byID("_theme");
  button.hidden = false;
  button.addEventListener("click", () => {
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = isDark ? "light" : "dark";
  });
}

// A change that several clusters share is in the file once. It is copied to where a reader opens it.
function fillShared(shared) {
  const copy = targetOf(shared.querySelector("a")).cloneNode(true);
  for (const part of [copy, ...all("[id]", copy)]) part.removeAttribute("id");
  shared.append(copy);
}

// Side by side, the unchanged lines stand in both columns. An object that is only added needs no second column.
function pairUp(object) {
  for (const diff of all(".diff:not(.paired)", object)) {
    if (diff.children.length > 1) {
      diff.classList.add("paired");
      for (const unchanged of all("span", diff)) {
        const copy = unchanged.cloneNode(true);
        copy.className = "right";
        copy.setAttribute("aria-hidden", "true");
        unchanged.after(copy);
      }
    }
  }
}

function prepare(opened) {
  if (opened.matches(".shared") && opened.children.length === 1) fillShared(opened);
  for (const object of [opened, ...all(".object[open]", opened)]) {
    if (object.matches(".object")) pairUp(object);
  }
}

function setUpDiffs() {
  const layout = byID("_layout");
  if (!layout) return;
  layout.hidden = false;
  layout.addEventListener("change", (event) => document.body.classList.toggle("split", event.target.checked));
  document.addEventListener("toggle", ({target}) => {
    if (target.open && !target.parentElement.closest("details:not([open])")) prepare(target);
  }, true);
}

// reveal opens what a link leads to, and puts the keyboard there.
function reveal(target) {
  if (!target) return;
  if (target.closest("[hidden]")) {
    byID("_filters").reset();
    byID("_filters").dispatchEvent(new Event("input"));
  }
  for (let details = target.closest("details"); details; details = details.parentElement.closest("details")) {
    details.open = true;
  }
  target.scrollIntoView();
  target.closest("details")?.querySelector("summary").focus({preventScroll: true});
}

function setUpLinks() {
  document.addEventListener("click", ({target}) => {
    const link = target.closest("a[href]");
    if (link?.hash) reveal(targetOf(link));
  });
  addEventListener("hashchange", () => reveal(targetOf(location)));
  if (location.hash) reveal(targetOf(location));
}

// textOf is what a search finds in an item: its release, and its diffs, shared ones too. Clusters are matched apart.
function textOf(item, known) {
  if (!known.has(item)) {
    const parts = [item.closest(".release")?.firstElementChild, ...all(".shared > summary a", item).map(targetOf)];
    parts.push(...all(":scope > :not(summary, .clusters), :scope > summary > :not(.clusters)", item));
    known.set(item, parts.map((part) => part?.textContent).join(" ").toLowerCase());
  }
  return known.get(item);
}

function setUpFilters(grid) {
  const form = byID("_filters");
  const columns = all("th[data-environment]", grid);
  const environments = new Map(columns.map((column) => [column.textContent, column.dataset.environment]));
  const rows = all("tbody tr", grid);
  const texts = new Map();

  function apply() {
    const words = byID("_search").value.toLowerCase().split(/\s+/).filter(Boolean);
    const tag = byID("_tag").value;
    const environment = byID("_environment").value;
    const passes = (item, cluster) =>
      (!tag || item.dataset.tags.split(",").includes(tag)) &&
      (!environment || environments.get(cluster) === environment) &&
      words.every((word) => cluster.toLowerCase().includes(word) || textOf(item, texts).includes(word));

    const shownItems = new Set();
    const shownColumns = new Set();
    const cells = all(".cell", grid);
    for (const cell of cells) {
      const item = targetOf(cell).closest(".item");
      const column = columns[cell.parentElement.cellIndex - 1];
      cell.hidden = !passes(item, column.textContent);
      if (!cell.hidden) {
        shownItems.add(item);
        shownColumns.add(column);
      }
    }
    for (const item of all(".item")) {
      item.hidden = item.dataset.cluster ? !passes(item, item.dataset.cluster) : !shownItems.has(item);
    }
    for (const release of all(".release")) release.hidden = !release.querySelector(".item:not([hidden])");
    for (const column of columns) column.hidden = !shownColumns.has(column);
    for (const row of rows) {
      row.hidden = !row.querySelector(".cell:not([hidden])");
      columns.forEach((column, i) => (row.cells[i + 1].hidden = column.hidden));
    }
    for (const heading of all("th[scope=colgroup]", grid)) {
      const width = columns.filter((column) => !column.hidden && column.dataset.environment === heading.textContent).length;
      heading.hidden = width === 0;
      heading.colSpan = width;
    }
    const counted = byID("_revisions") ? all(".item") : cells;
    const shown = counted.filter((one) => !one.hidden).length;
    byID("_count").value = shown === counted.length ? "" : `${shown} of ${counted.length} shown`;
    enterGridAt(grid, cells.find((cell) => !cell.hidden));
  }

  form.hidden = false;
  form.addEventListener("input", apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && !event.target.matches("input, select")) {
      event.preventDefault();
      byID("_search").focus();
    }
  });
}

// The grid is one stop for the tab key, and the arrow keys move within it.
function enterGridAt(grid, link) {
  grid.querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
  link?.setAttribute("tabindex", 0);
}

function setUpGridKeys(grid) {
  const steps = {ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0]};
  for (const link of all("a", grid)) link.tabIndex = -1;
  enterGridAt(grid, grid.querySelector(".cell"));
  grid.addEventListener("keydown", (event) => {
    const step = steps[event.key];
    const from = event.target.closest("td, th");
    if (!step || !from || event.altKey || event.metaKey) return;
    event.preventDefault();
    let [row, column] = [from.parentElement.sectionRowIndex, from.cellIndex];
    for (let place; (place = grid.tBodies[0].rows[(row += step[0])]?.cells[(column += step[1])]); ) {
      const link = place.querySelector("a");
      if (link && !link.closest("[hidden]")) {
        enterGridAt(grid, link);
        link.focus();
        return;
      }
    }
  });
}

setUpTheme();
setUpDiffs();
const grid = document.querySelector(".grid");
if (grid) {
  setUpFilters(grid);
  setUpGridKeys(grid);
}
setUpLinks();
