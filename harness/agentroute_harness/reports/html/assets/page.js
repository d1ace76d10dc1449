// The page as a whole: it shows what the address asks for, whenever that changes.
const tabs = [...document.querySelectorAll(".tabs a")];
let table = { address: null, listed: [] };

function showPage() {
  const address = readAddress();
  const worst = (decision) => suites.find((suite) => suite.decision === decision);
  const suite = suites.find(({ name }) => name === address.suite) ?? worst("failed") ?? worst("undecided") ?? suites[0];
  const place = suites.indexOf(suite);
  tabs.forEach((tab, at) => tab.setAttribute("aria-current", at === place));
  for (const panel of document.querySelectorAll("[data-suite]")) panel.hidden = Number(panel.dataset.suite) !== place;
  // Opening a case leaves the rows alone, so that the focus can return to one.
  const tableAddress = `${place} ${addressWith({ ...NO_CASE, suite: null })}`;
  if (tableAddress !== table.address) table = { address: tableAddress, listed: showTable(suite, address) };
  showCase(suite, address, table.listed);
}

function switchTheme() {
  const root = document.documentElement;
  const now = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.dataset.theme = now === "dark" ? "light" : "dark";
}

addEventListener("hashchange", showPage);
byId("theme").addEventListener("click", switchTheme);
document.addEventListener("click", (event) => {
  const target = event.target.closest("a, [data-address]");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  // The browser would follow a link only after this event, too late to scroll to the table that it leads to.
  event.preventDefault();
  history.pushState(null, "", target.dataset.address ?? target.getAttribute("href"));
  showPage();
  if (target.classList.contains("to-table")) byId("cases").scrollIntoView();
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || dialog.open || event.target === byId("search")) return;
  event.preventDefault();
  byId("search").focus();
});

for (const suite of suites) {
  for (const model of suite.models) {
    model.suite = suite;
    for (const item of model.cases) item.model = model;
  }
}
byId("theme").hidden = false;
if (suites.length) {
  byId("cases").hidden = false;
  showPage();
}
