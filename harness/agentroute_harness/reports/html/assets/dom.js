// Text reaches the page only as text nodes. The page's policy forbids every way of parsing a string as markup.
const byId = (id) => document.getElementById(id);

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.flat().filter(Boolean));
  return element;
}

function button(className, label, onClick) {
  const element = make("button", className, label);
  element.type = "button";
  element.addEventListener("click", onClick);
  return element;
}

const badge = (kind) => kind && make("span", `badge ${kind}`, kind === "undecided" ? "no verdict" : kind);
const note = (text) => text && make("span", "note", text);

function figure([, text, moved, tone]) {
  return [text, moved && make("span", `delta ${tone}`, moved)];
}

function press(buttons, chosen) {
  for (const each of buttons) each.setAttribute("aria-pressed", each === chosen);
}

byId("theme").hidden = false;
byId("theme").addEventListener("click", () => {
  const root = document.documentElement;
  const now = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.dataset.theme = now === "dark" ? "light" : "dark";
});
