import numpy as np
import pytest
import stand_ins
import torch
from sentence_transformers import SentenceTransformer
from torch.nn.functional import normalize

from nearkin import Evaluation, InputError, RunFolder, Task, fit
from nearkin.datamodules import ParallelDataModule, TableDataModule
from nearkin.encoders import TextEncoder
from nearkin.encoders.text.cache import VectorCache
from nearkin.losses.distillation import SimilarityDistillation
from nearkin.tasks import JisrTask, Teacher

PAIRS = stand_ins.toy_pairs(40, seed=3)
TEXTS = [text for _, text in PAIRS]


def test_the_cache_encodes_each_text_once_and_mends_itself(bert, backbone, tmp_path):
    encoder = TextEncoder(bert, prompts={"query": "bar "}).eval()
    assert VectorCache(tmp_path, encoder).add(encoder, [(None, TEXTS[:30]), ("other", TEXTS[:10] * 2)]) == 30
    cache = VectorCache(tmp_path, encoder)
    assert cache.add(encoder, [(None, TEXTS), ("query", TEXTS[:5])]) == 15
    for texts, name in ((TEXTS[::-1], None), (TEXTS[:5], "query")):
        torch.testing.assert_close(
            cache.vectors(texts, name), normalize(encoder.encode(texts, name)), atol=1e-3, rtol=0
        )
    largest = max(cache.folder.glob("*.npy"), key=lambda file: file.stat().st_size)
    del cache
    largest.write_bytes(largest.read_bytes()[:-64] + bytes(64))
    assert VectorCache(tmp_path, encoder).add(encoder, [(None, TEXTS)]) == 30
    encoder.backbone.embeddings.LayerNorm.bias.data += 1
    assert VectorCache(tmp_path, encoder).add(encoder, [(None, TEXTS)]) == 40


def test_similarities_against_a_plain_calculation():
    student, teacher = torch.randn(5, 3), torch.randn(5, 7)
    total = 0
    for row in range(5):
        others = [other for other in range(5) if other != row]
        ours, theirs = (
            (10 * torch.cosine_similarity(each[row], each[others], -1)).softmax(0) for each in (student, teacher)
        )
        total += (theirs * (theirs / ours).log()).sum() / 5
    torch.testing.assert_close(SimilarityDistillation()(student, teacher), total)


def test_both_sides_learn_the_teachers_vector_of_one(bert, backbone, pairs_file, tmp_path):
    teacher = Teacher(backbone("static"), share=1.0, language="en")
    task = JisrTask(encoder=TextEncoder(bert, freeze_token_table=False), teacher=teacher, lr=1e-2)
    data = ParallelDataModule(pairs_file, batch_size=32, join=0.1)
    result = fit(task, data, tmp_path / "run", max_steps=80, val_check_interval=80, precision="32-true")
    wanted = SentenceTransformer(str(backbone("static"))).encode(TEXTS, convert_to_tensor=True)
    found = TextEncoder.load(result.final).encode([text for text, _ in PAIRS])
    assert torch.cosine_similarity(found, wanted).mean() > 0.8


@pytest.mark.parametrize("task", ["ircp", "similarity"])
def test_each_text_task_learns_from_a_teacher_of_another_size(nearkin, quick, similarity, tmp_path, task):
    teacher = stand_ins.make_bert(tmp_path / "teacher", own_head=True, width=48)
    settings = [*(quick | {"similarity": similarity})[task], f"distil.teacher={teacher}", "distil.share=1"]
    assert nearkin("train", *settings, "trainer.max_steps=20", "output_dir=first").status in (0, 1)
    curve = RunFolder("first").curve("loss/teacher")[1]
    assert np.mean(curve[-3:]) < 0.7 * np.mean(curve[:3])
    again = nearkin("train", *settings, "distil.match=vectors")
    assert "had to encode: 0" in again.err and "Set distil.match=similarities" in again.err and again.status == 2


def test_a_task_that_would_ignore_its_teacher_is_refused(bert, pairs_file, tmp_path):
    class Own(Task):
        metric = "nothing"

        def training_step(self, batch, index):
            return self.encoder(batch["en"]).square().mean()

        def evaluate(self, split):
            return Evaluation({"nothing": 0})

    with pytest.raises(InputError, match="never used the teacher"):
        fit(Own(TextEncoder(bert), teacher=Teacher(bert)), TableDataModule(["ar", "en"], pairs_file), tmp_path / "run")
