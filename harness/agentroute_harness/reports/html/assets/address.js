// All that the page shows follows from its address, so any view can be reloaded, shared, and left with Back.
//
//   #suite=orders&model=…&tag=…&show=broken&q=a+phrase&sort=-cost&page=2   the table of cases
//   &case=late&on=MODEL&sample=2&beside=baseline                           an open case
//
// `beside` is "baseline", "sample:N", "model:MODEL" or "nothing". `tabs.py` writes such addresses too.
const NO_CASE = { case: null, on: null, sample: null, beside: null };

function readAddress() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** The present address with some parts changed. A part that is null is dropped. */
function addressWith(changes) {
  const parts = Object.entries({ ...readAddress(), ...changes }).filter(([, value]) => value !== null);
  // A bare "#" would scroll to the top.
  return `#${new URLSearchParams(parts).toString() || "show=all"}`;
}

/** Shows another view, from which Back returns to this one. */
function go(changes) {
  history.pushState(null, "", addressWith(changes));
  showPage();
}

/** Shows another view in place of this one, for steps too small to go back through. */
function stay(changes) {
  history.replaceState(null, "", addressWith(changes));
  showPage();
}
