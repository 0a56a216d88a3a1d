// What was done and undone, which the browser keeps, and which all tabs of one page share.

const done = []; // each has the number of its document, a change, and the change that undoes it
let undone = [], isStored = true;
let lastSeen = null; // the stored changes, as this tab last read or wrote them

function recall(part) {
  try {
    return localStorage.getItem(STORAGE_KEY + part);
  } catch {
    isStored = false;
    return null;
  }
}

function remember(part, value) {
  try {
    localStorage.setItem(STORAGE_KEY + part, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

const withoutUndoing = ({ number, change }) => ({ number, change });

function store() {
  isStored = remember("", done.map(withoutUndoing));
  remember("-undone", undone);
  lastSeen = recall("");
}

// Takes on what another tab has stored, and says whether there was any. `show` applies a change and returns its undoing.
function catchUp(show) {
  const stored = recall("");
  if (stored === lastSeen) return false;
  const theirs = JSON.parse(stored ?? "[]");
  let shared = 0;
  while (shared < done.length && JSON.stringify(withoutUndoing(done[shared])) === JSON.stringify(theirs[shared])) shared++;
  for (const { number, undoing } of done.splice(shared).reverse()) show(number, undoing);
  for (const { number, change } of theirs.slice(shared)) done.push({ number, change, undoing: show(number, change) });
  undone = JSON.parse(recall("-undone") ?? "[]");
  lastSeen = stored;
  return true;
}
