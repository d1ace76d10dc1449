// Searching for a phrase, and marking it in text.
const SNIPPET_BEFORE = 24;
const SNIPPET_LENGTH = 300;

/** What finds `phrase` in any case and with any spacing, or null when there is nothing to look for. */
function patternFor(phrase = "") {
  const words = phrase.split(/\s+/).filter(Boolean);
  const escaped = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return words.length ? new RegExp(escaped.join("\\s+"), "gi") : null;
}

const holds = (text, pattern) => text.search(pattern) >= 0;

function textsOfSample({ error, output, checks, entries }) {
  return [error, output, ...checks.map(([, name, reason]) => `${name}: ${reason}`), ...entries.map(([, text]) => text)];
}

/** The first of a case's texts that holds the phrase. */
function findIn(item, pattern) {
  item.texts ??= [item.reason, ...item.samples.flatMap(textsOfSample), item.input, item.expected ?? "", item.id, ...item.tags];
  return item.texts.find((text) => holds(text, pattern));
}

/** The start of `text` or, if it holds the phrase, the part around that. */
function snippet(text, pattern) {
  const start = pattern ? Math.max(text.search(pattern) - SNIPPET_BEFORE, 0) : 0;
  return [start > 0 && "…", marked(text.slice(start, start + SNIPPET_LENGTH), pattern)];
}

/** `text` as nodes, with the phrase marked, and with the range `changed` set off if one is given. */
function marked(text, pattern, changed = [0, 0]) {
  const found = pattern ? [...text.matchAll(pattern)].map(({ index, 0: phrase }) => [index, index + phrase.length]) : [];
  const cuts = [...new Set([0, ...found.flat(), ...changed, text.length])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, at) => {
    const covers = ([from, to]) => from < end && end <= to;
    const piece = text.slice(cuts[at], end);
    const node = found.some(covers) ? make("mark", "", piece) : piece;
    return covers(changed) ? make("span", "changed", node) : node;
  });
}
