"""The aligner's stages, and fitting its link model."""

import random

import pytest
import torch
from stand_ins import toy_pairs, write_rows

from nearkin import RunFolder
from nearkin.alignment.candidates import monotone_candidates
from nearkin.alignment.embedding import EmbeddedPair, embed_sides
from nearkin.alignment.gold_lattice import Stretch, draw_stretches, gold_lattice, links_within, negative_log_likelihood
from nearkin.alignment.gold_sets import construct_documents
from nearkin.alignment.link_model import WEIGHTS, Habits, LinkModel, bundled_link_model, habits_of
from nearkin.alignment.scores import decode_monotone, score_links
from nearkin.encoders import TextEncoder
from nearkin.formats.documents.document import Link

DOCUMENTS = construct_documents(toy_pairs(300, seed=3), ("ar", "en"), seed=0, pairs_each=50)


@pytest.fixture
def embed(trained):
    encoder = TextEncoder.load(trained("jisr_align") / "final")
    return lambda source, target: embed_sides(encoder, [(list(source), "ar"), (list(target), "en")])


def test_the_stages_align_a_reordered_passage_without_encoding_it_again(embed):
    source, target = zip(*toy_pairs(12, seed=5), strict=True)
    sides = embed(source, target[6:] + target[:6])
    pair = EmbeddedPair.of(sides[0], sides[1].select([*range(6, 12), *range(6)]))
    links = decode_monotone(score_links(pair, monotone_candidates(*pair.units), bundled_link_model())).links
    assert [(link.source, link.target) for link in links] == [((row,), (row,)) for row in range(12)]


def test_the_likelihoods_gradient_is_its_slope(embed):
    document, model = DOCUMENTS[0], LinkModel.from_file(WEIGHTS)
    gold = gold_lattice(EmbeddedPair.of(*embed(document.source, document.target)), document.links, Habits(0.5, -1.0))
    loss = negative_log_likelihood(model, gold)
    loss.backward()
    assert loss > 0
    for weight in (model.linear.bias, model.null.weight, model.gap, model.habits):
        direction, ends = torch.ones_like(weight) * 1e-2, []
        with torch.no_grad():
            for move in (direction, -2 * direction):
                weight += move
                ends.append(float(negative_log_likelihood(model, gold)))
            weight += direction
        assert (ends[0] - ends[1]) / 2 == pytest.approx(float((weight.grad * direction).sum()), rel=0.02, abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_each_sentence_of_a_stretch_is_in_one_link(seed):
    for stretch in draw_stretches(DOCUMENTS[seed].links, random.Random(seed)):
        links = links_within(DOCUMENTS[seed].links, stretch)
        assert sorted(i for link in links for i in link.source) == list(range(len(stretch.source)))
        assert sorted(j for link in links for j in link.target) == list(range(len(stretch.target)))


def test_a_missing_chapter_is_one_omission_and_a_short_text_has_the_usual_habits():
    full, null = [Link((0,), (0,))] * 50, Link((0,), ())
    assert habits_of([*full, null]) == habits_of([*full, *[null] * 40])
    assert habits_of([*full, null]).omits < 0 < habits_of([*full[:1], null] * 20).omits
    assert habits_of([Link((0,), (0, 1))] * 50).keeps_sentences < 0 < habits_of(full).keeps_sentences
    assert habits_of([]) == Habits(0.0, 0.0)


def test_only_the_second_link_model_follows_a_translators_habits():
    omitting, free = Habits(omits=1.0), Habits(keeps_sentences=-1.0)
    assert bundled_link_model(2).null_bonus(free) < 0 < bundled_link_model(2).null_bonus(omitting)
    assert bundled_link_model(1).null_bonus(free) == bundled_link_model(1).null_bonus(omitting) == 0


def test_a_sentence_that_loses_its_partner_is_a_null_link():
    assert links_within([Link((0,), (0,)), Link((1, 2), (1,))], Stretch([1, 2], [0])) == [
        Link((), (0,)),
        Link((0,), ()),
        Link((1,), ()),
    ]


def test_a_fitted_link_model_ships_and_the_aligner_uses_it(nearkin, trained, tmp_path):
    def gold(name, documents):
        rows = [
            {"ar": each.source, "en": each.target, "links": [{"ar": link[0], "en": link[1]} for link in each.links]}
            for each in documents
        ]
        return write_rows(tmp_path / name, rows)

    encoder, dev = trained("jisr_align") / "final", gold("dev.jsonl", DOCUMENTS[4:])
    settings = [f"data.train={gold('train.jsonl', DOCUMENTS[:4])}", f"data.dev={dev}", f"encoder.name={encoder}"]
    outcome = nearkin("train", "task=link_model", *settings, "task.start_from=scratch", "output_dir=run")
    assert outcome.status == 0, outcome.err
    flags = [dev, "--model", encoder, "--json"]
    (fitted,), (bundled,) = (
        nearkin("evaluate", "align", *flags, *own).rows for own in (["--link-model", "run/final"], [])
    )
    assert fitted["f1"] == pytest.approx(RunFolder("run").result()["best"], abs=0.02) and fitted != bundled
    assert "no link model folder" in nearkin("evaluate", "align", *flags, "--link-model", tmp_path).err
