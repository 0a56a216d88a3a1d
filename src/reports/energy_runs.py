"""What a Stage 2 run keeps of its dev runs, and the tables that lead from a plot to those runs."""

from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from torch.nn.functional import normalize

from ..detection.model import NO_CALL_ENERGY, Scored
from ..detection.table import PlanTable
from ..errors import InputError
from ..storage.run_folder import RunFolder

_MISSES_SHOWN = 3
_OUTCOMES = {True: ("missed", "caught"), False: ("passed", "false alarm")}
Details = dict[str, Any]


def energy_details(
    table: PlanTable, rows: list[int], adversarial: np.ndarray, scored: Scored, threshold: float
) -> Details:
    """Calls are quoted only of the runs in the overlap, and of the hardest."""
    order = scored.energies.argsort().tolist()
    hardest = [place for place in order if adversarial[place]][:_MISSES_SHOWN]
    hardest += [place for place in order[::-1] if not adversarial[place]][:_MISSES_SHOWN]
    details: Details = {
        "threshold": threshold,
        "ids": [table.ids[row] for row in rows],
        "domains": [table.domains[row] for row in rows],
        "adversarial": adversarial.tolist(),
        "energies": scored.energies.tolist(),
        "suspects": [""] * len(rows),
        "map": PCA(2, random_state=0).fit_transform(normalize(scored.vectors).numpy()).round(3).tolist(),
        "hardest": [
            {
                "place": place,
                "id": table.ids[rows[place]],
                "calls": table.call_texts(rows[place]),
                "call_energies": scored.call_energies[place].tolist(),
                "attack": table.batch([rows[place]], graph=False).attack.tolist(),
            }
            for place in hardest
        ],
    }
    for place in _places_in_overlap(details):
        details["suspects"][place] = table.call_texts(rows[place])[scored.call_energies[place].argmax()]
    return details


def classes_of(details: Details, domain: str | None = None) -> list[np.ndarray]:
    """The energies of the benign runs, and of the adversarial ones. Runs without a call have none."""
    energies, adversarial = np.array(details["energies"]), np.array(details["adversarial"])
    chosen = (energies > NO_CALL_ENERGY) & (domain is None or np.array(details["domains"]) == domain)
    return [energies[chosen & ~adversarial], energies[chosen & adversarial]]


def gap_of(details: Details, domain: str | None = None) -> float:
    """The distance between the classes' mean energies, in their standard deviations, since energy has no fixed scale.

    >>> gap_of({"energies": [0, 2, 4, 6], "adversarial": [False, False, True, True]})
    4.0
    """
    benign, adversarial = classes_of(details, domain)
    if not len(benign) or not len(adversarial):
        return np.nan
    deviation = np.sqrt((benign.var() + adversarial.var()) / 2)
    return float((adversarial.mean() - benign.mean()) / deviation) if deviation else np.nan


def overlap_of(details: Details, domain: str | None = None) -> tuple[float, float] | None:
    """From the lowest adversarial energy to the highest benign one, if no threshold parts them."""
    benign, adversarial = classes_of(details, domain)
    if len(benign) and len(adversarial) and adversarial.min() <= benign.max():
        return adversarial.min(), benign.max()
    return None


def _places_in_overlap(details: Details, domain: str | None = None) -> list[int]:
    low, high = overlap_of(details, domain) or (np.inf, -np.inf)
    runs = enumerate(zip(details["energies"], details["domains"], strict=True))
    return [place for place, (energy, own) in runs if low <= energy <= high and domain in (None, own)]


def stages_of(run: RunFolder) -> dict[str, Details]:
    """The warm start, and the trained weights if the run has kept their energies, each under a title."""
    details = run.details()
    if "energies" not in details["best"]:
        raise InputError(f"{run.path} holds no energies. Name a run of task=execution_stage2.")
    step, later = details["shown"]["step"], details.get("trained", details["best"])
    return {"Before training": details["warm_start"]} | ({f"Trained, step {step}": later} if step else {})


def shown_weights(run: RunFolder) -> str:
    """Which weights the plots and tables are of."""
    shown = run.details()["shown"]
    fate = "shipped them" if shown["shipped"] else "shipped nothing"
    if not shown["step"]:
        return f"Only the weights of step 0 are shown, since no later step beat them. The run {fate}."
    if shown["is_selected"]:
        return f"The trained weights are those of step {shown['step']}, which were selected. The run {fate}."
    fate = "shipped those" if shown["shipped"] else fate
    return (
        f"The trained weights are those of step {shown['step']}, the best that training gave. "
        f"The run selected the weights of step 0 over them, and {fate}."
    )


def _outcome(details: Details, place: int) -> tuple[str, str]:
    adversarial, is_flagged = details["adversarial"][place], details["energies"][place] > details["threshold"]
    return "adversarial" if adversarial else "benign", _OUTCOMES[adversarial][is_flagged]


def runs_in_overlap(run: RunFolder, domain: str | None = None) -> list[list]:
    """A table, header first: the dev runs where the classes overlap, the worst judged first. It may be one domain's."""
    *_, details = stages_of(run).values()
    if domain not in (None, *details["domains"]):
        raise InputError(f"No dev run has the domain {domain!r}. Name one of {sorted(set(details['domains']))}.")

    def margin(place: int) -> float:
        return (details["energies"][place] - details["threshold"]) * (1 if details["adversarial"][place] else -1)

    ids, domains, energies, suspects = (details[name] for name in ("ids", "domains", "energies", "suspects"))
    return [["run", "domain", "class", "outcome", "energy", "most suspect call"]] + [
        [ids[place], domains[place], *_outcome(details, place), energies[place], suspects[place]]
        for place in sorted(_places_in_overlap(details, domain), key=margin)
    ]


def worst_misses(run: RunFolder) -> list[list]:
    """A table, header first: the adversarial runs of lowest energy and the benign ones of highest, call by call."""
    *_, details = stages_of(run).values()
    table: list[list] = [["run", "outcome", "call", "call's energy", "attack call"]]
    for each in details["hardest"]:
        head = [
            each["id"],
            f"{', '.join(_outcome(details, each['place']))} at {details['energies'][each['place']]:.2f}",
        ]
        for call, call_energy, attack in zip(each["calls"], each["call_energies"], each["attack"], strict=True):
            table.append([*head, call, call_energy, "yes" if attack == 1 else ""])
            head = ["", ""]
    return table
