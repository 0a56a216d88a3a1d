"""How often a sweep's table is fooled by settings that are truly equal, beside intervals from one source of noise."""

import numpy as np
from harness import argument_parser, print_table
from scipy import stats

from nearkin.storage.run_folder import RunFolder
from nearkin.studies.findings import findings
from nearkin.studies.settings import Job, Setting
from nearkin.studies.study import Study

ROWS, DRAWS = 60, 500
RESAMPLED = np.random.default_rng(0).multinomial(ROWS, np.full(ROWS, 1 / ROWS), DRAWS) / ROWS
# The standard errors that come from a setting suiting some rows, from its seed, and from a seed suiting some rows.
NOISES = {"Rows": (1, 0, 0.3), "Seeds": (0.3, 1, 0.3), "A seed's luck on a row": (0, 0, 1), "All alike": (1, 1, 1)}


def simulated_study(rng, noise, temperatures=3, seeds=3, advantage=0.0):
    """Settings of two keys. Only the first has an `advantage`, and none differs from its warm start but by that."""
    of_rows, of_seeds, of_both = noise
    start, luck, settings = rng.normal(size=ROWS), 0.5 * rng.normal(size=(seeds, 1)), []
    for number in range(2 * temperatures):
        scores = (of_rows * rng.normal(size=ROWS) + of_both * rng.normal(size=(seeds, ROWS))) * ROWS**0.5
        scores += start + luck + of_seeds * rng.normal(size=(seeds, 1)) + (0 if number else advantage)
        settings.append(Setting({"temperature": str(number // 2), "center": str(number % 2)}))
        for seed, rows in enumerate(scores):
            result = {
                "seed": seed,
                "metric": "f1",
                "higher_is_better": True,
                "shipped": False,
                "warm_start": start.mean(),
            }
            result |= {"trained": {"dev": {"f1": rows.mean()}, "test": {}}, "data": {"is_sample": False}}
            job = Job("", {}, "lost", "", "", result, RunFolder(""))
            drawn = {"trained": (RESAMPLED @ rows)[None], "warm_start": (RESAMPLED @ start)[None], "groups": ROWS}
            job.draws = {f"draws/dev/{name}": each for name, each in drawn.items()}
            settings[-1].jobs.append(job)
    return Study(settings)


def calls_one_better(study):
    return any(sentence.startswith("Worse than it") for sentence in findings(study))


def outcomes(study):
    """Each baseline has the same allowance for picking the best."""
    risk = 0.05 / (len(study.scored) * (len(study.scored) - 1) / 2)
    pairs = [study.by_seed(study.reference) - study.by_seed(other) for other in study.scored[1:]]
    by_rows = (np.mean(list(pair.draws.values()), 0) for pair in pairs)
    by_seeds = (stats.ttest_1samp(list(pair.values.values()), 0).pvalue for pair in pairs)
    behind = study.behind["dev"].values()
    return {
        "one called better": calls_one_better(study),
        "by rows alone": any(each.mean() > stats.norm.isf(risk / 2) * each.std() for each in by_rows),
        "by seeds alone": min(by_seeds) < risk,
        "all of `behind` covered": all(each.low <= 0 <= each.high for each in behind),
        "an effect covered": np.mean([row["low"] <= 0 <= row["high"] for row in study.effects()]),
        "warm start called beaten": any(gain.low > 0 for gain in study.gains.values()),
    }


def main():
    parser = argument_parser(__doc__, data=False)
    parser.add_argument("--sweeps", type=int, default=1000)
    sweeps, rng, rows = parser.parse_args().sweeps, np.random.default_rng(1), []
    for name, noise in NOISES.items():
        found = [outcomes(simulated_study(rng, noise)) for _ in range(sweeps)]
        rows.append({"noise": name} | {key: float(np.mean([each[key] for each in found])) for key in found[0]})
    print_table("Shares of simulated sweeps of six equal settings with three seeds", rows)


if __name__ == "__main__":
    main()
