// One case, in a dialog: its evidence, and one of its samples beside the baseline's, another sample or another model's.
const dialog = byId("case");
let neighbours = {};

/** The address parts that open a case, and leave the choice of sample to it. */
const opening = (item) => ({ ...NO_CASE, suite: item.model.suite.name, case: item.id, on: item.model.key });
const sameCaseOn = (model, item) => model.cases.find((other) => other.id === item.id);

/** Shows the case that the address names, or closes the dialog. `listed` are the cases that the arrows walk. */
function showCase(suite, address, listed) {
  const model = suite.models.find(({ key }) => key === address.on) ?? suite.models[0];
  const item = model.cases.find(({ id }) => id === address.case);
  if (!item) {
    dialog.close();
    return;
  }
  const at = listed.indexOf(item);
  const isAnother = item !== neighbours.current;
  neighbours = at < 0 ? { current: item } : { current: item, previous: listed[at - 1], next: listed[at + 1] };
  const [body, pattern, focused] = [byId("case-body"), patternFor(address.q), document.activeElement.id];
  byId("case-title").replaceChildren(make("span", "", item.id), ...badges(item));
  byId("case-place").textContent = [...new Set([suite.name, model.name]), ...item.tags].join(" · ");
  body.replaceChildren(make("div", "blocks", evidence(item), question(item, pattern), samples(item, address, pattern)));
  for (const side of ["previous", "next"]) byId(`${side}-case`).disabled = !neighbours[side];
  if (!dialog.open) dialog.showModal();
  const control = byId(focused);
  (dialog.contains(control) && !control.disabled ? control : body).focus({ preventScroll: true });
  if (isAnother) body.scrollTop = 0;
}

const block = (title, ...content) => make("section", "", make("h3", "", title), content);

function evidence(item) {
  const tallies = item.evidence.join(" · ").replace(/^./, (letter) => letter.toUpperCase());
  const explained = item.labels.map((label) => meanings[label]).join(" ");
  return (tallies || explained) && make("section", "evidence", make("strong", "", tallies), note(explained));
}

function question({ input, expected }, pattern) {
  const text = (title, value) => block(title, make("pre", "well", marked(value, pattern)));
  return make("div", "sides", text("Input", input), expected !== null && text("Expected", expected));
}

function samples(item, address, pattern) {
  const at = chosenSample(item, address, pattern);
  const choices = besideChoices(item, at);
  const key = choices.has(address.beside) ? address.beside : defaultBeside(item, at, address);
  const own = { name: key.startsWith("model:") ? item.model.name : "This run", sample: item.samples[at] };
  const sides = choices.get(key).sample ? [choices.get(key), own] : [own];
  const row = (cell) => make("div", "sides", sides.map((side) => make("div", "", cell(side))));
  const [left, right] = sides.map(({ sample }) => sample.entries);
  const names = sides.map(({ name, sample }) => `${key.startsWith("sample:") ? sample.title : name} · `);
  return [
    key !== "baseline" && item.baseline?.problem && keptByBaseline(item.baseline),
    make("div", "choosers", besideChooser(choices, key), sampleChooser(item, at)),
    row((side) => summary(side, pattern)),
    sides.some(({ sample }) => sample.entries.length) &&
      block("Conversation", right ? conversations(left, right, names, pattern) : conversation(left, pattern)),
    item.baseline && !item.baseline.problem && !item.earlier && keptByBaseline(item.baseline),
  ];
}

/** The place of the sample to show: the one in the address, one that holds the phrase, or the most telling. */
function chosenSample(item, address, pattern) {
  if (item.samples[address.sample - 1]) return address.sample - 1;
  const holdsPhrase = (at) => pattern && textsOfSample(item.samples[at]).some((text) => holds(text, pattern));
  return [item.telling, ...item.samples.keys()].find(holdsPhrase) ?? item.telling;
}

