"""Where a step of each task's default recipe spends its time, and IRCP's encoder beside sentence-transformers."""

import logging
from collections import Counter

import numpy as np
import training_peer
from harness import NEARKIN, argument_parser, measure, print_table
from lightning import Callback
from torch.profiler import ProfilerActivity, profile
from training_speed import ROUNDS, run
from training_steps import Job, train

from nearkin.datamodules import ConversationDataModule, ParallelDataModule, PlanDataModule
from nearkin.encoders import TextEncoder
from nearkin.losses import CosineLoss
from nearkin.tasks import ExecutionStage2, IRCPTask, JisrTask

PRODUCTS = {"aten::mm", "aten::addmm", "aten::bmm", "aten::baddbmm"}


class Jisr(Job):
    def task(self):
        return JisrTask(encoder=TextEncoder("paraphrase-multilingual-MiniLM-L12-v2", 8, max_length=128))

    def data(self):
        return ParallelDataModule(self.corpus, batch_size=self.batch)


class Stage2(Job):
    def task(self):
        return ExecutionStage2()

    def data(self):
        return PlanDataModule(train=self.corpus, batch_size=self.batch)


class IRCP(Job):
    def encoder(self):
        return TextEncoder("all-MiniLM-L6-v2", max_length=128)

    def task(self):
        return IRCPTask(self.encoder())

    def data(self):
        return ConversationDataModule(self.corpus, batch_size=self.batch)


class ScoredPairs(IRCP):
    """The part of IRCP that the peer can do: the encoder alone, with the cosine loss on labelled pairs."""

    def task(self):
        return IRCPTask(
            self.encoder(), loss=CosineLoss(), distillation=0, coordinate_weight=0, structure_projection=False
        )

    def batches(self):
        data = self.data()
        data.load()
        data.serve(["labelled_pairs"])
        return [
            [
                (data.texts[i], data.texts[j], label)
                for (i, j), label in zip(batch.messages, batch.pair_labels.tolist(), strict=True)
            ]
            for batch in map(data.batch_at, range(self.steps))
        ]


class Profile(Callback):
    """Of the timed steps."""

    def __init__(self, job):
        self.job, self.profiler = job, profile(activities=[ProfilerActivity.CPU])

    def on_train_batch_end(self, trainer, *_):
        if trainer.global_step == self.job.untimed:
            self.profiler.start()
        elif trainer.global_step == self.job.steps:
            self.profiler.stop()


def profiled(job):
    ((speeds, peak),) = run(train, job, {})
    ends = train(job, [watching := Profile(job)])
    spent = Counter()
    for event in watching.profiler.key_averages():
        spent["products" if event.key in PRODUCTS else event.key.removeprefix("aten::")] += event.self_cpu_time_total
    shares = {name: time / 1e6 / (ends[-1] - ends[job.untimed - 1])[0] for name, time in spent.most_common(5)}
    largest = ", ".join(f"{name} {share:.0%}" for name, share in shares.items())
    return {
        "task": type(job).__name__,
        "batch": job.batch,
        "ms a step": round(1000 * job.batch / speeds[0]),
        "peak GB": peak,
        "largest shares": largest,
    }


def main():
    arguments = argument_parser(__doc__).parse_args()
    logging.disable(logging.WARNING)
    data, database = arguments.data, arguments.work / "steps.db"
    database.parent.mkdir(parents=True, exist_ok=True)
    measure([*NEARKIN, "import", data / "conversations/sgd.openai.jsonl.gz", "--database", database])
    jobs = [
        Jisr(data / "alignment/train", 64, 15, 5, "cpu"),
        Stage2(data / "traces/train.jsonl.gz", 32, 70, 20, "cpu"),
        IRCP(database, 32, 40, 10, "cpu"),
    ]
    print_table("A step of each default recipe", [profiled(job) for job in jobs])
    job, ways = ScoredPairs(database, 32, 40, 10, "cpu"), {"nearkin": train, "ST": training_peer.train}
    rounds = [[run(way, job, {})[0][0] for way in ways.values()] for _ in range(ROUNDS)]
    speeds = np.mean(rounds, 0)
    rows = [
        {
            "way": name,
            "pairs/s": each[0],
            "nearkin's lead": speeds[0, 0] / each[0],
            "in CPU time": speeds[0, 1] / each[1],
        }
        for name, each in zip(ways, speeds, strict=True)
    ]
    print_table("Labelled pairs of messages, with the cosine loss", rows)


if __name__ == "__main__":
    main()
