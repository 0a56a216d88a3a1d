// The corrections. Each function returns a change, or null where it would do nothing, and alters nothing itself.
// A change replaces `count` links from `at` on with `links`, and may give sentences new `texts`.

const SIDES = [0, 1];
const byNumber = (a, b) => a - b;
const isEmpty = (sides) => !sides[0].length && !sides[1].length;

// What a person has made or touched is confirmed, so that aligning the file again keeps it.
function corrected(...links) {
  return links.filter((sides) => !isEmpty(sides)).map((sides) => ({
    sides: sides.map((side) => [...side].sort(byNumber)), score: 1, confirmed: true,
  }));
}

function merge(links, at, other = at + 1) {
  if (!links[other] || other === at) return null;
  const [first, last] = [at, other].sort(byNumber);
  const joined = SIDES.map((side) => [...links[first].sides[side], ...links[last].sides[side]]);
  return { at: first, count: last - first + 1, links: [...corrected(joined), ...links.slice(first + 1, last)] };
}

function split(links, at) {
  const { sides } = links[at];
  const rest = sides.map((side) => side.slice(1));
  return isEmpty(rest) ? null : { at, count: 1, links: corrected(sides.map((side) => side.slice(0, 1)), rest) };
}

function unlink(links, at) {
  const [source, target] = links[at].sides;
  if (source.length + target.length < 2) return null;
  return { at, count: 1, links: corrected(...source.map((i) => [[i], []]), ...target.map((j) => [[], [j]])) };
}

function pushDown(links, at, side) {
  const [own, next] = [links[at], links[at + 1]].map((link) => (link?.sides ?? [[], []]).map((each) => [...each]));
  if (!own[side].length) return null;
  next[side].push(own[side].pop());
  return { at, count: links[at + 1] ? 2 : 1, links: corrected(own, next) };
}

function confirm(links, at) {
  const link = { ...links[at], confirmed: !links[at].confirmed };
  return { at, count: 1, links: [link.confirmed ? { ...link, score: 1 } : link] };
}

function rewrite(links, at, texts) {
  return texts.length ? { at, count: 1, links: corrected(links[at].sides), texts } : null;
}

// Returns the change that undoes it.
function apply(alignment, change) {
  const texts = (change.texts ?? []).map(({ side, index, text }) => {
    const before = alignment.sides[side][index];
    alignment.sides[side][index] = text;
    return { side, index, text: before };
  });
  const removed = alignment.links.splice(change.at, change.count, ...change.links);
  return { at: change.at, count: change.links.length, links: removed, texts };
}
