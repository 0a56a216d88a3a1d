// The table, the selection and the keys. Users' text is only ever set as text.

const alignments = JSON.parse(document.getElementById("documents").textContent);
for (const each of alignments) each.given = { links: each.links, sides: each.sides.map((side) => [...side]) };
const tables = [...document.querySelectorAll("table.alignment")], only = document.getElementById("only");
const rowsOf = alignments.map(() => []); // of each document, in the order of its links
const ROWS_A_GROUP = 100; // the browser lays out and draws again only the group that changed
let selected = null, marked = null, revealed = null, editing = null;

const isDoubtful = (link) => !link.confirmed && (link.score < DOUBTFUL_BELOW || link.problems?.length > 0);
function placeOf(row) {
  const number = tables.indexOf(row.closest("table"));
  return [number, rowsOf[number].indexOf(row)];
}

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
  const confidence = link.confirmed ? "confirmed" : (link.score?.toFixed(2) ?? " ") + (link.score < DOUBTFUL_BELOW ? " ?" : "");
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
  reveal(null);
  remember("-place", placeOf(row));
  if (scroll) row.scrollIntoView({ block: "nearest" });
}

function reveal(row) {
  revealed?.classList.remove("revealed");
  revealed = row;
  row?.classList.add("revealed");
}

function mark(row) {
  marked?.classList.remove("marked");
  marked = row === marked ? null : row;
  marked?.classList.add("marked");
}

// Applies a change to the data and to the table, and returns the change that undoes it.
function show(number, change) {
  const undoing = apply(alignments[number], change), rows = rowsOf[number], end = change.at + change.count;
  const made = change.links.map((link) => rowOf(alignments[number], link));
  made.forEach((row) => rows[change.at].before(row)); // every change replaces at least one link
  rows.slice(change.at, end).forEach((row) => row.remove());
  rowsOf[number] = rows.slice(0, change.at).concat(made, rows.slice(end));
  mark(null);
  select(made[0]);
  return undoing;
}

function report(notice = "") {
  const doubtful = alignments.reduce((count, { links }) => count + links.filter(isDoubtful).length, 0);
  const warning = isStored ? "" : " This browser keeps nothing for the page, so save before you close it.";
  document.getElementById("status").textContent = `Doubtful links: ${doubtful}. Changes: ${done.length}.${warning} ${notice}`;
}

// A key that was meant for an older state of the links does nothing.
function isOutOfDate() {
  const wasBehind = catchUp(show);
  if (wasBehind) report("Another tab made changes, which are shown now.");
  return wasBehind;
}

function perform(number, change) {
  done.push({ number, change, undoing: show(number, change) });
  store();
  report();
}

function correct(correction, ...more) {
  if (!selected || isOutOfDate()) return;
  const [number, at] = placeOf(selected), change = correction(alignments[number], at, ...more);
  if (!change) return;
  undone = [];
  perform(number, change);
}

function undo() {
  if (isOutOfDate() || !done.length) return;
  const last = done.pop();
  show(last.number, last.undoing);
  undone.push(withoutUndoing(last));
  store();
  report();
}

function redo() {
  if (isOutOfDate() || !undone.length) return;
  const { number, change } = undone.pop();
  perform(number, change);
}

// A link that is hidden is shown before anything is done to it.
function withTheNext(correction, ...more) {
  if (!selected) return;
  const [number, at] = placeOf(selected), next = rowsOf[number][at + 1];
  if (!next || !only.checked || next.matches(".doubtful, .revealed, .marked")) return correct(correction, ...more);
  reveal(next);
  report("The next link was hidden. Read it, and press the key again.");
}

function mergeSelected() {
  if (marked && placeOf(marked)[0] === placeOf(selected)[0]) correct(merge, placeOf(marked)[1]);
  else withTheNext(merge);
}

function step(by, selector = "tr") {
  const rows = [...document.querySelectorAll(`tbody.links > :is(${only.checked ? "tr.doubtful" : selector}, .selected)`)];
  const place = rows.indexOf(selected) + by;
  select(rows[place] ?? (selector === "tr" ? null : rows[0]));
}

function selectSentence(number, { side, index }) {
  select(rowsOf[number][alignments[number].links.findIndex((link) => link.sides[side].includes(index))], false);
}

const editedTexts = () => editing.filter(({ box, before }) => box.value !== before).map(({ side, index, box }) => (
  { side, index, text: box.value }
));

