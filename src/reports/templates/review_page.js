// The table, the selection and the keys. Users' text is only ever set as text.

const alignments = JSON.parse(document.getElementById("documents").textContent);
const tables = [...document.querySelectorAll("tbody.links")];
const done = []; // each has the number of its document, a change, and the change that undoes it
let selected = null, marked = null, editing = null, isStored = true;

const isDoubtful = (link) => !link.confirmed && (link.score < DOUBTFUL_BELOW || link.problems?.length > 0);
const placeOf = (row) => [tables.indexOf(row.parentNode), row.sectionRowIndex];
const element = (name, properties, ...children) => {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
};

function rowOf(alignment, link) {
  const cells = SIDES.map((side) => element(
    "td", { lang: alignment.languages[side], dir: alignment.directions[side] },
    ...link.sides[side].map((index) => element(
      "p", {}, element("span", { className: "line" }, String(index + 1)), alignment.sides[side][index],
    )),
  ));
  const problems = (link.problems ?? []).map((problem) => element("p", { className: "problem" }, problem));
  const confidence = link.confirmed ? "confirmed" : link.score.toFixed(2) + (link.score < DOUBTFUL_BELOW ? " ?" : "");
  const row = element(
    "tr", {}, ...cells, element("td", {}, confidence), element("td", {}, link.similarity?.toFixed(2) ?? " ", ...problems),
  );
  row.classList.toggle("doubtful", isDoubtful(link));
  row.classList.toggle("confirmed", Boolean(link.confirmed));
  row.classList.toggle("null", link.sides.some((side) => !side.length));
  return row;
}

function select(row, scroll = true) {
  if (!row) return;
  selected?.classList.remove("selected");
  selected = row;
  row.classList.add("selected");
  if (scroll) row.scrollIntoView({ block: "nearest" });
}

function mark(row) {
  marked?.classList.remove("marked");
  marked = row === marked ? null : row;
  marked?.classList.add("marked");
}

// Applies a change to the data and to the table, and returns the change that undoes it.
function show(number, change) {
  const undoing = apply(alignments[number], change), table = tables[number];
  for (let count = 0; count < change.count; count++) table.rows[change.at].remove();
  const following = table.rows[change.at] ?? null;
  change.links.forEach((link) => table.insertBefore(rowOf(alignments[number], link), following));
  mark(null);
  select(table.rows[change.at]);
  return undoing;
}

function report() {
  const doubtful = alignments.reduce((count, { links }) => count + links.filter(isDoubtful).length, 0);
  const warning = isStored ? "" : " This browser keeps nothing for the page, so save before you close it.";
  document.getElementById("status").textContent = `Doubtful links: ${doubtful}. Changes: ${done.length}.${warning}`;
}

function store() {
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(done.map(({ number, change }) => ({ number, change }))));
    isStored = true;
  } catch {
    isStored = false;
  }
  report();
}

function correct(correction, ...more) {
  if (!selected) return;
  const [number, at] = placeOf(selected), change = correction(alignments[number].links, at, ...more);
  if (!change) return;
  done.push({ number, change, undoing: show(number, change) });
  store();
}

function undo() {
  const last = done.pop();
  if (last) show(last.number, last.undoing);
  store();
}

function mergeSelected() {
  correct(merge, marked && marked.parentNode === selected.parentNode ? marked.sectionRowIndex : undefined);
}

function step(by, selector = "tr") {
  const wanted = document.getElementById("only").checked ? "tr.doubtful" : selector;
  const rows = [...document.querySelectorAll(`tbody.links > :is(${wanted}, .selected)`)];
  const place = rows.indexOf(selected) + by;
  select(rows[place] ?? (selector === "tr" ? null : rows[0]));
}

function beginEditing() {
  if (!selected || editing) return;
  const [number, at] = placeOf(selected), alignment = alignments[number];
  editing = SIDES.flatMap((side) => {
    const boxes = alignment.links[at].sides[side].map((index) => {
      const box = element("textarea", { value: alignment.sides[side][index], ariaLabel: `Line ${index + 1}` });
      return { side, index, box, before: box.value };
    });
    selected.cells[side].replaceChildren(...boxes.map(({ box }) => box));
    return boxes;
  });
  editing[0].box.focus();
}

function endEditing(keep) {
  if (!editing) return;
  const changed = editing.filter(({ box, before }) => keep && box.value !== before);
  const [number, at] = placeOf(selected), row = rowOf(alignments[number], alignments[number].links[at]);
  editing = null;
  selected.replaceWith(row);
  select(row, false);
  correct(rewrite, changed.map(({ side, index, box }) => ({ side, index, text: box.value })));
}

// A key is known by its place too, so that it works under an Arabic layout.
const ACTIONS = [
  ["Next doubtful", "n", () => step(1, "tr.doubtful")],
  ["Confirm", "c", () => correct(confirm)],
  ["Merge with next", "m", mergeSelected],
  ["Mark to merge with", "x", () => mark(selected)],
  ["Split", "s", () => correct(split)],
  ["Unlink", "u", () => correct(unlink)],
  ["Source sentence down", "1", () => correct(pushDown, 0)],
  ["Target sentence down", "2", () => correct(pushDown, 1)],
  ["Edit", "e", beginEditing],
  ["Undo", "z", undo],
  ["Save JSON Lines", "w", () => download("corrected.jsonl", asJsonLines(alignments))],
  ["Save TMX", "t", () => download("corrected.tmx", asTmx(alignments))],
];
const KEYS = {
  ...Object.fromEntries(ACTIONS.map(([, key, act]) => [key, act])),
  j: () => step(1), arrowdown: () => step(1), k: () => step(-1), arrowup: () => step(-1),
};

function onKey(event) {
  if (editing) {
    if (event.isComposing || (event.key !== "Enter" && event.key !== "Escape")) return;
    event.preventDefault();
    endEditing(event.key === "Enter");
    return;
  }
  const key = /^[ -~]+$/.test(event.key) ? event.key.toLowerCase() : event.code.replace(/^(Key|Digit)/, "").toLowerCase();
  const act = event.ctrlKey || event.metaKey ? { z: undo, s: KEYS.w }[key] : KEYS[key];
  if (!act || event.altKey) return;
  event.preventDefault();
  act();
}

function restore() {
  try {
    for (const { number, change } of JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "[]")) {
      done.push({ number, change, undoing: apply(alignments[number], change) });
    }
  } catch {
    isStored = false;
  }
}

restore();
alignments.forEach((alignment, number) => {
  alignment.links.forEach((link) => tables[number].append(rowOf(alignment, link)));
  tables[number].addEventListener("click", (event) => {
    const row = event.target.closest("tr");
    if (row === selected) return;
    endEditing(true);
    select(row, false);
  });
  tables[number].addEventListener("dblclick", beginEditing);
});
for (const [name, key, act] of ACTIONS) {
  const onclick = () => { endEditing(true); act(); };
  document.getElementById("actions").append(element("button", { onclick }, `${name} `, element("kbd", {}, key)), " ");
}
addEventListener("keydown", onKey);
addEventListener("beforeunload", (event) => { if (done.length && !isStored) event.preventDefault(); });
select(document.querySelector("tbody.links > tr"), false);
report();
