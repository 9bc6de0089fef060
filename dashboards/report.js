// The report's controls. Everything that they show was written and escaped when the page was made.

const sections = [...document.querySelectorAll("main > section")];
const menu = document.querySelector("nav");
const lastingTables = [...document.querySelectorAll(".part > .table")];
const choosers = [...document.querySelectorAll("select")];
const filters = [...document.querySelectorAll("input")];

// Sections

// One shows at a time: the one that holds what the address names, or else the first.
function showSection() {
  const named = document.getElementById(location.hash.slice(1));
  const shown = named?.closest("section") ?? sections[0];
  for (const section of sections) section.classList.toggle("away", section !== shown);
  for (const link of menu.children) link.ariaCurrent = link.dataset.set === shown.dataset.set ? "page" : null;
  markHiddenParts();
  return named;
}

function scrollToPart(part) {
  if (part) scrollTo(0, part.offsetTop - menu.offsetHeight);
}

// Tables and figures that are larger than their place say so. Such a table's names first shrink to one column.
function markHiddenParts() {
  for (const box of document.querySelectorAll("section:not(.away) .scroll")) {
    const isTooWide = () => box.scrollWidth > box.clientWidth + 1;
    box.classList.remove("tight");
    box.classList.toggle("tight", isTooWide());
    const sideways = isTooWide() && `sideways for more${box.querySelector("table") ? " columns" : ""} \u2192`;
    const down = box.scrollHeight > box.clientHeight + 1 && "down for more rows \u2193";
    const ways = [sideways, down].filter(Boolean).join(" and ");
    box.previousElementSibling.textContent = ways && `Scroll ${ways}`;
  }
}

// Sorting and filtering

const headersOf = table => [...table.querySelectorAll("th[scope=col]")];
const rowsOf = table => [...table.querySelectorAll("tbody tr")];

function nextOrder(header) {
  return {ascending: "descending", descending: "ascending"}[header.ariaSort] ?? header.dataset.first;
}

function sortBy(header, order) {
  const table = header.closest("table");
  const sign = order === "ascending" ? 1 : -1;
  for (const other of headersOf(table)) other.ariaSort = other === header ? order : null;
  const compare = (first, second) => {
    const [a, b] = [first, second].map(row => row.cells[header.cellIndex]);
    if (!("value" in a.dataset)) return sign * a.textContent.localeCompare(b.textContent, undefined, {numeric: true});
    // Missing values stay last.
    if (!a.dataset.value || !b.dataset.value) return !a.dataset.value - !b.dataset.value;
    return sign * (a.dataset.value - b.dataset.value);
  };
  table.tBodies[0].append(...rowsOf(table).sort(compare));
}

// A row stays if its names hold every word. A sampler's name means that sampler and its variants, because "ssa" is
// also in gabor_ssa_svm. The sweep's name counts only where the rows come from several.
function filterRows(input) {
  const table = input.closest(".table");
  const rows = rowsOf(table);
  const name = (row, key) => row.dataset[key].toLowerCase();
  const samplerWords = row => [name(row, "sampler"), ...name(row, "sampler").split(/[\s(_]/, 1)];
  const keys = ["pipeline", "sampler", ...(new Set(rows.map(row => row.dataset.sweep)).size > 1 ? ["sweep"] : [])];
  const tests = input.value.toLowerCase().split(/\s+/).map(word =>
    rows.some(row => samplerWords(row).includes(word))
      ? row => samplerWords(row).includes(word) || name(row, "pipeline") === word
      : row => keys.some(key => name(row, key).includes(word)));
  for (const row of rows) row.hidden = !tests.every(test => test(row));
  const kept = rows.filter(row => !row.hidden).length;
  const words = `Filtered by \u201c${input.value.trim()}\u201d: ${kept} of ${rows.length} rows.`;
  table.querySelector(".filtered").textContent = input.value.trim() && words;
  markHiddenParts();
}

// One row in detail

function markChosenRow(chooser) {
  for (const row of chooser.closest("section").querySelectorAll("[data-row]")) {
    row.classList.toggle("chosen", +row.dataset.place === chooser.selectedIndex);
  }
}

async function showRow(chooser) {
  markChosenRow(chooser);
  const [option] = chooser.selectedOptions;
  const bytes = Uint8Array.from(atob(option.dataset.packed), character => character.charCodeAt(0));
  const html = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
  // Another row may have been chosen meanwhile.
  if (option.selected) chooser.closest("section").querySelector(".panel").innerHTML = html;
  markHiddenParts();
}

// Copying the rows that are shown, in their order

const writers = {
  csv(text, places) {
    // A quoted cell may hold a line break.
    const [header, ...records] = text.match(/(?:"[^"]*"|[^"\n])*\n/g);
    return header + places.map(place => records[place]).join("");
  },
  latex({panels, tail, most_rows}, places) {
    const floats = [];
    for (let start = 0; start === 0 || start < places.length; start += most_rows) {
      const own = places.slice(start, start + most_rows);
      const text = panels.map(({head, rows}) => head + own.map(place => rows[place]).join("")).join("") + tail;
      floats.push(start ? text.replace(/\\label\{[^}]*\}/, "") : text);
    }
    return floats.join("\n\n");
  },
};

