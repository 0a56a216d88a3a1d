import json
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sentence_transformers import SentenceTransformer
from stand_ins import write_rows

from nearkin import InputError
from nearkin.conversations.database import read_messages
from nearkin.conversations.tree import shape_coordinates
from nearkin.formats.chats import export_files
from nearkin.formats.chats.conversation import Message
from nearkin.formats.chats.times import seconds_of


def node(parent, role, text, time=None, **fields):
    return {
        "parent": parent,
        "message": {
            "author": {"role": role},
            "create_time": time,
            "content": {"content_type": "text", "parts": [text]},
            **fields,
        },
    }


def chat(name="c", updated=None, **mapping):
    return {
        "id": name,
        "title": None,
        "update_time": updated,
        "mapping": {"root": {"parent": None, "message": None}, **mapping},
    }


SIMPLE = chat(a=node("root", "user", "hello"), b=node("a", "assistant", "thanks"))


@pytest.fixture
def store(nearkin, bert, tmp_path):
    """Imports a value or a path, and gives the stored (text, parent's text) pairs."""

    def run(export):
        if not isinstance(export, str):
            (tmp_path / "export.json").write_text(json.dumps(export))
        run.outcome = nearkin(
            "import", export if isinstance(export, str) else "export.json", "--database", "c.db", "--model", bert
        )
        assert run.outcome.status == 0, run.outcome.err
        messages = read_messages(tmp_path / "c.db")
        return list(zip(messages.texts, messages.parent_texts(range(len(messages))), strict=True))

    return run


def test_chatgpt_keeps_only_dialogue(store, tmp_path):
    export = chat(
        profile=node("root", "user", "", content={"content_type": "user_editable_context", "user_profile": "SECRET"}),
        hidden=node("profile", "system", "SECRET", metadata={"is_visually_hidden_from_conversation": True}),
        ask=node(
            "hidden",
            "user",
            "",
            50,
            content={"content_type": "multimodal_text", "parts": [{"asset_pointer": "x"}, "what is this"]},
        ),
        think=node("ask", "assistant", "", content={"content_type": "thoughts", "thoughts": ["SECRET"]}),
        call=node("think", "assistant", "SECRET", recipient="python"),
        result=node("call", "tool", "SECRET"),
        bare=node("result", "assistant", "", content={"content_type": "text"}),
        first=node("bare", "assistant", "a cat\ue200cite\ue202turn0\ue201", 49),
        second=node("ask", "assistant", "a dog \ud83d", 60),
    )
    stored = store({"conversations": [{"id": "folder", "title": "no mapping"}, export]})
    assert stored == [("what is this", None), ("a cat", "what is this"), ("a dog \ufffd", "what is this")]
    assert b"SECRET" not in (tmp_path / "c.db").read_bytes()
    assert "3  left out" not in store.outcome.out and "2  left out: tool messages" in store.outcome.out
    np.testing.assert_allclose(
        read_messages(tmp_path / "c.db").coordinates[:, [0, 1, 3]], [[0, 0, 0], [1, 0, 0], [1, 1, 1]]
    )


@pytest.mark.parametrize("packed", [True, False])
def test_shards_are_read_and_the_account_is_not(store, tmp_path, packed):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("user.json", '{"email": "SECRET"}')
        for number in range(2):
            archive.writestr(
                f"export/conversations-00{number}.json", "\ufeff" + json.dumps([SIMPLE | {"id": number + 1}])
            )
        archive.extractall(tmp_path / "folder")
    assert store("export.zip" if packed else "folder") == [("hello", None), ("thanks", "hello")] * 2


def test_deep_threads_need_no_recursion(store, tmp_path):
    assert (
        len(
            store(
                [chat(**{str(place): node(str(place - 1) if place else "root", "user", "hi") for place in range(2565)})]
            )
        )
        == 2565
    )
    nested = (
        "".join(f'{{"message_id": "{place}", "text": "hi", "role": "prompter", "replies": [' for place in range(2565))
        + "]}" * 2565
    )
    (tmp_path / "trees.jsonl").write_text(f'{{"message_tree_id": "t", "prompt": {nested}}}\n')
    assert len(store("trees.jsonl")) == 2 * 2565
    assert read_messages(tmp_path / "c.db").depths.max() == 2564