/** What can stand beside a sample, by its part of the address. */
function besideChoices(item, shown) {
  const choices = new Map();
  if (item.earlier) choices.set("baseline", { label: "The baseline's recording", name: "Baseline", sample: item.earlier });
  for (const model of item.model.suite.models) {
    const other = model !== item.model && sameCaseOn(model, item);
    if (!other) continue;
    // A sample that came out as its case did, so that a flaky case is not shown by its exception.
    const sample = other.samples.find(({ status }) => status === other.decision) ?? other.samples[other.telling];
    choices.set(`model:${model.key}`, { label: model.name, name: model.name, sample });
  }
  item.samples.forEach((sample, at) => {
    if (at !== shown) choices.set(`sample:${at + 1}`, { label: `${sample.title}, ${sample.status}`, name: "This run", sample });
  });
  return choices.set("nothing", { label: "Nothing" });
}

/** The likeliest explanation of a sample: one that came out the other way. */
function defaultBeside(item, shown, address) {
  const rival = item.opposite && `model:${item.opposite}`;
  const hasPassed = ({ status }) => status === "passed";
  const contrary = item.samples.findIndex((sample) => hasPassed(sample) !== hasPassed(item.samples[shown]));
  if (rival && address.show === "differ") return rival;
  if (item.earlier) return "baseline";
  return contrary >= 0 ? `sample:${contrary + 1}` : rival || "nothing";
}

function besideChooser(choices, chosen) {
  if (choices.size === 1) return null;
  const options = [...choices].map(([key, { label }]) => [key, label]);
  const select = Object.assign(fillSelect(make("select"), options, chosen), { id: "beside" });
  select.addEventListener("change", () => stay({ beside: select.value }));
  return make("label", "", note("Compare with"), select);
}

function sampleChooser(item, shown) {
  const buttons = item.samples.map(({ title, status }, at) => {
    const button = make("button", "", ofKind(status, "mark"), `${at + 1}`);
    Object.assign(button, { id: `sample-${at + 1}`, type: "button", title: `${title}: ${status}` });
    button.setAttribute("aria-label", button.title);
    button.setAttribute("aria-pressed", at === shown);
    button.addEventListener("click", () => stay({ sample: at + 1 }));
    return button;
  });
  const [repeats, further] = [buttons.slice(0, item.model.repeats), buttons.slice(item.model.repeats)];
  const choices = make("div", "segments", repeats, further.length > 0 && note("further:"), further);
  return buttons.length > 1 && make("div", "", note("Sample"), choices);
}

/** The head of one side: whose sample it is, how it was graded, and what the target returned or raised. */
function summary({ name, sample }, pattern) {
  const { title, status, facts, checks, error, output, entries } = sample;
  const isLastWord = output === entries.at(-1)?.[1];
  const outcome = (heading, text) => block(heading, make("pre", "well", marked(text, pattern)));
  return make(
    "article",
    "summary",
    make("header", "", make("strong", "", name), title !== name && note(title), status && badge(status)),
    facts.map((fact) => make("p", "note", fact)),
    checks.length > 0 && make("ul", "checks", checks.map((each) => check(each, pattern))),
    error && outcome("Error", error),
    output && !isLastWord && outcome("Output", output),
  );
}

function check([verdict, name, reason, aside], pattern) {
  const why = reason && make("p", "", marked(reason, pattern));
  return make("li", "", badge(verdict), make("div", "", make("strong", "", marked(name, pattern)), note(aside), why));
}

/** The baseline's own summary of a case, for when its conversation is not in the page. */
function keptByBaseline({ problem, figures, tools, output }) {
  return make(
    "section",
    "kept",
    make("h3", "", "In the baseline"),
    problem && make("p", "problem", problem),
    make("p", "note", `${figures} · tools: ${tools || "none"}`),
    output && make("p", "note", "Its output began: ", make("q", "", output)),
  );
}

function step(side) {
  if (neighbours[side]) stay(opening(neighbours[side]));
}

const closeCase = () => go(NO_CASE);

byId("previous-case").addEventListener("click", () => step("previous"));
byId("next-case").addEventListener("click", () => step("next"));
byId("close").addEventListener("click", closeCase);
// Esc closes the dialog by itself, and the address has to follow.
dialog.addEventListener("close", () => !dialog.open && "case" in readAddress() && closeCase());
dialog.addEventListener("mousedown", (event) => event.target === dialog && closeCase());
dialog.addEventListener("keydown", (event) => {
  if (event.altKey || event.metaKey || event.shiftKey || event.target.tagName === "SELECT") return;
  step({ ArrowLeft: "previous", ArrowRight: "next" }[event.key]);
});