async function copy(button) {
  const table = button.closest(".table");
  const form = button.dataset.copy;
  const places = rowsOf(table).filter(row => !row.hidden).map(row => +row.dataset.place);
  const text = writers[form](JSON.parse(table.dataset.copies)[form], places);
  try {
    await navigator.clipboard.writeText(text);
    button.classList.add("done");
    setTimeout(() => button.classList.remove("done"), 1500);
  } catch {
    // A page served without HTTPS has no clipboard, so the reader copies by hand.
    Object.assign(table.querySelector("textarea"), {value: text, hidden: false}).select();
  }
}

// The reader's choices are kept in the browser's history, so that they are there after Back from a figure.

function remember() {
  const view = {
    rows: choosers.map(chooser => [chooser.selectedIndex, chooser.value]),
    filters: filters.map(input => input.value),
    orders: lastingTables.map(table => headersOf(table).map(header => header.ariaSort)),
  };
  history.replaceState(view, "");
}

// The report may have been written again since, with other rows and tables.
function restore(view) {
  choosers.forEach((chooser, at) => {
    const [place, name] = view.rows[at] ?? [];
    if (!name || chooser.options[place]?.value !== name || place === chooser.selectedIndex) return;
    chooser.selectedIndex = place;
    showRow(chooser);
  });
  filters.forEach((input, at) => filterRows(Object.assign(input, {value: view.filters[at] ?? ""})));
  lastingTables.forEach((table, at) => headersOf(table).forEach((header, column) => {
    if (view.orders[at]?.[column]) sortBy(header, view.orders[at][column]);
  }));
}

document.addEventListener("click", ({target}) => {
  const [header, row] = ["th[scope=col]", "[data-row]"].map(selector => target.closest(selector));
  if (target.dataset.copy) copy(target);
  if (header) sortBy(header, nextOrder(header));
  // Selecting a number to copy it is no choice of its row.
  if (row && getSelection().isCollapsed) {
    const chooser = row.closest("section").querySelector("select");
    chooser.selectedIndex = +row.dataset.place;
    showRow(chooser);
    chooser.closest(".chooser").scrollIntoView({block: "nearest"});
  }
  remember();
});
document.addEventListener("input", ({target}) => {
  if (target.matches("input")) filterRows(target);
  if (target.matches("select")) showRow(target);
  remember();
});
addEventListener("hashchange", () => {
  scrollToPart(showSection());
  remember();
});
addEventListener("resize", markHiddenParts);
addEventListener("load", markHiddenParts);

choosers.forEach(markChosenRow);
const named = showSection();
// On a return, the browser goes back to where the reader was.
if (history.state) restore(history.state);
else scrollToPart(named);