def test_claude_flat_and_branched(store):
    def said(name, text, **fields):
        blocks = [{"type": "thinking", "thinking": "SECRET"}, {"type": "new_kind"}, {"type": "text", "text": text}]
        return {"uuid": name, "sender": "human", "text": "", "content": blocks, "created_at": None, **fields}

    root = "00000000-0000-4000-8000-000000000000"
    branched = [
        said("1", "q", parent_message_uuid=root),
        said("2", "a", parent_message_uuid="1"),
        said("3", "b", parent_message_uuid="1"),
    ]
    flat = [said("1", "x"), said("2", ""), {"uuid": "3", "sender": "assistant", "text": "y"}]
    stored = store(
        [
            {"uuid": name, "account": {"uuid": "SECRET"}, "chat_messages": each}
            for name, each in zip("abc", (branched, flat, []), strict=True)
        ]
    )
    assert stored == [("q", None), ("a", "q"), ("b", "q"), ("x", None), ("y", "x")]


def test_flat_open_assistant_with_an_orphan_and_a_deleted_message(store, tmp_path):
    rows = [("c", "b", False), ("a", None, False), ("b", "a", True), ("d", "gone", False)]
    write_rows(
        tmp_path / "rows.jsonl",
        [
            {"message_tree_id": "t", "message_id": name, "parent_id": parent, "text": name, "deleted": deleted}
            for name, parent, deleted in rows
        ],
    )
    assert store("rows.jsonl") == [("c", "a"), ("a", None), ("d", None)]
    assert "1  messages whose parent is missing" in store.outcome.out


def test_linear_formats_and_ids_that_clash(store, tmp_path):
    store([{"id": "0", "conversations": [{"from": "human", "value": "one"}, {"from": "gpt", "value": "two"}]}])
    turns = [
        {"role": "user", "content": [{"type": "text", "text": "three"}]},
        {"role": "assistant", "content": None},
        {"role": "assistant", "content": "four"},
    ]
    write_rows(
        tmp_path / "more.jsonl",
        [{"id": "0", "conversations": [{"from": "human", "value": "other"}]}, {"messages": turns}],
    )
    assert set(store("more.jsonl")) == {
        ("one", None),
        ("two", "one"),
        ("other", None),
        ("three", None),
        ("four", "three"),
    }


def test_rows_from_a_spreadsheet(store, tmp_path):
    (tmp_path / "rows.csv").write_text(
        "Export\r\nConversation_ID;Message_ID;Parent ID;Text;Timestamp\r\n7;1;;a;13.01.2024 "
        "10:00\r\n;;;;\r\n7;2;1;b;\r\n",
        encoding="utf-8-sig",
        newline="",
    )
    assert store("rows.csv") == [("a", None), ("b", "a")]


