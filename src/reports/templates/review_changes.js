// The corrections. Each function returns a change, or null where it would do nothing, and alters nothing itself.
// A change replaces `count` links from `at` on with `links`, and may give sentences new `texts`.

const SIDES = [0, 1];
const byNumber = (a, b) => a - b;
const isEmpty = (sides) => !sides[0].length && !sides[1].length;
const inOrder = (sides) => sides.map((side) => [...side].sort(byNumber));

// What a person has judged is confirmed, so that aligning the file again keeps it.
const judged = (...links) => links.filter((sides) => !isEmpty(sides)).map((sides) => (
  { sides: inOrder(sides), score: 1, confirmed: true }
));
// What a correction leaves over has been read by nobody, and scored by no model.
const leftOver = (sides) => (isEmpty(sides) ? [] : [{ sides: inOrder(sides), problems: ["not reviewed"] }]);

function merge({ links }, at, other = at + 1) {
  if (!links[other] || other === at) return null;
  const [first, last] = [at, other].sort(byNumber);
  const [joined] = judged(SIDES.map((side) => [...links[first].sides[side], ...links[last].sides[side]]));
  joined.others = links[first].others || links[last].others;
  return { at: first, count: last - first + 1, links: [joined, ...links.slice(first + 1, last)] };
}

function split({ links }, at) {
  const { sides, others } = links[at];
  const rest = sides.map((side) => side.slice(1)), [first] = judged(sides.map((side) => side.slice(0, 1)));
  return isEmpty(rest) ? null : { at, count: 1, links: [{ ...first, others }, ...leftOver(rest)] };
}

function unlink({ links }, at) {
  const [source, target] = links[at].sides;
  if (source.length + target.length < 2) return null;
  return { at, count: 1, links: judged(...source.map((i) => [[i], []]), ...target.map((j) => [[], [j]])) };
}

function pushDown({ links }, at, side) {
  const [own, next] = [links[at], links[at + 1]].map((link) => (link?.sides ?? [[], []]).map((each) => [...each]));
  if (!own[side].length) return null;
  next[side].push(own[side].pop());
  const made = [judged(own), leftOver(next)].flatMap((some, place) => (
    some.map((link) => ({ ...link, others: links[at + place]?.others }))
  ));
  return { at, count: links[at + 1] ? 2 : 1, links: made };
}

function confirmLink({ links }, at) {
  return links[at].confirmed ? null : { at, count: 1, links: [{ ...links[at], score: 1, confirmed: true }] };
}

// The link gets back what the model said of it, if the model made it.
function takeBack({ links, given }, at) {
  const { sides, others, confirmed } = links[at];
  const models = given.links.find((link) => !link.confirmed && link.sides.join("|") === sides.join("|"));
  return confirmed ? { at, count: 1, links: [models ?? { ...leftOver(sides)[0], others }] } : null;
}

function rewrite({ links }, at, texts) {
  return texts.length ? { at, count: 1, links: [{ ...judged(links[at].sides)[0], others: links[at].others }], texts } : null;
}

function startAgain({ links, sides, given }) {
  const texts = SIDES.flatMap((side) => given.sides[side].flatMap((text, index) => (
    text === sides[side][index] ? [] : [{ side, index, text }]
  )));
  const isAsGiven = !texts.length && JSON.stringify(links) === JSON.stringify(given.links);
  return isAsGiven ? null : { at: 0, count: links.length, links: given.links, texts };
}

// Returns the change that undoes it.
function apply(alignment, change) {
  const texts = (change.texts ?? []).map(({ side, index, text }) => {
    const before = alignment.sides[side][index];
    alignment.sides[side][index] = text;
    return { side, index, text: before };
  });
  const { links } = alignment, end = change.at + change.count;
  alignment.links = links.slice(0, change.at).concat(change.links, links.slice(end));
  return { at: change.at, count: change.links.length, links: links.slice(change.at, end), texts };
}
