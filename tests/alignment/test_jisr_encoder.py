"""The bundled encoder, link_lists with a small model, and teaching one a domain."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import torch
from free_translation import FreeJisr, FreePairs, sentence_loss, word_loss
from hypothesis import given
from hypothesis import strategies as st
from jisr_adapter import low_rank_change
from travel_text import ENGLISH, FRENCH, LANGUAGES, write_lines

from nearkin import Aligner, fit
from nearkin.alignment import link_lists
from nearkin.alignment.candidates import Stretch
from nearkin.alignment.embedding import embed_pairs
from nearkin.alignment.tokens import Linker
from nearkin.encoders import TextEncoder
from nearkin.encoders.text import bundled
from nearkin.encoders.text.backbones import used_weights
from nearkin.formats.documents.document import Link
from nearkin.losses import TokenMatchLoss
from nearkin.samples import SAMPLES
from nearkin.storage.manifest import write_json
from nearkin.storage.weights import checksum_of, save_weights


def test_the_adapters_are_small_and_give_each_trained_encoder(bert, tmp_path, monkeypatch):
    assert sum(file.stat().st_size for file in bundled.FOLDER.iterdir()) < 10_000_000
    monkeypatch.setattr(bundled, "FOLDER", tmp_path)
    trained, before, vectors = TextEncoder(bert, layer=1).eval(), TextEncoder(bert, layer=1), {}
    write_json(tmp_path / bundled.SETTINGS, {"layers": 1, "base_checksum": checksum_of(used_weights(before.backbone))})
    for version, name in ((1, "jisr-v1"), (2, "jisr")):
        weight = trained.backbone.encoder.layer[0].intermediate.dense.weight
        weight.data += torch.randn(len(weight), 2) @ torch.randn(2, weight.shape[1])
        save_weights(low_rank_change(trained.backbone, before.backbone, 2), bundled.adapter_file(version))
        before.load_state_dict(trained.state_dict())
        vectors[name] = trained.encode(ENGLISH)
    assert not torch.allclose(*vectors.values(), atol=0.01)
    for name, expected in vectors.items():
        base = TextEncoder.load(bert)
        bundled.apply_adapters(base.backbone, name)
        assert torch.allclose(base.encode(ENGLISH), expected, atol=0.01)


def test_the_recipes_losses_on_tokens():
    cosines = torch.tensor([[0.9, 0.8, 0.1], [0.7, 0.2, 0.3], [0.0, 0.6, 0.5]])
    owners = torch.tensor([0, 0, 1])
    plain = -(torch.tensor([[0.9, 0.1], [0.7, 0.3], [0.6, 0.5]]) / 0.05).log_softmax(1)[range(3), owners].mean()
    assert sentence_loss(cosines, owners, torch.tensor([2, 1])) == pytest.approx(plain)
    mutual = sum((cosines / 0.07).log_softmax(side)[[0, 2], [0, 2]].mean() for side in (0, 1))
    assert word_loss(cosines, owners[:, None] == owners) == pytest.approx(-mutual / 2)


def test_the_recipe_teaches_a_stand_in(bert, pairs_file, tmp_path):
    task = FreeJisr(encoder=TextEncoder(bert, max_length=16, freeze_token_table=False), lr=1e-2)
    result = fit(task, FreePairs(pairs_file, batch_size=32), tmp_path, max_steps=60, val_check_interval=60)
    assert result.shipped and result.dev["p_at_1"] > 0.5


def test_jisr_aligns_on_its_stored_means_too(jisr):
    arabic = ["غادر القطار المحطة في التاسعة صباحا.", "تخبز جدتي الخبز كل أحد، ويغمر النهر الحقول في الربيع."]
    for center in ("doc", "global"):
        links = Aligner(jisr, center=center).align(arabic, ENGLISH[:3])
        assert [link[:2] for link in links] == [((0,), (0,)), ((1,), (1, 2))]


def test_the_token_loss_equals_a_calculation_for_each_two_sentences():
    torch.manual_seed(0)
    lengths = torch.tensor([3, 1, 5]), torch.tensor([2, 4, 4])
    tokens = [torch.randn(int(side.sum()), 6) for side in lengths]
    sources, targets = (
        torch.nn.functional.normalize(side - side.mean(0), dim=1).split(sizes.tolist())
        for side, sizes in zip(tokens, lengths, strict=True)
    )
    logits = 10 * torch.tensor(
        [[(s @ t.T).amax(0).mean() + (s @ t.T).amax(1).mean() for t in targets] for s in sources]
    )
    plain = -(logits.log_softmax(0).diagonal() + logits.log_softmax(1).diagonal()).mean() / 2
    assert TokenMatchLoss()(*tokens, *lengths).item() == pytest.approx(plain.item(), abs=1e-5)


def test_the_large_model_reads_only_the_doubtful_stretch_and_mends_it(jisr, monkeypatch):
    read, encode = [], jisr.encode_tokens
    right = [Link((i,), (i,)) for i in range(len(ENGLISH))]
    draft = [*right[:10], Link((10, 11), (10,), 0.5), Link((), (11,), 0.5), *right[12:]]
    monkeypatch.setattr(Linker, "__call__", lambda *arguments: draft)
    monkeypatch.setattr(jisr, "encode_tokens", lambda ids, *rest: read.append(len(ids)) or encode(ids, *rest))
    links = Aligner(jisr, draft=jisr).align(ENGLISH, FRENCH, "en", "fr")
    assert [link[:2] for link in links] == [link[:2] for link in right] and read == [48, 18]


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2), st.floats(0, 1)).filter(lambda link: any(link[:2]))))
def test_checking_a_draft_keeps_each_sentence_once_and_in_order(shapes):
    ends = np.cumsum([(0, 0), *(shape[:2] for shape in shapes)], axis=0).tolist()
    draft = [
        Link(tuple(range(i, i + a)), tuple(range(j, j + b)), score)
        for (i, j), (a, b, score) in zip(ends, shapes, strict=False)
    ]
    checked = [Link(tuple(each.source), tuple(each.target)) for each in link_lists.doubtful_stretches(draft)]
    links = link_lists.with_checked(draft, checked)
    assert [[row for link in links for row in link[side]] for side in (0, 1)] == [list(range(end)) for end in ends[-1]]


def test_no_link_crosses_from_one_stretch_to_the_next(jisr):
    (pair,) = embed_pairs(jisr, [(ENGLISH, "en"), (FRENCH, "fr")], {})
    stretches = [Stretch(list(range(12)), list(range(9))), Stretch(list(range(12, 24)), list(range(9, 24)))]
    full = [link for link in Linker().within(pair, stretches) if not link.is_null]
    assert all((link.source[-1] < 12) == (link.target[0] < 9) == (link.source[0] < 12) for link in full)
    assert sum(link.source == link.target for link in full) >= 19


@pytest.mark.usefixtures("jisr_loaded_once")
def test_the_manuals_recipe_teaches_a_domain(nearkin, tmp_path):
    """The bundled encoder stands in for LaBSE, and the student has one layer."""
    manual = (Path(__file__).parents[2] / "docs/jisr.md").read_text(encoding="utf-8")
    recipe = re.search(r"## Teach it a domain.*?```sh\n(.*?)```", manual, re.DOTALL)[1].replace("\\\n", "")
    sides = zip(
        *(line.split("\t") for line in (SAMPLES / "pairs.tsv").read_text("utf-8").splitlines()[1:301]), strict=True
    )
    for code, lines in zip(("ar", "en"), sides, strict=True):
        write_lines(tmp_path / f"sample.{code}.txt", lines[:-60])
        write_lines(tmp_path / f"check.{code}.txt", lines[-60:][:: 1 + (code == "ar")])
        write_lines(tmp_path / f"rest.{code}.txt", lines[:10])
    label, check, teach, use = (shlex.split(line)[1:] for line in recipe.replace("LaBSE", "jisr").splitlines())
    student = ["encoder.layer=1", "task.lr=5e-4", "gate.require=gain"]  # so short a check proves nothing
    for command in (label, check, [*teach, *student, "data.batch_size=16"], use):
        outcome = nearkin(*command)
        assert outcome.status == 0, outcome.err
    assert len(Path("rest.tsv").read_text("utf-8").splitlines()) > 5


@pytest.mark.usefixtures("jisr_loaded_once")
def test_the_first_link_model_can_still_be_chosen(nearkin, tmp_path):
    files = write_lines(tmp_path / "a.txt", ENGLISH[:6]), write_lines(tmp_path / "b.txt", FRENCH[1:5])
    old, new = (nearkin("align", *files, *LANGUAGES, "--model", "jisr", *more) for more in (["--link-model", "v1"], []))
    assert old.status == new.status == 0 and old.out != new.out and f"{ENGLISH[2]}\t{FRENCH[2]}" in old.out
