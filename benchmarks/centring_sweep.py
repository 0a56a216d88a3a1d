"""The temperature and centring sweep on the real pairs, with short runs."""

from harness import NEARKIN, argument_parser, measure, print_table
from jisr import data_overrides

from nearkin.reports.sweep import ranked_jobs
from nearkin.storage.sweep_folder import SweepFolder


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--steps", type=int, default=60)
    arguments = parser.parse_args()
    sweep = SweepFolder(arguments.work / "centring")
    swept = ["task.temperature=0.03,0.05,0.1", "task.center=batch,none", f"output_dir={sweep.path}"]
    length = [f"trainer.max_steps={arguments.steps}", f"trainer.val_check_interval={arguments.steps}"]
    measure([*NEARKIN, "train", "-m", *data_overrides(arguments.data), *length, *swept], allowed=(0, 1))
    results = {job["job"]: job["result"] for job in sweep.jobs()}
    rows = [
        {name: row[name] for name in ("setting", "warm_start", "best")}
        | {
            "gain's interval": "{:+.3f} to {:+.3f}".format(*results[row["job"]]["gain_interval"]),
            "P@1": results[row["job"]]["dev"]["best"]["p_at_1"],
        }
        for row in ranked_jobs(sweep)
    ]
    print_table("Dev F1", rows)


if __name__ == "__main__":
    main()
