"""Chats that lost text, joined wrongly or were searched wrongly. The inputs are model-written."""

import json
import logging
import shutil
import sqlite3
import sys
from collections import Counter
from contextlib import closing
from itertools import permutations
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nearkin.conversations.database import read_messages, transaction
from nearkin.conversations.importing import read_conversations
from nearkin.conversations.merging import store

TESTS = Path(__file__).parents[1]
FAULTS = TESTS / "faults/chats"
REPLACE = (FAULTS / "replace.sql").read_text()


def rows(select):
    with closing(sqlite3.connect("c.db")) as connection:
        return connection.execute(select).fetchall()


def change(script):
    with closing(sqlite3.connect("c.db")) as connection:
        connection.executescript(script)


def texts():
    return [text for (text,) in rows("SELECT text FROM messages ORDER BY conversation_id, position")]


def parents():
    return dict(rows("SELECT message_id, parent_id FROM messages"))


@pytest.fixture
def imports(nearkin, bert):
    def run(*names):
        outcome = nearkin("import", *(FAULTS / name for name in names), "--database", "c.db", "--model", bert)
        assert outcome.status == 0, outcome.err
        return outcome

    return run


@pytest.fixture
def found(nearkin, bert):
    options = ["--database", "c.db", "--model", bert, "--mode", "keyword", "--json"]
    return lambda query: [hit["text"] for hit in nearkin("search", query, *options).rows]


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("slack_outside_text", ["warm", "140 degrees", "gasket", "electrician"]),
        ("discord_outside_text.json", ["water", "standpipe", "north gate", "wheelbarrow"]),
        ("telegram_poll.json", ["Sunday", "Which route shall we take?\nThe canal\nThe ridge", "flat"]),
    ],
)
def test_cards_polls_and_forwards_are_text(imports, name, wanted):
    assert "not stored" not in imports(name).err
    assert all(word in text for word, text in zip(wanted, texts(), strict=True))
    assert name != "telegram_poll.json" or parents()["3"] == "2"


def test_an_answer_in_open_webuis_output(imports):
    assert "not stored" not in imports("open_webui_output.json").err
    assert texts()[1:] == ["Boil water with vinegar, then rinse twice.", "Would lemon work too?"]


def test_slacks_people_have_their_names(imports):
    imports("slack_names")
    assert rows("SELECT speaker FROM messages") == [("Baker",), ("Miller",)]
    assert texts()[0] == "@Miller has the rye arrived?"


def test_each_workspace_has_its_own_channel(imports, tmp_path):
    imports("slack_bakery", "slack_choir")
    later = shutil.copytree(FAULTS / "slack_choir", tmp_path / "later") / "general/2025-03-03.json"
    later.write_text(json.dumps([{"type": "message", "ts": "1741999999.1", "user": "U77", "text": "Again."}]))
    imports(tmp_path / "later")
    sizes = rows("SELECT conversation_id, count(*), sum(parent_id IS NULL) FROM messages GROUP BY 1")
    assert sizes == [("slack-general", 2, 1), ("slack-general-T02", 3, 1)]


@pytest.mark.parametrize("names", [[""], ["seeds.json", "seeds [part 2].json"], ["seeds [part 2].json", "seeds.json"]])
def test_the_parts_of_a_channel_join(imports, names):
    report = imports(*(f"discord_parts/{name}" for name in names)).out
    assert parents() == {"11": None, "12": "11", "13": "12", "14": "11"}
    assert sum(int(line.split()[0]) for line in report.splitlines() if "messages stored" in line) == 4


@settings(suppress_health_check=list(HealthCheck), max_examples=15)
@given(st.lists(st.none() | st.integers(0, 7), min_size=6, max_size=8))
def test_parts_in_any_order_give_the_whole(tmp_path, answered):
    said = [
        {"id": str(n), "timestamp": 1e9 + n, "content": "Hi", "reference": {"messageId": to if (to or 0) < n else None}}
        for n, to in enumerate(answered)
    ]

    def stored(parts):
        (tmp_path / "parts.db").unlink(missing_ok=True)
        with transaction(tmp_path / "parts.db") as connection:
            for part in parts:
                (tmp_path / "a.json").write_text(json.dumps({"guild": {}, "channel": {"id": "1"}, "messages": part}))
                store(connection, *read_conversations(tmp_path / "a.json", "utf-8", Counter()), Counter())
            return connection.execute("SELECT message_id, parent_id FROM messages ORDER BY position").fetchall()

    assert all(stored(parts) == stored([said]) for parts in permutations([said[:2], said[2:4], said[4:]]))


