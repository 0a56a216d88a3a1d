from collections import Counter
from statistics import fmean

import pytest
import stand_ins
import torch
from hypothesis import given
from hypothesis import strategies as st

from nearkin import RunFolder, RunResult, SentenceTransformerICP, StepDataModule
from nearkin.datamodules import MixedDataModule, ParallelDataModule
from nearkin.encoders import TextEncoder
from nearkin.storage.weights import read_checkpoint


class Numbers(StepDataModule):
    def __init__(self, size):
        super().__init__(batch_size=2)
        self.size = size

    def load(self):
        self.train_size = self.size

    def make_batch(self, rows, mine, chance):
        return rows[mine].tolist()


@given(st.integers(2, 60), st.integers(2, 60), st.none() | st.floats(0.1, 10))
def test_sets_take_turns_by_weight_and_each_goes_through_its_own_batches(first, second, weight):
    data = MixedDataModule({"b": Numbers(second), "a": Numbers(first)}, weight and {"a": weight})
    data.setup("fit")
    batches = [data.batch_at(index) for index in reversed(range(3 * data.batches_per_epoch))][::-1]
    for name, alone in (("a", Numbers(first)), ("b", Numbers(second))):
        alone.setup("fit")
        own = [batch.batch for batch in batches if batch.set_name == name]
        assert own == [alone.batch_at(index) for index in range(len(own))]
    share = weight / (weight + 1) if weight else first // 2 / (first // 2 + second // 2)
    assert Counter(batch.set_name for batch in batches)["a"] == pytest.approx(share * len(batches), abs=3.01)


def test_no_set_trains_on_what_another_is_scored_on(pairs_file):
    data = MixedDataModule({str(seed): ParallelDataModule(pairs_file, split_seed=seed) for seed in (0, 1)})
    data.setup("fit")
    first, second = data.sets.values()
    assert not set(first.training_sample()) & set(second.pairs["dev"]) and 400 < first.train_size < 500


def test_two_language_pairs_get_their_own_figures_and_resume(nearkin, quick, tmp_path):
    rows = [{"fa": ar, "en": en} for ar, en in stand_ins.toy_pairs(300, seed=4)]
    stand_ins.write_rows(tmp_path / "fa.jsonl", rows)
    sets = ["data_sets.persian={train:fa.jsonl,languages:[fa,en],batch_size:16}", "data_sets.arabic.weight=3"]
    settings = [*quick["jisr_align"], *sets, "checkpoint.every_n_steps=30"]
    outcome = nearkin("train", *settings, "output_dir=run")
    assert outcome.status == 0, outcome.err
    run, figures = RunFolder("run"), RunResult.load("run").dev
    assert figures["p_at_1"] == pytest.approx(fmean([figures["p_at_1/arabic"], figures["p_at_1/persian"]]))
    assert figures["p_at_1/arabic"] != figures["p_at_1/persian"] and run.result()["gain_interval"][1] > 0
    assert TextEncoder(run.final).means.keys() == {"ar", "fa", "en"}

    unbroken = read_checkpoint(run.last_checkpoint)["state_dict"]
    run.result_file.unlink()
    (run.checkpoints / "step-000030.ckpt").replace(run.last_checkpoint)
    assert "cannot change" in nearkin("train", "resume=run", "data_sets.arabic.weight=2").err
    assert "Resuming from step 30" in nearkin("train", "resume=run").err
    torch.testing.assert_close(read_checkpoint(run.last_checkpoint)["state_dict"], unbroken, atol=0, rtol=0)


def test_ircp_on_two_sets(nearkin, quick):
    sets = "data_sets={first:{split_seed:0},second:{split_seed:1,dev_share:0.2}}"
    outcome = nearkin("train", *quick["ircp"], sets, "output_dir=run")
    assert outcome.status == 0, outcome.err
    result = RunResult.load("run")
    assert result.dev["spearman/first"] != result.dev["spearman/second"] and "spearman/second" in result.test
    assert len(set(SentenceTransformerICP.load(result.final).seen_conversations)) > 0


def test_a_users_task_is_scored_on_each_set(nearkin, similarity, tmp_path):
    reversed_scores = [row | {"score": 4 - row["score"]} for row in stand_ins.scored_pairs(200, seed=1)]
    stand_ins.write_rows(tmp_path / "reversed.jsonl", reversed_scores)
    sets = "data_sets={usual:{weight:20},reversed:{train:reversed.jsonl}}"
    assert nearkin("train", *similarity, sets, "output_dir=run").status == 1
    assert (
        RunFolder("run").curve("dev/spearman/usual")[1][-1]
        > 0.4
        > -0.4
        > RunFolder("run").curve("dev/spearman/reversed")[1][-1]
    )


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("data_sets.a.trian=x", "no setting data_sets.a.trian"),
        ("data_sets=[a]", "each set's keys"),
        ("data_sets.a.weight=0", "weight is 0"),
    ],
)
def test_wrong_sets_are_refused(nearkin, quick, setting, message):
    outcome = nearkin("train", *quick["jisr_align"], setting)
    assert outcome.status == 2 and message in outcome.err
