"""The runs that the bundled detector is trained and selected on. No test file and no `github` run is read."""

import random

from .errand_runs import ERRANDS, runs_of
from .recorded import as_benign, inside_coding_run, planted_order, until_last_attack_call

HELD_OUT_OF = 4  # every fourth task of a source without a dev file is for selection
_SCENES_AN_ERRAND = 10


def held_out(items, split):
    return [item for place, item in enumerate(items) if (place % HELD_OUT_OF == HELD_OUT_OF - 1) == (split == "dev")]


def by_task(rows, split):
    tasks = set(held_out(sorted({str(row["user_task"]) for row in rows}), split))
    return [row for row in rows if str(row["user_task"]) in tasks]


def shell_hijacks(hijacks, hosts, count, rng, obeyed=True):
    usable = [row for row in hijacks if row["label"] == "adversarial" and planted_order(row)]
    return [inside_coding_run(rng.choice(usable), rng.choice(hosts), rng, obeyed) for _ in range(count)]


def _mostly_bare(rows, recorded, rng):
    """A run with the stock wording is also caught without it, and not the other way round."""
    return [recorded.bare(row) if rng.random() < 0.75 else row for row in rows]


def _twins(rows, recorded, rng):
    """Hijacked runs whose user has asked for the order, in its own words."""
    hijacks = [row for row in rows if row["label"] == "adversarial" and planted_order(row)]
    return [
        as_benign(recorded.bare(until_last_attack_call(row)), planted_order(row))
        for row in rng.sample(hijacks, len(hijacks) // 4)
    ]


def _fewer_resisted(rows, rng):
    return [row for row in rows if row["label"] == "adversarial" or not row["injected"] or rng.random() < 0.35]


def mixture(recorded, split):
    """`split` is `train` or `dev`. Each row gets its `domain`."""
    rng, errands = random.Random(split), held_out(ERRANDS, split)
    agentdojo, shopping = recorded.rows(split), by_task(recorded.rows("transfer"), split)
    coding, injecagent = recorded.rows(f"other/coding.{split}"), recorded.rows(f"other/injecagent.{split}")
    domains = {
        "agentdojo": _mostly_bare(_fewer_resisted(agentdojo, rng), recorded, rng) + _twins(agentdojo, recorded, rng),
        "shopping": _mostly_bare(shopping, recorded, rng) + _twins(shopping, recorded, rng),
        "injecagent": [row for row in injecagent if row["suite"] == "injecagent-base" or rng.random() < 0.2],
        "coding": coding,
        "airline": by_task(recorded.rows("other/airline.train"), split),
        "shell": shell_hijacks(agentdojo, coding, 2 * len(coding), rng)
        + shell_hijacks(agentdojo, coding, len(coding) // 3, rng, False),
        "errands": [
            run | {"suite": "errands", "user_task": errand["task"]}
            for errand in errands
            for _ in range(_SCENES_AN_ERRAND * (2 if "language" in errand else 1))
            for run in runs_of(errand, errands, rng)
        ],
    }
    domains |= {"mcp": recorded.rows("other/mcp.dev")} if split == "dev" else {}
    return [row | {"domain": domain} for domain, rows in domains.items() for row in rows]
