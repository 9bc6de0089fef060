// The report's controls. Everything that they show was written and escaped when the page was made.

const sections = [...document.querySelectorAll("main > section")];
const menu = document.querySelector("nav");

// One section shows at a time: the one that the address names, or else the first.
function showSection() {
  const named = sections.find(section => `#${section.id}` === location.hash);
  const shown = named ?? sections[0];
  for (const section of sections) section.classList.toggle("away", section !== shown);
  for (const link of menu.children) link.ariaCurrent = link.dataset.set === shown.dataset.set ? "page" : null;
  if (named) scrollTo(0, document.querySelector("main").offsetTop - menu.offsetHeight);
}

function sortBy(header) {
  const opposite = {ascending: "descending", descending: "ascending"};
  const order = opposite[header.ariaSort] ?? header.dataset.first;
  const sign = order === "ascending" ? 1 : -1;
  for (const other of header.parentNode.cells) other.ariaSort = other === header ? order : null;
  const compare = (first, second) => {
    const [a, b] = [first, second].map(row => row.cells[header.cellIndex]);
    if (!("value" in a.dataset)) return sign * a.textContent.localeCompare(b.textContent, undefined, {numeric: true});
    // Missing values stay last.
    if (!a.dataset.value || !b.dataset.value) return !a.dataset.value - !b.dataset.value;
    return sign * (a.dataset.value - b.dataset.value);
  };
  const body = header.closest("table").tBodies[0];
  body.append(...[...body.rows].sort(compare));
}

// A row stays if its names hold every word.
function filterRows(input) {
  const words = input.value.toLowerCase().split(/\s+/);
  for (const row of input.closest("section").querySelectorAll(".leaderboard tbody tr")) {
    const names = [...row.querySelectorAll("td:not(.number)")].map(cell => cell.textContent.toLowerCase()).join(" ");
    row.hidden = !words.every(word => names.includes(word));
  }
}

function markChosenRow(section) {
  const chosen = section.querySelector("select").selectedIndex;
  for (const row of section.querySelectorAll("[data-row]")) row.classList.toggle("chosen", +row.dataset.row === chosen);
}

async function showRow(section) {
  markChosenRow(section);
  const [option] = section.querySelector("select").selectedOptions;
  const bytes = Uint8Array.from(atob(option.dataset.packed), character => character.charCodeAt(0));
  const html = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
  // Another row may have been chosen meanwhile.
  if (option.selected) section.querySelector(".panel").innerHTML = html;
}

async function copy(button) {
  const source = button.closest(".table").querySelector(`textarea.${button.dataset.copy}`);
  try {
    await navigator.clipboard.writeText(source.value);
    button.classList.add("done");
    setTimeout(() => button.classList.remove("done"), 1500);
  } catch {
    // A page served without HTTPS has no clipboard, so the reader copies by hand.
    source.hidden = false;
    source.select();
  }
}

document.addEventListener("click", ({target}) => {
  const [header, row, section] = ["th", "[data-row]", "section"].map(selector => target.closest(selector));
  if (target.dataset.copy) copy(target);
  if (header) sortBy(header);
  // Selecting a number to copy it is no choice of its row.
  if (row && getSelection().isCollapsed) {
    section.querySelector("select").selectedIndex = +row.dataset.row;
    showRow(section);
    section.querySelector(".chooser").scrollIntoView({block: "nearest"});
  }
});
document.addEventListener("input", ({target}) => {
  if (target.matches("input")) filterRows(target);
  if (target.matches("select")) showRow(target.closest("section"));
});
addEventListener("hashchange", showSection);
showSection();
sections.filter(section => section.querySelector("select")).forEach(markChosenRow);
