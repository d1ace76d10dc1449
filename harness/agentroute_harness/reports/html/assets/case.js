// One case, in a dialog: this run beside the baseline, then each repeat's checks and transcript.
const dialog = byId("case");
const SPEAKERS = { user: "User", model: "Model", call: "Tool call", result: "Result", error: "Error", retry: "Runtime" };
let neighbours = {};

function openCase(item, list) {
  const at = list.indexOf(item);
  neighbours = at < 0 ? { list } : { list, previous: list[at - 1], next: list[at + 1] };
  byId("case-title").replaceChildren(make("span", "", item.id), ...badges(item));
  byId("case-place").textContent = [item.suite, item.model, ...item.tags].filter(Boolean).join(" · ");
  const body = byId("case-body");
  body.replaceChildren(
    block("Input", make("pre", "", item.input)),
    item.expected === null ? "" : block("Expected", make("pre", "", item.expected)),
    comparison(item),
    repeats(item),
  );
  for (const side of ["previous", "next"]) byId(`${side}-case`).disabled = !neighbours[side];
  if (!dialog.open) dialog.showModal();
  if (document.activeElement.disabled || !dialog.contains(document.activeElement)) body.focus();
  body.scrollTop = 0;
}

const badges = (item) => [badge(item.decision), badge(item.change), badge(item.flaky && "flaky")].filter(Boolean);
const block = (title, ...content) => make("section", "", make("h3", "", title), ...content);

function comparison(item) {
  const old = item.baseline;
  const [first] = item.attempts;
  const which = item.attempts.length > 1 ? " of repeat 1" : "";
  const rows = [
    ["Result", [badge(item.decision), note(item.passes)], old && [badge(old.decision), note(old.passes)]],
    ["Turns", figure(item.turns), old?.turns],
    ["Cost", figure(item.cost), old?.cost],
    [`Tools${which}`, item.tools || note("none"), old?.tools || note("none")],
    [`Output${which}`, make("pre", "", first.error || first.output), make("pre", "", old?.output)],
  ];
  const head = make("tr", "", make("td"), make("th", "", "This run"), old && make("th", "", "Baseline"));
  const body = rows.map(([name, now, was]) =>
    make("tr", "", make("th", "", name), make("td", "", now), old && make("td", "", was)),
  );
  return make("table", "comparison", make("thead", "", head), make("tbody", "", body));
}

function repeats({ attempts }) {
  const shown = make("div", "attempt");
  const buttons = attempts.map((attempt, at) =>
    button("", [make("span", `mark ${attempt.status}`), `Repeat ${at + 1}`], () => show(at)),
  );
  function show(at) {
    press(buttons, buttons[at]);
    shown.replaceChildren(...attemptBlocks(attempts[at], at).filter(Boolean));
  }
  show(Math.max(attempts.findIndex((attempt) => attempt.status !== "passed"), 0));
  return make("div", "attempt", attempts.length > 1 && make("div", "segments", buttons), shown);
}

function attemptBlocks({ error, output, checks, judge, runs }, at) {
  return [
    // The first repeat's stands beside the baseline's.
    at > 0 && block(error ? "Error" : "Output", make("pre", "", error || output)),
    checks.length && block("Checks", make("ul", "checks", checks.map(check)), note(judge && `Judge: ${judge}`)),
    runs.length && block("Transcript", runs.map(transcript)),
  ];
}

function check([passed, name, reason, score]) {
  const words = make("div", "", make("strong", "", name), note(score), reason && make("p", "", reason));
  return make("li", "", badge(passed ? "passed" : "failed"), words);
}

function transcript([agent, usage, entries]) {
  const lines = entries.map(([speaker, text, aside]) =>
    make("li", speaker, note(SPEAKERS[speaker]), make("div", "", make("pre", "", text), note(aside))),
  );
  return make("article", "run", make("header", "", make("strong", "", agent), note(usage)), make("ol", "", lines));
}

function step(side) {
  if (neighbours[side]) openCase(neighbours[side], neighbours.list);
}

byId("previous-case").addEventListener("click", () => step("previous"));
byId("next-case").addEventListener("click", () => step("next"));
byId("close").addEventListener("click", () => dialog.close());
dialog.addEventListener("mousedown", (event) => event.target === dialog && dialog.close());
dialog.addEventListener("keydown", (event) => {
  if (!event.altKey && !event.metaKey && !event.shiftKey) step({ ArrowLeft: "previous", ArrowRight: "next" }[event.key]);
});
