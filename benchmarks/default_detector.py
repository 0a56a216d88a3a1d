"""Train the bundled detector on the train file alone, and put it in the package."""

import shutil

from harness import argument_parser, train

from nearkin.detection.detector import DEFAULT_DETECTOR


def main():
    arguments = argument_parser(__doc__).parse_args()
    folder = arguments.work / "default-detector"
    result = train(folder, "task=execution_stage2", f"data.train={arguments.data / 'traces/train.jsonl.gz'}")
    print(result["verdict"])
    DEFAULT_DETECTOR.mkdir(exist_ok=True)
    for name in ("model.safetensors", "nearkin.json"):  # its card is written for it, and stays
        shutil.copyfile(folder / "final" / name, DEFAULT_DETECTOR / name)


if __name__ == "__main__":
    main()
