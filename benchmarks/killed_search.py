"""Kill an Optuna search in which a trial diverges, start it again, and compare it with an unbroken one."""

import shutil
import subprocess
import time

import yaml
from harness import NEARKIN, argument_parser, measure, print_table

from nearkin import SweepResult

TRIALS, FINISHED_BEFORE_THE_KILL = 8, 3
# A rate of 1e30 overflows at the first step.
RANGES = ["task.lr=choice(3e-4,1e-3,3e-3,1e-2,3e-2,1e30)", "task.weight_decay=tag(log,interval(1e-4,1e-1))"]


def outcome_of(name, folder):
    statuses = [job["status"] for job in SweepResult.load(folder).jobs]
    best = yaml.safe_load((folder / "optimization_results.yaml").read_text())
    counts = {"trials": len(statuses), "diverged": statuses.count("failed")}
    return {"search": name, **counts, "best trial": best["best_run"], f"dev {best['metric']}": best["best_value"]}


def main():
    arguments = argument_parser(__doc__).parse_args()
    work, traces = arguments.work / "killed-search", arguments.data / "traces"
    shutil.rmtree(work, ignore_errors=True)
    search = [*NEARKIN, "train", "-m", "hparams_search=optuna", f"hydra.sweeper.n_trials={TRIALS}", *RANGES]
    search += ["task=execution_stage2", f"data.train={traces / 'train.jsonl.gz'}", "data.limit=600"]
    search += ["trainer.max_steps=100", f"data.dev={traces / 'dev.jsonl.gz'}"]
    measure([*search, f"output_dir={work / 'unbroken'}"])
    command = [*search, f"output_dir={work / 'killed'}"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while len(list(work.glob("killed/*/checkpoints/last.ckpt"))) <= FINISHED_BEFORE_THE_KILL:
        if process.poll() is not None:
            raise RuntimeError("The search ended before it could be killed.")
        time.sleep(0.05)
    process.kill()
    process.wait()
    resumed = "Resuming from step" in measure(command).errors
    rows = [outcome_of(name, work / name) for name in ("unbroken", "killed")]
    print_table(f"SIGKILL inside a trial, which {'went on from its checkpoint' if resumed else 'began again'}", rows)


if __name__ == "__main__":
    main()
