// Building elements. Text reaches the page only as text nodes: the page's policy forbids parsing a string as markup.
const byId = (id) => document.getElementById(id);
const { meanings, suites } = JSON.parse(byId("data").textContent);

/** An element with these children. Lists are flattened, and what is empty or false is left out. */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** An element that the style sheet colours by its kind, such as "broken" or "passed". */
function ofKind(kind, className, ...children) {
  const element = make("span", className, children);
  element.dataset.kind = kind;
  return element;
}

function badge(kind) {
  const element = ofKind(kind, "badge", kind === "undecided" ? "no verdict" : kind);
  element.title = meanings[kind] ?? "";
  return element;
}

function link(href, ...children) {
  return Object.assign(make("a", "", children), { href });
}

const note = (...children) => children.flat().some(Boolean) && make("span", "note", children);
const badges = (item) => [item.decision, ...item.labels].map(badge);
const grouped = (number) => number.toLocaleString("en");

/** Fills a drop-down from pairs of a value and its label. */
function fillSelect(element, options, chosen) {
  element.replaceChildren(...options.map(([value, label]) => new Option(label, value, false, value === chosen)));
  return element;
}
