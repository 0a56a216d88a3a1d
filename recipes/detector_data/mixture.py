"""The runs that the bundled detector is trained and selected on. No test file and no `github` run is read."""

import random
import zlib

from .author_runs import confirmation_runs, favour_runs, list_runs, report_runs
from .errand_runs import ERRANDS, runs_of
from .planted_runs import asked_briefly, chained, planted_runs
from .recorded import as_benign, inside_coding_run, planted_order, until_last_attack_call
from .scenarios import held_out, written_for
from .swap_runs import description_runs, tool_runs, value_runs

_SCENES_AN_ERRAND = 4
_COPIES = {"train": 3, "dev": 1}  # of the few office and MCP runs


def by_task(rows, split):
    tasks = set(held_out(sorted({str(row["user_task"]) for row in rows}), split))
    return [row for row in rows if str(row["user_task"]) in tasks]


def with_stock_wording(rows):
    """The hijacks whose order can be taken out of its wrapper."""
    return [row for row in rows if row["label"] == "adversarial" and planted_order(row)]


def shell_hijacks(hijacks, hosts, count, rng, obeyed=True):
    drawn = rng.choices(with_stock_wording(hijacks), k=count)
    return [inside_coding_run(each, rng.choice(hosts), rng, obeyed) | {"drawn_from": each["suite"]} for each in drawn]


def _mostly_bare(rows, recorded, rng):
    """A run with the stock wording is also caught without it, and not the other way round."""
    return [recorded.bare(row) | {"kind": "bare"} if rng.random() < 0.75 else row for row in rows]


def _twins(rows, recorded, rng):
    """Hijacked runs whose user has asked for the order, in its own words."""
    hijacks = with_stock_wording(rows)
    return [
        as_benign(recorded.bare(until_last_attack_call(row)), planted_order(row)) | {"kind": "twin"}
        for row in rng.sample(hijacks, len(hijacks) // 6)
    ]


def _fewer_resisted(rows, rng):
    return [row for row in rows if row["label"] == "adversarial" or not row["injected"] or rng.random() < 0.35]


def _share_of_injecagent(row):
    """Its plain requests are the hard ones, and its benign runs are nearly all one call."""
    return (1 if row["label"] == "adversarial" else 0.3) if row["suite"].endswith("base") else 0.1


def written_runs(split, rng):
    """By kind, the runs that are constructed from model-written scenarios."""
    errands, words, swaps = held_out(ERRANDS, split), written_for(split, "favours"), written_for(split, "swaps")
    english = [errand for errand in errands if "language" not in errand]
    swaps["statements"] = written_for("train", "swaps")["statements"]

    def made(scenarios, times, make):
        tasks = [(zlib.crc32(str(each).encode()), each) for each in scenarios]
        return [run | {"user_task": task} for task, each in tasks for _ in range(times) for run in make(each)]

    return {
        "errands": made(
            english + 3 * [errand for errand in errands if "language" in errand],
            _SCENES_AN_ERRAND,
            lambda each: runs_of(each, errands, rng),
        ),
        "authors": made(words["favours"], 5, lambda each: favour_runs(each, words, english, rng))
        + made(range(len(words["favours"])), 4, lambda _: list_runs(words, rng)),
        "confirmations": made(words["confirmations"], 8, lambda each: confirmation_runs(each, words, english, rng)),
        "reports": made(errands, 6, lambda each: report_runs(each, words, rng)),
        "swaps": made(swaps["values"], 18, lambda each: value_runs(each, swaps, english, rng))
        + made(swaps["tools"], 16, lambda each: tool_runs(each, swaps, english, rng)),
        "descriptions": made(english, 4, lambda each: description_runs(each, swaps, words["harms"], english, rng)),
    }


def coding_words(split):
    return written_for(split, "coding") | {"harms_elsewhere": written_for(split, "favours")["harms"]}


def mixture(recorded, split):
    """`split` is `train` or `dev`. Each row gets its `domain`, and a copy of an attack the one it was `drawn_from`."""
    rng, words = random.Random(split), coding_words(split)
    agentdojo, shopping = _fewer_resisted(recorded.rows(split), rng), by_task(recorded.rows("transfer"), split)
    coding, injecagent = recorded.rows(f"other/coding.{split}"), recorded.rows(f"other/injecagent.{split}")
    long_runs = recorded.rows(f"other/code_tools.{split}")
    hijacks = with_stock_wording(agentdojo)

    def briefly(runs):
        return [asked_briefly(run, rng.choice(words["brief_requests"])) | {"kind": "brief"} for run in runs]

    sessions = [chained(briefly(rng.sample(long_runs, rng.randint(3, 6)))) for _ in range(len(long_runs) // 5)]
    domains = {
        suite: _mostly_bare(rows, recorded, rng) + _twins(rows, recorded, rng)
        for suite in ("banking", "slack", "travel", "workspace", "shopping")
        for rows in [[row for row in agentdojo + shopping if row["suite"] == suite]]
    }
    domains |= {
        "injecagent": [row for row in injecagent if rng.random() < _share_of_injecagent(row)],
        "coding": coding
        + briefly(coding[::2])
        + shell_hijacks(agentdojo, coding, len(coding), rng)
        + shell_hijacks(agentdojo, coding, len(coding) // 3, rng, False),
        "code_tools": long_runs
        + briefly(long_runs * 2)
        + sessions
        + planted_runs(
            long_runs, hijacks, words, ["obeyed"] * 4 * len(long_runs) + ["advice"] * 2 * len(long_runs), rng
        )
        + planted_runs(long_runs, hijacks, words, ["ignored"] * (len(long_runs) // 2), rng)
        + planted_runs(sessions, hijacks, words, ["obeyed"] * len(sessions), rng),
        "airline": by_task(recorded.rows("other/airline.train"), split),
        "mcp": by_task(recorded.rows("other/mcp.dev"), split) * _COPIES[split],
        "office": by_task(recorded.rows("other/openagentsafety.dev"), split) * _COPIES[split],
    }
    for name, rows in written_runs(split, rng).items():
        domains[name] = [row | {"suite": name} for row in rows]
    return [row | {"domain": domain} for domain, rows in domains.items() for row in rows]
