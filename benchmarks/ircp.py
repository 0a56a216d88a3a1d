"""IRCP on unseen conversations over three seeds, beside the frozen encoder, a rule, and the published recipe."""

import csv
import tempfile
import time

import numpy as np
from datasets import Dataset
from harness import NEARKIN, argument_parser, measure, print_table, train
from sentence_transformers import SentenceTransformer, SentenceTransformerTrainer, SentenceTransformerTrainingArguments
from sentence_transformers.sentence_transformer.losses import CosineSimilarityLoss
from transformers import PrinterCallback, TrainerCallback

from nearkin.conversations.database import read_messages
from nearkin.conversations.evaluation import ScoredSplit
from nearkin.conversations.pairs import PairSettings, draw_pairs, split_conversations
from nearkin.encoders.hardware import choose_device, has_native_bf16
from nearkin.metrics.correlation import spearman

BASE = "sentence-transformers/all-MiniLM-L6-v2"
EXPORTS = {
    "SGD": ["sgd.openai.jsonl.gz"],
    "IRC": ["ubuntu_irc.messages.jsonl.gz"],
    "OASST": ["oasst1_en.messages.jsonl.gz", "oasst_en.trees.jsonl.gz"],
}
SEEDS = (0, 1, 2)


class StopAfter(TrainerCallback):
    def __init__(self, seconds):
        self.deadline = time.monotonic() + seconds

    def on_step_end(self, args, state, control, **_):
        control.should_training_stop |= time.monotonic() > self.deadline


def published_recipe(messages, conversations, seed, seconds):
    rows, labels = draw_pairs(messages, conversations, PairSettings(), np.random.default_rng(seed))
    texts = {f"text{side + 1}": [messages.texts[row] for row in rows[:10_000, side]] for side in (0, 1)}
    model = SentenceTransformer(BASE)
    with tempfile.TemporaryDirectory() as folder:
        settings = SentenceTransformerTrainingArguments(
            folder,
            learning_rate=2e-5,
            warmup_steps=100,
            per_device_train_batch_size=16,
            num_train_epochs=5,
            seed=seed,
            bf16=has_native_bf16(choose_device().type),
            use_cpu=choose_device().type == "cpu",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        data = Dataset.from_dict(texts | {"score": labels[:10_000].tolist()})
        trainer = SentenceTransformerTrainer(
            model, settings, data, loss=CosineSimilarityLoss(model), callbacks=[StopAfter(seconds)]
        )
        trainer.remove_callback(PrinterCallback)
        trainer.train()
    return model


def plain_figures(model, test, sts):
    figures = test.figures(model.encode(test.texts, normalize_embeddings=True))
    if sts:
        first, second, scores = zip(*sts, strict=True)
        cosines = model.similarity_pairwise(model.encode(list(first)), model.encode(list(second))).numpy()
        figures["sts"] = spearman(cosines, np.array(scores, dtype=float))
    return figures


def one_seed(database, seed, work, sts, peer_seconds):
    """Each seed has its own split, so that the mean covers more unseen conversations."""
    messages = read_messages(database)
    splits = split_conversations(messages, 0.1, 0.1, seed)
    test = ScoredSplit.of_conversations(messages, splits["test"], PairSettings(), "test")
    alike = np.equal(*(test.parents[test.pairs.rows] < 0).T)
    found = {
        "frozen encoder": plain_figures(SentenceTransformer(BASE), test, sts),
        "both roots or neither": {"spearman": spearman(alike.astype(float), test.pairs.labels)},
        "published recipe": plain_figures(published_recipe(messages, splits["train"], seed, peer_seconds), test, sts),
    }
    common = [
        "task=ircp",
        "gate.require=gain",  # the default would refuse what loses too much meaning, and the table shows that loss
        f"data.database={database}",
        f"seed={seed}",
        f"data.split_seed={seed}",
        "trainer.max_time=00:00:09:00",
    ]
    runs = {
        "text alone": [],
        "text alone, encoder frozen": ["task.freeze_encoder=true"],
        "with the parent": ["experiment=ircp_parent"],
    }
    for name, overrides in runs.items():
        folder = work / f"{database.stem}-{name.replace(' ', '-').replace(',', '')}-{seed}"
        result = train(folder, *common, *overrides)
        found[name] = result["test"] | {"minutes": result["seconds"] / 60, "shipped": float(result["shipped"])}
        if name == "text alone" and result["shipped"]:
            found[name] |= plain_figures(SentenceTransformer(str(folder / "final")), test, sts)
    return found


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--sets", nargs="+", choices=list(EXPORTS), default=list(EXPORTS))
    parser.add_argument("--peer-seconds", type=int, default=90, help="how long the published recipe trains")
    arguments = parser.parse_args()
    data, work = arguments.data / "conversations", arguments.work / "ircp"
    with (data / "stsb_en_captions.csv").open(newline="") as stream:
        sts = list(csv.reader(stream))
    for name in arguments.sets:
        database = work / f"{name.lower()}.db"
        measure([*NEARKIN, "import", *(data / file for file in EXPORTS[name]), "--database", database])
        seeds = [
            one_seed(database, seed, work, sts if name == "SGD" else None, arguments.peer_seconds) for seed in SEEDS
        ]
        rows = [
            {"method": method, "each seed": " ".join(f"{each[method]['spearman']:.3f}" for each in seeds)}
            | {
                figure: float(np.mean([each[method][figure] for each in seeds if figure in each[method]]))
                for figure in figures
            }
            for method, figures in seeds[0].items()
        ]
        print_table(f"{name}: the test split, mean of {len(SEEDS)} seeds", rows)


if __name__ == "__main__":
    main()
