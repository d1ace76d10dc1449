// The suite tabs, and the table of the chosen suite's cases.
const PAGE = 30;
const FILTERS = {
  All: () => true,
  Failed: (item) => item.decision === "failed",
  Passed: (item) => item.decision === "passed",
  "No verdict": (item) => item.decision === "undecided",
  Changed: (item) => item.change,
  Flaky: (item) => item.flaky,
};
const SORT_KEYS = {
  result: urgency,
  id: (item) => item.id,
  model: (item) => item.model,
  turns: (item) => item.turns[0],
  cost: (item) => item.cost[0],
  seconds: (item) => item.seconds[0],
};
const collator = new Intl.Collator("en", { numeric: true });
const tabs = [...document.querySelectorAll("[role=tab]")];
const panels = [...document.querySelectorAll("[role=tabpanel]")];
const headings = [...document.querySelectorAll("th[data-sort]")];
const suites = JSON.parse(byId("data").textContent);
const view = { models: [], filter: "All", sort: "result", direction: 1, page: 0, shown: [] };

function urgency({ change, decision, flaky }) {
  if (change === "broken") return 0;
  if (decision === "failed") return change ? 1 : 2;
  if (decision === "undecided") return 3;
  return change ? 4 : flaky ? 5 : 6;
}

function chooseSuite(chosen) {
  tabs.forEach((tab, at) => {
    tab.setAttribute("aria-selected", at === chosen);
    tab.tabIndex = at === chosen ? 0 : -1;
    panels[at].hidden = at !== chosen;
  });
  const suite = tabs[chosen].querySelector(".name").textContent;
  const names = [...panels[chosen].querySelectorAll("[data-model]")].map((card) => card.dataset.model);
  view.models = suites[chosen];
  view.models.forEach((items, at) =>
    items.forEach((item, place) => Object.assign(item, { suite, model: names[at], place })),
  );
  const items = view.models.flat();
  fillSelect(byId("model"), "All models", names.length > 1 ? names : []);
  fillSelect(byId("tag"), "All tags", [...new Set(items.flatMap((item) => item.tags))].sort(collator.compare));
  byId("cases").classList.toggle("one-model", names.length === 1);
  fillFilters(items);
  select();
}

function fillSelect(element, all, names) {
  element.replaceChildren(...[all, ...names].map((name) => new Option(name, name)));
  element.hidden = !names.length;
}

function fillFilters(items) {
  const buttons = Object.entries(FILTERS).flatMap(([name, test]) => {
    const count = items.filter(test).length;
    if (!count && name !== "All") return [];
    return button("", [name, note(count.toLocaleString("en"))], (event) => {
      view.filter = name;
      press(buttons, event.currentTarget);
      select();
    });
  });
  view.filter = "All";
  press(buttons, buttons[0]);
  byId("filters").replaceChildren(...buttons);
}

function searchText(item) {
  const said = item.attempts.flatMap(({ output, error, checks, runs }) => [
    output,
    error,
    ...checks.map(([, name, reason]) => `${name} ${reason}`),
    ...runs.flatMap(([agent, , entries]) => [agent, ...entries.map(([, text]) => text)]),
  ]);
  return [item.id, item.input, item.expected, ...item.tags, ...said].join("\n").toLowerCase();
}

function compare(a, b) {
  const [left, right] = [a, b].map(SORT_KEYS[view.sort]);
  // An unknown value is neither small nor large, so it goes last in both directions.
  if (left === null || right === null) return (left === null) - (right === null);
  const order = typeof left === "string" ? collator.compare(left, right) : left - right;
  return order * view.direction || a.place - b.place;
}

function select() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const [model, tag] = [byId("model"), byId("tag")];
  view.shown = (model.selectedIndex ? view.models[model.selectedIndex - 1] : view.models.flat())
    .filter(FILTERS[view.filter])
    .filter((item) => !tag.selectedIndex || item.tags.includes(tag.value))
    .filter((item) => words.every((word) => (item.text ??= searchText(item)).includes(word)))
    .sort(compare);
  for (const heading of headings) {
    const direction = view.direction > 0 ? "ascending" : "descending";
    heading.setAttribute("aria-sort", heading.dataset.sort === view.sort ? direction : "none");
  }
  showPage(0);
}

function showPage(page) {
  const [start, total] = [page * PAGE, view.shown.length];
  const items = view.shown.slice(start, start + PAGE);
  const [first, last, all] = [start + 1, start + items.length, total].map((number) => number.toLocaleString("en"));
  view.page = page;
  byId("rows").replaceChildren(...items.map(row));
  byId("range").textContent = total ? `${first}–${last} of ${all}` : "No case matches.";
  byId("previous-page").disabled = page === 0;
  byId("next-page").disabled = start + PAGE >= total;
  byId("previous-page").hidden = byId("next-page").hidden = total <= PAGE;
}

function row(item) {
  const opener = make("button", "link", item.id);
  const element = make(
    "tr",
    "",
    make("td", "result", badges(item)),
    make("td", "id", opener, item.tags.map((tag) => make("span", "tag", tag))),
    make("td", "model", item.model),
    ["turns", "cost", "seconds"].map((key) => make("td", `number ${key}`, figure(item[key]))),
    make("td", "said", make("p", "", (item.reason || item.attempts[0].output).slice(0, 400))),
  );
  element.addEventListener("click", () => {
    opener.focus(); // The dialog gives the focus back to where it found it.
    openCase(item, view.shown);
  });
  return element;
}

tabs.forEach((tab, at) => {
  tab.addEventListener("click", () => chooseSuite(at));
  tab.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move) return;
    const next = (at + move + tabs.length) % tabs.length;
    chooseSuite(next);
    tabs[next].focus();
  });
});
for (const heading of headings) {
  heading.addEventListener("click", () => {
    const largestFirst = heading.classList.contains("number");
    view.direction = heading.dataset.sort === view.sort ? -view.direction : largestFirst ? -1 : 1;
    view.sort = heading.dataset.sort;
    select();
  });
}
for (const panel of panels) {
  panel.addEventListener("click", (event) => {
    const [model, place] = event.target.closest("[data-case]")?.dataset.case.split(" ") ?? [];
    if (place) openCase(view.models[model][place], view.shown);
  });
}
for (const id of ["search", "model", "tag"]) byId(id).addEventListener("input", select);
byId("previous-page").addEventListener("click", () => showPage(view.page - 1));
byId("next-page").addEventListener("click", () => showPage(view.page + 1));
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || dialog.open || event.target === byId("search")) return;
  event.preventDefault();
  byId("search").focus();
});

if (tabs.length) {
  const firstWith = (decision) => tabs.find((tab) => tab.dataset.decision === decision);
  chooseSuite(tabs.indexOf(firstWith("failed") ?? firstWith("undecided") ?? tabs[0]));
  byId("cases").hidden = false;
}