def test_importing_again_changes_nothing_and_only_a_newer_export_updates(store, tmp_path, bert):
    store([SIMPLE | {"update_time": 1}])
    before = (tmp_path / "c.db").read_bytes()
    store([SIMPLE | {"update_time": 1}])
    assert (tmp_path / "c.db").read_bytes() == before
    grown = chat(updated=2, **SIMPLE["mapping"], c=node("b", "user", "good luck"))
    assert (
        store([grown])
        == store([SIMPLE | {"update_time": 1}])
        == [("hello", None), ("thanks", "hello"), ("good luck", "thanks")]
    )
    vectors = SentenceTransformer(str(bert)).encode(["hello", "thanks", "good luck"], normalize_embeddings=True)
    with closing(sqlite3.connect(tmp_path / "c.db")) as connection:
        stored = connection.execute("SELECT x, z FROM coordinates ORDER BY message_id").fetchall()
    np.testing.assert_allclose(
        stored, [(0, 1), (0.5, vectors[0] @ vectors[1]), (1, vectors[1] @ vectors[2])], atol=1e-5
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps([SIMPLE | {"id": "new"}, SIMPLE])[:-30], "cut short"),
        (json.dumps([SIMPLE | {"id": "new"}, chat(a=node("b", "user", "x"), b=node("a", "user", "y"))]), "cycle"),
        ('[{"name": "x"}]', "no known chat export"),
        ("[" * 30_000, "limit"),
    ],
    ids=["cut", "cycle", "unknown", "nested"],
)
def test_a_bad_export_leaves_the_database_as_it_was(store, nearkin, tmp_path, content, cause):
    store([SIMPLE])
    before = (tmp_path / "c.db").read_bytes()
    (tmp_path / "bad.json").write_text(content)
    for name in ("c.db", "new.db"):
        outcome = nearkin("import", "bad.json", "--database", name)
        assert outcome.status == 2 and cause in outcome.err
    assert (tmp_path / "c.db").read_bytes() == before and not list(tmp_path.glob("*new.db*"))


def test_a_swollen_zip_is_refused(nearkin, tmp_path):
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("conversations.json", " " * 60_000_000)
    assert "past the limit" in nearkin("import", "big.zip", "--database", "c.db").err


@given(
    st.lists(
        st.dictionaries(
            st.text(max_size=3), st.recursive(st.none() | st.text('a\\u😀"d8') | st.integers(), st.lists, max_leaves=5)
        ),
        max_size=4,
    )
)
def test_the_streaming_reader_agrees_with_json(tmp_path_factory, entries):
    path = tmp_path_factory.getbasetemp() / "entries.json"
    path.write_text(json.dumps(entries))
    assert [row.fields for row in export_files.export_rows(path, "utf-8")] == entries


@pytest.mark.parametrize(
    "spelt",
    [
        1705140000,
        "1705140000000",
        "1705140000,0",
        "2024-01-13T12:00:00+02:00",
        "13/01/2024 10:00",
        "1/13/2024 10:00 AM",
        "13 Jan 2024 10:00",
    ],
)
def test_spellings_of_one_time(spelt):
    assert seconds_of(spelt) == 1705140000


@pytest.mark.parametrize("spelt", ["02/03/2024", "10:00", "soon", [1]])
def test_a_doubtful_time_is_refused(spelt):
    with pytest.raises(InputError):
        seconds_of(spelt)


def test_coordinates_by_hand():
    def points(times):
        return shape_coordinates(
            [
                Message(name, parent, "user", "x", time)
                for name, parent, time in zip("abcde", [None, "a", "a", "a", "c"], times, strict=True)
            ]
        ).T

    x, y, _, t = points([10, 50, 20, 20, None])
    assert (x.tolist(), y.tolist(), t.tolist()) == ([0, 0.5, 0.5, 0.5, 1], [0, 1, 0, 0.5, 0], [0, 1, 0.25, 0.25, 0.25])
    assert points([None] * 5)[3].tolist() == [0, 0.25, 0.5, 0.75, 1]


def test_another_schema_is_read_through_a_query_and_never_written(tmp_path):
    path = tmp_path / "theirs #1?.db"
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("CREATE TABLE posts (thread, id, reply_to, body, score)")
        connection.executemany("INSERT INTO posts VALUES (1, ?, ?, ?, 0.25)", [(1, None, "a"), (2, 1, "b")])
    query = "SELECT thread conversation_id, id message_id, reply_to parent_id, body text{} FROM posts"
    assert read_messages(path, query.format("")).parents.tolist() == [-1, 0]
    assert (read_messages(path, query.format(", score x, score y, score z, score t")).coordinates == 0.25).all()
    for writing in ("DELETE FROM posts", f"VACUUM INTO '{tmp_path / 'copy.db'}'"):
        with pytest.raises(InputError, match="one SELECT"):
            read_messages(path, writing)
    assert list(tmp_path.iterdir()) == [path]
