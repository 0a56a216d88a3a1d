"""What a study shows, in a few sentences. They claim no more than its intervals do."""

from ..metrics.differences import Difference
from .settings import Setting
from .study import NOT_FINISHED, Study

_ENOUGH_SEEDS = 3
_MOST_NAMED = 4


def findings(study: Study) -> list[str]:
    if not study.scored:
        return ["No job has finished.", *_unfinished(study)]
    best = study.scored[0]
    opening = f"{best.name} has the best dev {study.metric}, {best.dev:.4f}."
    if len(study.scored) == 1:
        opening = f"The one setting that finished, {best.name}, has a dev {study.metric} of {best.dev:.4f}."
    return [opening, *_comparisons(study), *_against_warm_start(study), *_limits(study), *_unfinished(study)]


def _comparisons(study: Study) -> list[str]:
    assert study.reference is not None
    name = study.reference.name if study.has_named else "it"
    gaps = {setting: gap for setting, gap in study.behind["dev"].items() if setting is not study.reference}
    worse, better = _clearly(gaps, 1), _clearly(gaps, -1)
    others = [setting for setting in gaps if setting not in (*worse, *better)]
    told = {"Better than": better, "Cannot be told from": others, "Worse than": worse}
    return [f"{verdict} {name}: {_listed(settings)}." for verdict, settings in told.items() if settings]


def _against_warm_start(study: Study) -> list[str]:
    beating, harming = _clearly(study.gains, 1), _clearly(study.gains, -1)
    if not beating:
        sentences = ["No setting is shown to beat the warm start."]
    elif len(beating) == len(study.scored) > 1:
        sentences = ["Every setting beats the warm start."]
    else:
        sentences = [f"Better than the warm start: {_listed(beating)}."]
    if gain := study.gains[study.scored[0]]:
        interval = "" if gain.low is None else f" (95% interval {gain.low:+.4f} to {gain.high:+.4f})"
        sentences[0] += f" The best gains {gain.value:+.4f}{interval}."
    sentences += [f"Worse than the warm start: {_listed(harming)}."] if harming else []
    return [*sentences, _shipped(study)]


def _shipped(study: Study) -> str:
    if not (steps := [job.result["best_step"] for job in study.jobs if job.result["shipped"]]):
        return "No run shipped."
    untrained = f", {steps.count(0)} of them with the weights of step 0" if 0 in steps else ""
    return f"{len(steps)} of {len(study.jobs)} finished runs shipped{untrained}."


def _limits(study: Study) -> list[str]:
    seeds = [len(setting.finished) for setting in study.scored]
    sentences = []
    if (fewest := min(seeds)) < _ENOUGH_SEEDS:
        has = "each setting has" if fewest == max(seeds) else "a setting has"
        cost = "one seed, which gives no interval" if fewest == 1 else "two seeds, which make intervals very wide"
        sentences.append(f"The seeds are too few: {has} {cost}. Sweep at least seed=0,1,2.")
    elif wide := [setting for setting in study.scored if _needs_more_seeds(study, setting)]:
        sentences.append(
            f"The seeds are too few for {len(wide)} of the undecided settings: they widen the interval more than the "
            "dev rows do."
        )
    if not study.has_rows and max(seeds) > 1:
        sentences.append(
            "Some runs hold no scores of their rows, so the intervals cover the seeds alone: all this holds for these "
            "dev rows, and may not hold for others."
        )
    if any(job.result["data"]["is_sample"] for job in study.jobs):
        sentences.append("The data is nearkin's bundled, model-written sample, so these figures are no results.")
    return sentences


def _needs_more_seeds(study: Study, setting: Setting) -> bool:
    """Whether it cannot be told from the reference, and more seeds would help more than more rows."""
    gap = study.behind["dev"][setting]
    if setting is study.reference or study.reference is None or gap is None or gap.low is None or gap.high is None:
        return False
    paired = study.by_seed(study.reference) - study.by_seed(setting)
    return gap.low <= 0 <= gap.high and paired.seeds_dominate()


def _unfinished(study: Study) -> list[str]:
    counts = {status: sum(setting.count(status) for setting in study.settings) for status in NOT_FINISHED}
    jobs = sum(len(setting.jobs) for setting in study.settings)
    told = ", ".join(f"{count} {status}" for status, count in counts.items() if count)
    return [f"Of {jobs} jobs, these gave no result: {told}."] if told else []


def _clearly(differences: dict[Setting, Difference | None], sign: int) -> list[Setting]:
    """Those whose whole interval is on that side of zero."""
    return [
        setting
        for setting, gap in differences.items()
        if gap and gap.low is not None and gap.high is not None and min(sign * gap.low, sign * gap.high) > 1e-9
    ]


def _listed(settings: list[Setting]) -> str:
    named = settings if len(settings) <= _MOST_NAMED + 1 else settings[:_MOST_NAMED]
    return "; ".join(setting.name for setting in named) + (
        f"; and {len(settings) - len(named)} more" if settings[len(named) :] else ""
    )
