const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const words = new Intl.Collator(undefined, { numeric: true });

function sortKey(cell) {
  if ("value" in cell.dataset) return Number(cell.dataset.value);
  if (cell.classList.contains("left")) return cell.textContent;
  const number = parseFloat(cell.textContent.replaceAll(",", ""));
  return Number.isNaN(number) ? -1 : number;
}

for (const table of all(".by-sample")) {
  all("thead th", table).forEach((heading, column, headings) => {
    heading.addEventListener("click", () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      headings.forEach((other) => (other.ariaSort = null));
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      const order = (a, b) => (typeof a === "string" ? words.compare(a, b) : a - b);
      const keyed = all("tbody tr", table).map((row) => [sortKey(row.cells[column]), row]);
      keyed.sort(([a], [b]) => sign * order(a, b));
      table.tBodies[0].append(...keyed.map(([, row]) => row));
    });
  });
}

// Paper has every table, in browsers whose style sheets can't open one too.
addEventListener("beforeprint", () => {
  const closed = all("details:not([open])");
  closed.forEach((each) => (each.open = true));
  addEventListener("afterprint", () => closed.forEach((each) => (each.open = false)), { once: true });
});

// A search hides the other samples' rows, though never under "Needs attention". The plots mark the
// chosen sample, or else those that the search finds.
const MOST_NAMED = 3;
const [input, message, clear] = all("search > *");
const samples = all("#samples tbody tr").map((row) => ({
  number: row.dataset.sample,
  name: row.cells[0].textContent,
  texts: all("th, .project, .badge", row).map((cell) => cell.textContent.toLowerCase()),
}));
let chosen = null;

function show() {
  const wanted = input.value.trim();
  const matches = (sample) => sample.texts.some((text) => text.includes(wanted.toLowerCase()));
  const found = new Set(samples.filter(matches).map((sample) => sample.number));
  const marked = chosen ? new Set([chosen.number]) : wanted ? found : new Set();
  for (const each of all("[data-sample]")) {
    each.classList.toggle("marked", marked.has(each.dataset.sample));
    if (each.tagName === "TR") each.hidden = !found.has(each.dataset.sample);
  }
  document.body.classList.toggle("marking", marked.size > 0);
  for (const figure of all("figure")) {
    const marks = all("svg .marked", figure);
    figure.querySelector("svg").append(...marks);
    const named = marks.length <= MOST_NAMED ? marks : [];
    figure.querySelector(".marks").textContent = named.map((mark) => mark.textContent).join(" · ");
  }
  const filtered = found.size
    ? `Filtered: the tables show the ${found.size} of ${samples.length} samples that match “${wanted}”.`
    : `Filtered: no sample or project matches “${wanted}”.`;
  message.textContent = [wanted && filtered, chosen && `${chosen.name} is marked.`].filter(Boolean).join(" ");
  clear.hidden = !wanted && !chosen;
}

if (input) {
  input.addEventListener("input", () => {
    chosen = null;
    show();
  });
  clear.addEventListener("click", () => {
    [input.value, chosen] = ["", null];
    show();
    input.focus();
  });
  document.addEventListener("click", (event) => {
    const number = event.target.closest("[data-sample]")?.dataset.sample;
    if (number === undefined || !getSelection().isCollapsed) return;
    chosen = chosen?.number === number ? null : samples.find((sample) => sample.number === number);
    show();
  });
}
