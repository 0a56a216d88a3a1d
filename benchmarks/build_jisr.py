"""Train the bundled `jisr` encoder, and put it in the package."""

from encoded_sets import SMALL
from hard_documents import hard_dev_file
from harness import argument_parser, train
from jisr_variants import training_lines

from nearkin.defaults import defaults_of
from nearkin.encoders import TextEncoder
from nearkin.encoders.text import bundled

RANK = defaults_of("experiment/jisr_distilled", "encoder")["lora"]["rank"]


def main():
    arguments = argument_parser(__doc__).parse_args()
    work = arguments.work / "jisr"
    dev, pairs = hard_dev_file(arguments.data, work), work / "pairs.jsonl"
    pairs.write_bytes(b"".join(training_lines(arguments.data)))
    dev_pairs = arguments.data / "alignment/pairs/ntrex.dev.jsonl"
    print(
        train(
            work / "run",
            "experiment=jisr_distilled",
            f"data.train={pairs}",
            f"data.dev={dev}",
            f"data.dev_pairs={dev_pairs}",
        )["verdict"]
    )
    trained, base = TextEncoder.load(work / "run/final"), TextEncoder.load(SMALL)
    bundled.FOLDER.mkdir(exist_ok=True)
    bundled.save_adapter(trained.backbone, base.backbone, base.name, RANK, trained.means, bundled.FOLDER)


if __name__ == "__main__":
    main()
