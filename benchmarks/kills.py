"""Kill runs at random moments, and check that each can be finished, with the weights of an unbroken run."""

import random
import shutil
import subprocess
import time

from harness import NEARKIN, argument_parser, measure, print_table

KILLS = 20
# A checkpoint at every step, so that many kills fall inside a write.
RUN = ["task=execution_stage2", "trainer.max_steps=150", "checkpoint.every_n_steps=1"]


def command_for(folder):
    return [
        *NEARKIN,
        "train",
        *([f"resume={folder}"] if (folder / "nearkin.json").exists() else [*RUN, f"output_dir={folder}"]),
    ]


def main():
    work, chance = argument_parser(__doc__, data=False).parse_args().work / "kills", random.Random(0)
    shutil.rmtree(work, ignore_errors=True)
    seconds = measure(command_for(work / "unbroken")).seconds
    expected, rows, kills = (work / "unbroken/final/model.safetensors").read_bytes(), [], 0
    while kills < KILLS:
        folder, moments = work / f"run-{len(rows)}", []
        while len(moments) < 5 and kills < KILLS and not (folder / "result.json").exists():
            process = subprocess.Popen(command_for(folder), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            time.sleep(moment := chance.uniform(0, seconds))
            if process.poll() is None:
                process.kill()
                moments.append(f"{moment:.1f}")
                kills += 1
            elif process.returncode:
                raise RuntimeError(f"{folder} could not be continued: exit {process.returncode}")
            process.wait()
        measure(command_for(folder))
        same = (folder / "final/model.safetensors").read_bytes() == expected
        rows.append({"killed after, seconds": " ".join(moments), "same weights": same})
    print_table(f"{KILLS} SIGKILLs; an unbroken run takes {seconds:.1f} seconds", rows)


if __name__ == "__main__":
    main()
