import json
import math

import numpy as np
import pyarrow.parquet
import pytest
import torch
from sentence_transformers import SentenceTransformer
from stand_ins import make_bert, write_rows

from nearkin import InputError, SentenceTransformerICP
from nearkin.conversations.messages import Messages
from nearkin.conversations.pairs import PairSettings, draw_pairs
from nearkin.datamodules.conversations import ConversationDataModule
from nearkin.formats.chats.conversation import Conversation, Message

TEXTS = ["hello, can you help me?", "thanks, goodbye!"]


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def label(first, second):
    return math.exp(
        -math.sqrt(
            sum(
                weight * (first[axis] - second[axis]) ** 2
                for axis, weight in zip("xyzt", (0.4, 0.2, 0.2, 0.2), strict=True)
            )
        )
    )


@pytest.fixture
def prepared(nearkin, database, tmp_path):
    assert nearkin("prepare", "--database", database, "--output-dir", "files").status == 0
    return tmp_path / "files"


def test_prepared_files(prepared, nearkin, database):
    splits = [rows_of(prepared / f"{name}_pairs.jsonl") for name in ("train", "val", "test")]
    names = [{row["metadata"][f"conversation_id{side}"] for row in rows for side in (1, 2)} for rows in splits]
    assert [len(each) for each in names] == [24, 3, 3] and len(set.union(*names)) == 30
    assert np.mean([not row["metadata"]["same_conversation"] for row in splits[0]]) == pytest.approx(0.3, abs=0.01)
    assert all(row["similarity"] == pytest.approx(label(row["coordinates1"], row["coordinates2"])) for row in splits[0])
    triplets = rows_of(prepared / "train_triplets.jsonl")
    assert triplets and all(
        label(row["anchor_coords"], row["positive_coords"]) > label(row["anchor_coords"], row["negative_coords"])
        for row in triplets
    )
    stats = json.loads((prepared / "dataset_stats.json").read_text())
    assert stats["similarity"]["std"] == pytest.approx(np.std([row["similarity"] for rows in splits for row in rows]))
    nearkin("prepare", "--database", database, "--output-dir", "again")
    assert rows_of(prepared.parent / "again/train_pairs.jsonl") == splits[0]
    nearkin(
        "prepare",
        "--database",
        database,
        "--output-dir",
        "narrow",
        "--min-similarity",
        0.6,
        "--max-similarity",
        0.8,
        "--train-split",
        1,
        "--val-split",
        0,
    )
    assert {0.6 <= row["similarity"] <= 0.8 for row in rows_of(prepared.parent / "narrow/train_pairs.jsonl")} == {True}
    assert not rows_of(prepared.parent / "narrow/test_pairs.jsonl")


@pytest.mark.parametrize(("size", "expected"), [(6, 15), (50_000, 200)])
def test_pairs_of_a_conversation_are_distinct_and_capped(size, expected):
    chain = Conversation("c", "rows", [Message(str(place), str(place - 1), "user", "x") for place in range(size)])
    rows, _ = draw_pairs(Messages([chain], np.zeros((size, 4))), [0], PairSettings(), np.random.default_rng(0))
    assert len({tuple(row) for row in rows if 0 <= row[0] < row[1] < size}) == len(rows) == expected


@pytest.mark.parametrize("losses", ["cosine", "[pearson,contrastive,triplet]"])
def test_each_loss_learns_from_prepared_files(nearkin, quick, prepared, losses):
    files = ["data.database=null", "data.train=files/train_pairs.jsonl", "data.triplets=files/train_triplets.jsonl"]
    # The 43 dev pairs that are split off show a gain, but are too few to rule out chance.
    settings = [f"loss={losses}", "trainer.accumulate_grad_batches=2", "gate.significance=null"]
    outcome = nearkin("train", *quick["ircp"], *files, *settings, "output_dir=run")
    assert outcome.status == 0, outcome.err
    assert {f"loss/{name}" for name in losses.strip("[]").split(",")} <= set(
        (prepared.parent / "run/metrics.csv").read_text().split()[0].split(",")
    )


