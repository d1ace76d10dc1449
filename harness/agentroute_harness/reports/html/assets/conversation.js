// A conversation, or two side by side with their differences marked. An entry is [speaker, text, note].
const SPEAKERS = {
  agent: "Agent", user: "User", model: "Model", call: "Tool call", result: "Result", error: "Error", retry: "Runtime",
};

function conversation(entries, pattern) {
  return entries.map((entry) => make("div", "sides", entryCell(entry, pattern)));
}

function conversations(left, right, names, pattern) {
  const pairs = align(left, right);
  const differs = ([one, other]) => one?.[1] !== other?.[1];
  const first = pairs.find(differs);
  // Wording nearly always differs between samples, so the first difference in what the agent did is named too.
  const firstCall = pairs.find((pair) => differs(pair) && (pair[0] ?? pair[1])[0] === "call");
  const rows = pairs.map((pair) => {
    const ranges = pair[0] && pair[1] ? changedRanges(pair[0][1], pair[1][1]) : [];
    const cells = pair.map((entry, side) => entryCell(entry, pattern, ranges[side], names[side]));
    const flag = pair === first ? "First difference" : pair === firstCall && "First difference in tool calls";
    const kind = !differs(pair) ? "same" : flag ? "differs first" : "differs";
    return make("div", `sides ${kind}`, flag && make("p", "flag", flag), cells);
  });
  return first ? rows : [make("p", "note", "The two conversations are the same."), rows];
}

function entryCell(entry, pattern, changed, sideName) {
  if (!entry) return make("div", "entry absent");
  const [speaker, text, aside] = entry;
  const who = make("span", "note speaker", make("span", "side-name", sideName), SPEAKERS[speaker]);
  return make("div", `entry ${speaker}`, who, make("div", "", make("pre", "", marked(text, pattern, changed)), note(aside)));
}

/** Pairs the entries that play the same part, so that one more tool call does not shift all that follows. */
function align(left, right) {
  const part = ([speaker, text]) => (speaker === "call" ? text.split("(", 1)[0] : ` ${speaker}`);
  const [leftParts, rightParts] = [left.map(part), right.map(part)];
  // longest[i][j] is how many pairs can be made of left from i on and right from j on.
  const longest = Array.from({ length: left.length + 1 }, () => new Uint32Array(right.length + 1));
  for (let i = left.length - 1; i >= 0; i--) {
    for (let j = right.length - 1; j >= 0; j--) {
      const skipping = Math.max(longest[i + 1][j], longest[i][j + 1]);
      longest[i][j] = leftParts[i] === rightParts[j] ? longest[i + 1][j + 1] + 1 : skipping;
    }
  }
  const pairs = [];
  let [i, j] = [0, 0];
  while (i < left.length || j < right.length) {
    const hasBoth = i < left.length && j < right.length;
    // Two entries also share a row when that costs no better pair, as when one tool is called for another.
    const isSwap = hasBoth && left[i][0] === right[j][0] && longest[i][j] === longest[i + 1][j + 1];
    if (hasBoth && (leftParts[i] === rightParts[j] || isSwap)) pairs.push([left[i++], right[j++]]);
    else if (j === right.length || (hasBoth && longest[i + 1][j] >= longest[i][j + 1])) pairs.push([left[i++], null]);
    else pairs.push([null, right[j++]]);
  }
  return pairs;
}

/** For each of two texts, the range from the first word that differs to the last. */
function changedRanges(...texts) {
  const [one, other] = texts.map((text) => text.match(/[\p{L}\p{M}\p{N}_]+|[^]/gu) ?? []);
  const shorter = Math.min(one.length, other.length);
  let [opening, ending] = [0, 0];
  while (opening < shorter && one[opening] === other[opening]) opening++;
  while (opening + ending < shorter && one.at(-1 - ending) === other.at(-1 - ending)) ending++;
  return [one, other].map((words) => [opening, words.length - ending].map((end) => words.slice(0, end).join("").length));
}