def test_a_forums_topics_are_threads(imports):
    imports("telegram_forum.json")
    assert parents() == {"2": None, "3": "2", "4": "2", "5": "3", "6": "4", "7": "5"}
    assert texts()[:2] == ["Boots", "Maps"]


@pytest.mark.parametrize("order", [("after", "before"), ("before", "after")])
def test_an_edit_is_never_undone(imports, order):
    for when in order:
        imports(f"telegram_{when}_edit.json")
    assert texts()[0] == "Meet at six."


def test_symbols_are_searched_for(imports, found):
    imports("symbols.jsonl")
    for query in ("C++", "C#", "$50", ".env", "🎉"):
        assert query in found(query)[0]


@pytest.mark.parametrize(
    "script",
    [
        REPLACE,
        "UPDATE OR REPLACE messages SET message_id = 'm1', parent_id = NULL, text = 'The meeting is in the canteen.' "
        "WHERE message_id = 'm2'",
        # As in a database that was changed before it had these triggers.
        "DROP TRIGGER message_put; DROP TRIGGER message_moved; DROP TABLE edits;" + REPLACE,
    ],
)
def test_the_index_follows_a_replaced_row(imports, found, script):
    imports("two_messages.jsonl")
    change(script)
    assert found("canteen") == ["The meeting is in the canteen."] and found("library") == []


def test_a_deleted_conversation_gives_no_hit(imports, found, nearkin):
    imports("two_messages.jsonl", "telegram_poll.json")
    change("DELETE FROM conversations WHERE conversation_id = 'c1'")
    assert found("library") == []
    change("DELETE FROM conversations")
    assert "gives no messages" in nearkin("search", "library", "--database", "c.db").err


def test_a_change_of_format_is_announced(nearkin, bert):
    shutil.copy(TESTS / "format_1/conversations.db", "c.db")
    outcome = nearkin("search", "thanks", "--database", "c.db", "--model", bert)
    assert outcome.status == 0 and "changes to format 2" in outcome.err and "cannot open that" in outcome.err


def test_another_model_rewrites_z_only_if_asked(imports, nearkin):
    imports("two_messages.jsonl")
    before = read_messages(Path("c.db")).coordinates
    command = [
        "import",
        FAULTS / "two_messages.jsonl",
        "--database",
        "c.db",
        "--model",
        TESTS / "format_1/text_encoder",
    ]
    assert "--recompute" in nearkin(*command).err and (read_messages(Path("c.db")).coordinates == before).all()
    assert nearkin(*command, "--recompute").status == 0 and (read_messages(Path("c.db")).coordinates != before).any()


def test_search_holds_no_lock_while_it_prints(imports, nearkin, bert, monkeypatch):
    imports("two_messages.jsonl")
    printed = []

    def write(text):
        with closing(sqlite3.connect("c.db", timeout=0)) as connection:
            connection.execute("BEGIN EXCLUSIVE")
        printed.append(text)

    with monkeypatch.context() as patch:
        patch.setattr(sys.stdout, "write", write)
        assert nearkin("search", "library", "--database", "c.db", "--model", bert).status == 0
    assert "library" in "".join(printed)


@settings(suppress_health_check=list(HealthCheck))
@given(st.data(), st.sampled_from(["text", "content", "caption", "note", "description", "value"]))
def test_a_marker_in_any_field_is_stored_or_quoted(tmp_path, caplog, monkeypatch, data, key):
    monkeypatch.setattr(logging.getLogger("nearkin"), "propagate", True)
    names = ["discord_outside_text.json", "telegram_poll.json", "open_webui_output.json"]
    export = json.loads(
        (FAULTS / data.draw(st.sampled_from([*names, "slack_outside_text/ovens/2025-03-03.json"]))).read_text()
    )

    def objects(value):
        if (
            isinstance(value, dict)
            and value.get("type") != "reasoning"
            and not value.keys() & {"m1", "isBot", "messageId"}
        ):
            yield value
        if not isinstance(value, dict) or value.get("type") != "reasoning":
            for name, part in value.items() if isinstance(value, dict) else enumerate(value):
                yield from objects(part) if isinstance(part, dict | list) and name not in ("guild", "channel") else ()

    data.draw(st.sampled_from(list(objects(export))))[key] = "the owl woke early"
    (tmp_path / "a.json").write_text(json.dumps(export))
    caplog.clear()
    read = str(list(read_conversations(tmp_path / "a.json", "utf-8", Counter())))
    assert "the owl woke early" in read + caplog.text