def test_binary_labels_need_no_coordinates_and_get_no_cut_off(tmp_path):
    path = write_rows(
        tmp_path / "pairs.jsonl",
        [{"text1": f"a{n}", "text2": f"b{n}", "similarity": int(n % 5 > 0)} for n in range(20)],
    )
    data = ConversationDataModule(train=path, dev=path, batch_size=20)
    data.load()
    data.serve(["labelled_pairs"])
    batch = data.batch_at(0)
    assert torch.equal(batch.pair_is_similar, batch.pair_labels) and batch.pair_labels.sum() == 16


def test_plain_sentence_transformers_gives_the_trained_vectors(trained, bert):
    final = trained("ircp") / "final"
    vectors = SentenceTransformerICP.load(final).encode(TEXTS)
    np.testing.assert_allclose(SentenceTransformer(str(final)).encode(TEXTS), vectors, atol=1e-5)
    assert not np.allclose(SentenceTransformer(str(bert)).encode(TEXTS, normalize_embeddings=True), vectors, atol=0.01)


def test_evaluate_scores_only_unseen_conversations(nearkin, trained, database):
    result = json.loads((trained("ircp") / "result.json").read_text())
    (figures,) = nearkin("evaluate", "ircp", database, "--model", trained("ircp") / "final", "--json").rows
    assert {name: figures[name] for name in result["test"]} == pytest.approx(result["test"], abs=1e-3)
    assert figures["spearman"] > figures["frozen"]["spearman"]


def test_the_parent_model_leaves_a_frozen_encoder_alone(nearkin, quick, bert, tmp_path):
    assert nearkin("train", *quick["ircp"], "experiment=ircp_parent", "output_dir=run").status == 0
    model = SentenceTransformerICP.load(tmp_path / "run/final")
    np.testing.assert_allclose(
        model.sentence_transformer.encode(TEXTS), SentenceTransformer(str(bert)).encode(TEXTS), atol=1e-6
    )
    as_root, as_reply = model.predict_coordinates([TEXTS[1]] * 2, [None, TEXTS[0]])
    assert as_root[0] < as_reply[0]


def test_the_class_is_built_replaced_saved_and_loaded(bert, tmp_path):
    model = SentenceTransformerICP({"model_name": bert, "embedding_dim": 32, "freeze_encoder": True})
    other = SentenceTransformer(str(make_bert(tmp_path / "other", "xlm-roberta")))
    model.sentence_transformer = other
    assert model.sentence_transformer is other and not any(each.requires_grad for each in other.parameters())
    np.testing.assert_allclose(model.encode(TEXTS), other.encode(TEXTS, normalize_embeddings=True), atol=1e-5)
    model.predicts_coordinates = True
    model.save(tmp_path / "saved")
    np.testing.assert_allclose(
        SentenceTransformerICP.load(tmp_path / "saved").predict_coordinates(TEXTS[0]),
        model.predict_coordinates(TEXTS)[0],
        atol=1e-5,
    )
    with pytest.raises(InputError, match="embedding_dim"):
        SentenceTransformerICP({"model_name": bert, "embedding_dim": 384})


def test_embed_and_search(nearkin, trained, database, tmp_path):
    common = ["--database", database, "--model", trained("ircp") / "final"]
    assert nearkin("embed", *common, "-o", "out.parquet").status == 0
    rows = pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pylist()
    assert len(rows) == 210 and (rows[5]["x"], rows[5]["parent_id"]) == (1, "4")
    np.testing.assert_allclose(
        rows[5]["vector"], SentenceTransformerICP.load(common[3]).encode(rows[5]["text"]), atol=1e-5
    )
    (hit,) = nearkin("search", rows[3]["text"], *common, "--top", 1, "--json").rows
    assert (hit["conversation_id"], hit["position"], hit["depth"]) == ("chat-1", 4, 3)


def test_search_prints_text_as_text(nearkin, bert, tmp_path):
    write_rows(
        tmp_path / "chat.jsonl",
        [{"messages": [{"role": "user", "content": "[red]x[/red] \x1b[2J'; DROP TABLE messages"}]}],
    )
    nearkin("import", "chat.jsonl", "--database", "c.db", "--model", bert)
    assert (
        "[red]x[/red] \\x1b[2J'; DROP TABLE messages"
        in nearkin("search", "x", "--database", "c.db", "--model", bert).out
    )
