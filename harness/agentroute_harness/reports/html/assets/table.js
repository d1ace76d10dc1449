// The table of one suite's cases: filtered, searched, sorted and paged as the address says.
const ROWS_A_PAGE = 30;
const hasLabel = (...labels) => (item) => labels.some((label) => item.labels.includes(label));
const isBroken = hasLabel("critical", "broken", "accepted break");
const FILTERS = new Map([
  ["all", ["All", () => true]],
  ["broken", ["Broken", isBroken]],
  ["failed", ["Failed", (item) => item.decision === "failed"]],
  ["passed", ["Passed", (item) => item.decision === "passed"]],
  ["undecided", ["No verdict", (item) => item.decision === "undecided"]],
  ["changed", ["Changed", hasLabel("broken", "accepted break", "fell", "fixed", "new", "edited", "lost", "gained")]],
  ["noise", ["Noise", hasLabel("noise")]],
  ["flaky", ["Flaky", hasLabel("flaky")]],
  ["differ", ["Models differ", (item) => item.opposite !== null]],
]);
const SORT_KEYS = new Map([
  ["result", urgency],
  ["id", (item) => item.id],
  ...["turns", "cost", "change", "seconds"].map((key) => [key, (item) => item[key][0]]),
]);
const collator = new Intl.Collator("en", { numeric: true });
const headings = [...document.querySelectorAll("th[data-sort]")];

function urgency(item) {
  const gravestFirst = [
    hasLabel("critical"),
    isBroken,
    hasLabel("fell", "lost"),
    ({ decision, labels }) => decision === "failed" && labels.length,
    ({ decision }) => decision === "failed",
    ({ decision }) => decision === "undecided",
    ({ labels }) => labels.length,
    () => true,
  ];
  item.urgency ??= gravestFirst.findIndex((test) => test(item));
  return item.urgency;
}

/** Draws the table, and returns the cases of all its pages in order. */
function showTable(suite, address) {
  const pattern = patternFor(address.q);
  const everything = suite.models.flatMap((model) => model.cases);
  const model = suite.models.find(({ key }) => key === address.model);
  const found = (model?.cases ?? everything).filter((item) => !pattern || findIn(item, pattern) !== undefined);
  const hasTag = (item) => address.tag === undefined || item.tags.includes(address.tag);
  const filters = filtersFor(address.show);
  const show = filters.has(address.show) ? address.show : "all";
  const [, isShown] = filters.get(show);

  // Each control counts the cases that the other controls let through.
  showFilters(filters, show, everything, found.filter(hasTag));
  showTags(address.tag, everything, found.filter(isShown));
  const models = suite.models.map(({ key, name }) => [key, name]);
  fillSelect(byId("model"), [["", "All models"], ...models], address.model).hidden = models.length === 1;
  if (byId("search").value !== (address.q ?? "")) byId("search").value = address.q ?? "";
  byId("cases").classList.toggle("no-baseline", !everything.some((item) => item.baseline));

  const listed = sorted(found.filter(hasTag).filter(isShown), address.sort ?? (show === "differ" ? "id" : "result"));
  showRows(listed, Number(address.page), pattern);
  return listed;
}

/** The standing filters, and one more if the address asks for some other label. */
function filtersFor(show) {
  if (FILTERS.has(show) || !Object.hasOwn(meanings, show)) return FILTERS;
  return new Map([...FILTERS, [show, [show[0].toUpperCase() + show.slice(1), hasLabel(show)]]]);
}

function showFilters(filters, chosen, everything, counted) {
  const offered = [...filters].filter(([key, [, test]]) => key === "all" || key === chosen || everything.some(test));
  const links = offered.map(([key, [name, test]]) => {
    const element = link(addressWith({ ...NO_CASE, show: key, page: null }), name, note(grouped(counted.filter(test).length)));
    element.id = `show-${key}`;
    element.setAttribute("aria-current", key === chosen);
    return element;
  });
  const focused = document.activeElement.id;
  byId("filters").replaceChildren(...links);
  links.find(({ id }) => id === focused)?.focus({ preventScroll: true });
}