function beginEditing(draft = []) {
  if (!selected || editing) return;
  const [number, at] = placeOf(selected), alignment = alignments[number];
  const oninput = () => remember("-draft", { number, texts: editedTexts() });
  editing = SIDES.flatMap((side) => {
    const boxes = alignment.links[at].sides[side].map((index) => {
      const box = element("textarea", { value: alignment.sides[side][index], ariaLabel: `Line ${index + 1}`, oninput });
      const before = box.value;
      box.value = draft.find((each) => each.side === side && each.index === index)?.text ?? before;
      return { side, index, box, before };
    });
    selected.cells[side].replaceChildren(...boxes.map(({ box }) => box));
    return boxes;
  });
  editing[0].box.focus();
}

function endEditing(keep) {
  if (!editing) return;
  const texts = keep ? editedTexts() : [];
  const [number, at] = placeOf(selected), row = rowOf(alignments[number], alignments[number].links[at]);
  editing = null;
  selected.replaceWith(row);
  rowsOf[number][at] = row;
  select(row, false);
  if (isOutOfDate() && texts.length) selectSentence(number, texts[0]); // a text stays right whatever its link became
  correct(rewrite, texts);
  remember("-draft", null);
}

function save(suffix, written) {
  isOutOfDate();
  download(`${NAME}.corrected.${suffix}`, written(alignments));
}

// A key is known by its place too, so that it works under an Arabic layout.
const ACTIONS = [
  ["Next doubtful", "n", () => step(1, "tr.doubtful")],
  ["Confirm", "c", () => correct(confirmLink)],
  ["Take back", "d", () => correct(takeBack)],
  ["Merge with next", "m", mergeSelected],
  ["Mark to merge with", "x", () => mark(selected)],
  ["Split", "s", () => correct(split)],
  ["Unlink", "u", () => correct(unlink)],
  ["Source sentence down", "1", () => withTheNext(pushDown, 0)],
  ["Target sentence down", "2", () => withTheNext(pushDown, 1)],
  ["Edit", "e", () => beginEditing()],
  ["Undo", "z", undo],
  ["Redo", "y", redo],
  ["Start again", "0", () => correct(startAgain)],
  ["Save JSON Lines", "w", () => save("jsonl", asJsonLines)],
  ["Save TMX", "t", () => save("tmx", asTmx)],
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
  const act = event.ctrlKey || event.metaKey ? { z: event.shiftKey ? redo : undo, y: redo, s: KEYS.w }[key] : KEYS[key];
  if (!act || event.altKey) return;
  event.preventDefault();
  act();
}

function restorePlace() {
  const [number, at] = JSON.parse(recall("-place")) ?? [0, 0], draft = JSON.parse(recall("-draft"));
  select(rowsOf[number]?.[at] ?? document.querySelector("tbody.links > tr"), false);
  if (draft?.texts.length) {
    selectSentence(draft.number, draft.texts[0]);
    beginEditing(draft.texts);
  }
  if (number || at) selected.scrollIntoView({ block: "center" });
}

function showOnlyDoubtful() {
  document.body.classList.toggle("only", only.checked);
  remember("-only", only.checked);
  only.blur();
}

catchUp((number, change) => apply(alignments[number], change));
alignments.forEach((alignment, number) => {
  rowsOf[number] = alignment.links.map((link) => rowOf(alignment, link));
  for (let first = 0; first < rowsOf[number].length; first += ROWS_A_GROUP) {
    tables[number].append(element("tbody", { className: "links" }, ...rowsOf[number].slice(first, first + ROWS_A_GROUP)));
  }
  tables[number].addEventListener("click", (event) => {
    const row = event.target.closest("tbody > tr");
    if (!row || row === selected) return;
    endEditing(true);
    if (row.isConnected) select(row, false);
  });
  tables[number].addEventListener("dblclick", () => beginEditing());
});
for (const [name, key, act] of ACTIONS) {
  // A button that kept the focus would be pressed again by the space bar.
  const onclick = (event) => { event.currentTarget.blur(); endEditing(true); act(); };
  document.getElementById("actions").append(element("button", { onclick }, `${name} `, element("kbd", {}, key)), " ");
}
only.checked = recall("-only") === "true";
only.addEventListener("change", showOnlyDoubtful);
addEventListener("keydown", onKey);
addEventListener("storage", (event) => { if (event.key === STORAGE_KEY && !editing) isOutOfDate(); });
addEventListener("beforeunload", (event) => { if (!isStored && (done.length || editing)) event.preventDefault(); });
history.scrollRestoration = "manual";
showOnlyDoubtful();
restorePlace();
report();
