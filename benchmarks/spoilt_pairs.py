"""Sets for the filter and the miner, constructed from pairs that people translated."""

import json
import re

VARIETIES = ("flores", "flores-arz", "flores-apc", "flores-ary")
KINDS = ("clean", "changed number", "half a translation", "neighbouring sentence", "copy")


def read_pairs(data, name, split):
    lines = (data / f"alignment/pairs/{name}.{split}.jsonl").read_text("utf-8").splitlines()
    return [(row["ar"], row["en"]) for row in map(json.loads, lines)]


def spoil(pairs, place, kind, rng):
    """None if this pair cannot be spoilt in this way."""
    pair, side = list(pairs[place]), rng.randrange(2)
    if kind == "changed number":
        if not (numbers := [*re.finditer(r"\d+", pair[side])]):
            return None
        number = rng.choice(numbers)
        pair[side] = f"{pair[side][: number.start()]}{int(number[0]) + rng.randint(1, 9)}{pair[side][number.end() :]}"
    elif kind == "half a translation":
        if len(units := pair[side].split()) < 8:
            return None
        pair[side] = " ".join(rng.choice([units[: len(units) // 2], units[len(units) // 2 :]]))
    elif kind == "neighbouring sentence":
        pair[side] = pairs[place - 1][side]
    elif kind == "copy":
        pair[side] = pair[1 - side]
    return tuple(pair)


def spoilt_set(pairs, rng, kinds=KINDS[1:]):
    """About half of the pairs, each with its kind, stay clean."""
    rows = []
    for place in range(len(pairs)):
        possible = [(pair, kind) for kind in kinds if (pair := spoil(pairs, place, kind, rng))]
        rows.append(rng.choice(possible) if rng.random() < 0.5 else (pairs[place], "clean"))
    return rows


def mining_set(pairs, rng):
    """Two shuffled collections in which a sixth of the sentences have a translation, and those pairs."""
    pairs = [*{source: (source, target) for source, target in {each[1]: each for each in pairs}.values()}.values()]
    rng.shuffle(pairs)
    shared = len(pairs) // 11
    sources = [pair[0] for pair in pairs[: 6 * shared]]
    targets = [pair[1] for pair in pairs[:shared] + pairs[6 * shared : 11 * shared]]
    return rng.sample(sources, len(sources)), rng.sample(targets, len(targets)), set(pairs[:shared])
