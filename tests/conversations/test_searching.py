"""The index, the ranking and `show`. The tiny encoder knows no words, so what is found is found by the rest."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from stand_ins import write_rows

from nearkin.conversations.keywords import any_term, as_a_quote
from nearkin.conversations.search.index import passages_of
from nearkin.conversations.search.ranking import Ranker
from nearkin.encoders.text import SentenceEncoder, TextEncoder

FORMAT_1 = Path(__file__).parents[1] / "format_1"
LONG = "Water the plants often. " * 300 + "The spare key lies under the blue pot."
TALK = [
    ("1", None, "user", "Ann", "2024-01-05", "Which zoo did you visit?"),
    ("2", "1", "assistant", "Bo", "2024-02-05T10:00", "That one in Leipzig."),
    ("3", "1", "assistant", "Cy", "2024-03-05", LONG),
    ("4", None, "user", "Ann", "2024-04-05", "ذهبتُ إلى المكتبة بالقطار"),
    ("5", "4", "user", "Bo", "2024-05-05", "我昨天去了北京的图书馆"),
]
FIELDS = ("message_id", "parent_id", "role", "speaker", "timestamp", "text")


@pytest.fixture
def search(nearkin, bert, tmp_path):
    rows = [dict(zip(FIELDS, row, strict=True), conversation_id="talk") for row in TALK]
    rows += [{"conversation_id": number, "message_id": "0", "text": f"Filler {number}"} for number in range(40)]
    assert nearkin("import", write_rows(tmp_path / "a.jsonl", rows), "--database", "a.db", "--model", bert).status == 0
    return lambda *arguments: nearkin("search", *arguments, "--database", "a.db", "--model", bert, "--json").rows


def ids(hits):
    return [hit["message_id"] for hit in hits]


def test_import_has_indexed_everything_so_a_search_encodes_only_its_query(search, monkeypatch):
    encoded, encode, before = [], SentenceEncoder.encode, Path("a.db").read_bytes()
    monkeypatch.setattr(SentenceEncoder, "encode", lambda self, texts: encoded.extend(texts) or encode(self, texts))
    (hit,) = search("spare key lies under the blue", "-k", 1)
    assert encoded == ["spare key lies under the blue"] and Path("a.db").read_bytes() == before
    assert hit["passage"].endswith("the blue pot.") and len(hit["passage"]) < 200 and hit["text"] == LONG
    assert (hit["date"], hit["speaker"], hit["source"]) == ("2024-03-05T00:00:00+00:00", "Cy", "rows")


def test_vector_mode_ranks_by_the_plain_cosine(search, bert):
    hits, encoder = search("a b", "--mode", "vector", "-k", 100), TextEncoder.load(bert)
    cosines = torch.cosine_similarity(encoder.encode([hit["text"] for hit in hits]), encoder.encode(["a b"])).tolist()
    assert len(hits) == 45 and [hit["score"] for hit in hits] == pytest.approx(sorted(cosines, reverse=True), abs=1e-5)


@pytest.mark.parametrize(
    ("query", "found"), [("مكتبه", "4"), ("والقطار", "4"), ("图书馆", "5"), ("京", "5"), ("VISITED", "1")]
)
def test_keywords_in_any_script(search, query, found):
    assert ids(search(query, "--mode", "keyword")) == [found]


def test_keywords_need_no_model_even_to_index(search, nearkin):
    with closing(sqlite3.connect("a.db")) as connection, connection:
        connection.execute("UPDATE messages SET text = 'That one in Vienna.' WHERE message_id = '2'")
    (hit,) = nearkin("search", "Vienna", "--mode", "keyword", "--model", "no/such", "--database", "a.db", "--json").rows
    assert (hit["message_id"], hit["score"]) == ("2", None) and hit["relevance"] > 0
    assert search("That one in Vienna.", "--mode", "vector")[0]["score"] == pytest.approx(1)  # its vector is made anew


def test_a_reply_gains_from_its_parent_and_is_shown_with_it(search, monkeypatch):
    monkeypatch.setattr(Ranker, "_cosines", lambda self, query: np.zeros(len(self._vectors)))
    first, *replies = search("zoo visit", "-k", 3, "--context", 1)
    assert first["message_id"] == "1" and sorted(ids(replies)) == ["2", "3"]
    assert ids(first["after"]) == ["2"] and ids(replies[0]["before"]) == ["1"]


def test_filters_and_a_file_of_queries(search, tmp_path):
    assert sorted(ids(search("x", "--since", "1 Feb 2024", "--until", "2024-03-05"))) == ["2", "3"]
    assert sorted(ids(search("x", "--role", "bo"))) == ["2", "5"] and search("x", "--source", "claude") == []
    (tmp_path / "queries.txt").write_text("Leipzig\r\n\r\nzoo\r\n", encoding="utf-8-sig")
    hits = search("--queries", "queries.txt", "-k", 1, "--mode", "keyword")
    assert [(hit["query"], hit["message_id"]) for hit in hits] == [(0, "2"), (2, "1")]


def test_the_index_follows_a_users_own_sql(search):
    with closing(sqlite3.connect("a.db")) as connection, connection:
        connection.execute("UPDATE messages SET text = 'That one in Vienna.' WHERE message_id = '2'")
        connection.execute("DELETE FROM messages WHERE message_id = '5'")
    assert [ids(search(word, "--mode", "keyword")) for word in ("Leipzig", "Vienna", "北京")] == [[], ["2"], []]


def test_a_database_of_the_first_release_migrates_unless_it_may_not_be_written(nearkin, bert):
    def contents(name):
        with closing(sqlite3.connect(name)) as connection:
            return [
                [row[:7] for row in connection.execute(f"SELECT * FROM {table}")]
                for table in ("messages", "coordinates")
            ]

    for name in ("writable.db", "read-only.db", "queried.db"):
        shutil.copyfile(FORMAT_1 / "conversations.db", name)
    Path("read-only.db").chmod(0o444)
    command = ["search", "my parcel", "--model", bert, "--json", "--database"]
    migrated, read_only = nearkin(*command, "writable.db").rows, nearkin(*command, "read-only.db").rows
    queried = nearkin(*command, "queried.db", "--query", "SELECT * FROM messages").rows
    assert migrated == read_only and ids(queried) == ids(migrated) and contents("writable.db") == contents("queried.db")
    assert (
        Path("read-only.db").read_bytes()
        == Path("queried.db").read_bytes()
        == (FORMAT_1 / "conversations.db").read_bytes()
    )
    assert "Indexing" not in nearkin(*command, "writable.db").err


@given(st.text('a 北"*:(^-OR\0', max_size=30))
def test_no_query_is_syntax(query):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE VIRTUAL TABLE keywords USING fts5(words)")
        for match in filter(None, (any_term(query), as_a_quote(query))):
            assert connection.execute("SELECT * FROM keywords WHERE keywords MATCH ?", (match,)).fetchall() == []


@given(
    st.lists(st.sampled_from(["word ", "x" * 500, "好" * 200, ". ", "\n", "🙂"]), min_size=1, max_size=30).map("".join)
)
def test_passages_add_up_to_the_message(text):
    passages = passages_of(text)
    assert "".join(passages) == text and all(0 < len(passage.encode()) <= 800 for passage in passages)


@pytest.mark.usefixtures("search")
def test_show_prints_the_branches(nearkin):
    shown = nearkin("show", "talk", "--database", "a.db").out
    assert "| | [2] Bo, 2024-02-05T10:00:00+00:00, branch 1 of 2, in reply to 1\n| |   That one in Leipzig." in shown
    assert nearkin("show", "absent", "--database", "a.db").status == 2