function showTags(chosen, everything, counted) {
  const tags = [...new Set(everything.flatMap((item) => item.tags))].sort(collator.compare);
  const counts = new Map(tags.map((tag) => [tag, 0]));
  for (const tag of counted.flatMap((item) => [...new Set(item.tags)])) counts.set(tag, counts.get(tag) + 1);
  const options = tags.map((tag) => [tag, `${tag} (${grouped(counts.get(tag))})`]);
  fillSelect(byId("tag"), [["", "All tags"], ...options], chosen).hidden = !tags.length;
}

/** `order` is a heading's key, after a "-" for the largest first. */
function sorted(items, order) {
  const direction = order.startsWith("-") ? -1 : 1;
  const key = order.replace(/^-/, "");
  for (const heading of headings) {
    const arrow = direction > 0 ? "ascending" : "descending";
    heading.setAttribute("aria-sort", heading.dataset.sort === key ? arrow : "none");
  }
  const valueOf = SORT_KEYS.get(key) ?? urgency;
  return items.sort((a, b) => {
    const [left, right] = [valueOf(a), valueOf(b)];
    // An unknown value is neither small nor large, so it goes last in both directions.
    if (left === null || right === null) return (left === null) - (right === null);
    const difference = typeof left === "string" ? collator.compare(left, right) : left - right;
    return difference * direction || a.position - b.position;
  });
}

function showRows(listed, wantedPage, pattern) {
  const pages = Math.max(Math.ceil(listed.length / ROWS_A_PAGE), 1);
  const page = Math.min(Math.max(Math.trunc(wantedPage) || 1, 1), pages);
  const start = (page - 1) * ROWS_A_PAGE;
  const items = listed.slice(start, start + ROWS_A_PAGE);
  byId("rows").replaceChildren(...items.map((item) => row(item, pattern)));
  const range = `${grouped(start + 1)}–${grouped(start + items.length)} of ${grouped(listed.length)}`;
  byId("range").textContent = listed.length ? range + passesAmong(listed) : "No case matches.";
  for (const [id, target] of [["previous-page", page - 1], ["next-page", page + 1]]) {
    Object.assign(byId(id), { value: target, disabled: target < 1 || target > pages, hidden: pages === 1 });
  }
}

function passesAmong(items) {
  const [passes, samples] = [0, 1].map((part) => items.reduce((sum, item) => sum + item.tally[part], 0));
  return samples ? ` · ${grouped(passes)} of their ${grouped(samples)} counted samples passed` : "";
}

function row(item, pattern) {
  const opener = link(addressWith(opening(item)), marked(item.id, pattern));
  const tags = item.tags.map((tag) => make("span", "tag", marked(tag, pattern)));
  const model = item.model.suite.models.length > 1 && item.model.name;
  const tally = item.labels.length > 0 && item.evidence[0];
  const usual = item.reason || item.samples[item.telling].output;
  const said = pattern && !holds(item.id, pattern) ? findIn(item, pattern) : usual;
  const element = make(
    "tr",
    "",
    make("td", "result", badges(item)),
    make("td", "id", opener, make("p", "note", model, tags)),
    headings.slice(2).map((heading) => figureCell(item, heading)),
    make("td", "said", tally && make("p", "tally", tally), make("p", "", snippet(said, pattern))),
  );
  element.addEventListener("click", (event) => {
    if (event.target.closest("a")) return;
    opener.focus(); // The dialog gives the focus back to where it found it.
    go(opening(item));
  });
  return element;
}

function figureCell(item, heading) {
  const key = heading.dataset.sort;
  const [, text, moved] = item[key];
  const cell = make("td", `number ${key}`, text, note(moved));
  cell.dataset.label = heading.textContent;
  return cell;
}

for (const heading of headings) {
  heading.addEventListener("click", () => {
    const now = heading.getAttribute("aria-sort");
    const isLargestFirst = now === "none" ? heading.classList.contains("number") : now === "ascending";
    stay({ sort: (isLargestFirst ? "-" : "") + heading.dataset.sort, page: null });
  });
}
for (const part of ["model", "tag"]) {
  byId(part).addEventListener("change", ({ target }) => go({ [part]: target.selectedIndex ? target.value : null, page: null }));
}
for (const id of ["previous-page", "next-page"]) byId(id).addEventListener("click", () => go({ page: byId(id).value }));
byId("search").addEventListener("input", ({ target }) => stay({ q: target.value || null, page: null }));
