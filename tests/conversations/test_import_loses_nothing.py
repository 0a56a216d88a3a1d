"""An import loses no stored message, passes no file unread in silence, and builds no false tree."""

import gzip
import json
import logging
import random
import sqlite3
import subprocess
import sys
import threading
import time
import zipfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stand_ins import write_rows
from test_import import SIMPLE, chat, node

from nearkin import InputError
from nearkin.conversations.connections import make_current
from nearkin.conversations.database import read_messages
from nearkin.conversations.importing import import_exports
from nearkin.conversations.merging import store
from nearkin.conversations.tree import prune
from nearkin.formats.chats.conversation import Conversation, Message
from nearkin.formats.chats.times import seconds_of

HEADER = "conversation_id,message_id,parent_id,text\n"
JANUARY, FEBRUARY = HEADER + "c,1,,one\nc,2,1,two\nc,3,2,three\n", HEADER + "c,4,3,four\nc,5,4,five\n"
THREAD = {("one", None), ("two", "one"), ("three", "two")}
BOTH_MONTHS = THREAD | {("four", "three"), ("five", "four")}
BRANCHES = {("q", None), ("a", "q"), ("b", "q")}


def stored():
    messages = read_messages(Path("c.db"))
    pairs = list(zip(messages.texts, messages.parent_texts(range(len(messages))), strict=True))
    return Counter(pairs)


@pytest.fixture
def imports(nearkin, bert):
    """Imports a file with this content, or the file or folder of this name."""

    def run(content, name="rows.csv", status=0, flags=()):
        if content is not None:
            Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
        outcome = nearkin("import", name, "--database", "c.db", "--model", bert, *flags)
        assert outcome.status == status, outcome.err
        return outcome.out + outcome.err

    return run


@pytest.mark.parametrize("parts", [(JANUARY, FEBRUARY), (FEBRUARY, JANUARY), (JANUARY, FEBRUARY + "c,3,2,three\n")])
def test_the_parts_of_a_conversation_are_joined(imports, parts):
    reports = [imports(part) for part in (*parts, *parts)]
    assert stored() == Counter(BOTH_MONTHS) and "parent is missing" not in reports[1]


@pytest.mark.parametrize("as_a_folder", [False, True])
def test_two_conversations_of_one_id_are_both_kept(imports, as_a_folder):
    Path("both").mkdir()
    for name, content in {"both/a.csv": JANUARY, "both/b.csv": HEADER + "c,1,,one\nc,2,1,other\nc,7,2,on\n"}.items():
        Path(name).write_text(content)
    for name in ["both", "both"] if as_a_folder else ["both/a.csv", "both/b.csv", "both/b.csv"]:
        imports(None, name)
    imports(HEADER + "c,8,7,and on\n")
    assert stored() == Counter([*THREAD, ("one", None), ("other", "one"), ("on", "other"), ("and on", "on")])


def test_only_a_newer_export_removes_messages_and_only_if_asked(imports):
    imports([SIMPLE | {"update_time": 1}], "export.json")
    imports([chat(updated=1, a=node("root", "user", "hello"), c=node("a", "assistant", "bye"))], "export.json")
    assert len(stored()) == 3
    report = imports([chat(updated=2, a=node("root", "user", "hello"))], "export.json")
    assert "2  stored messages kept" in report and len(stored()) == 3
    report = imports(None, "export.json", flags=["--replace"])
    assert "2  stored messages removed" in report and list(stored()) == [("hello", None)]


@given(st.lists(st.tuples(st.sampled_from(["rows", "openai", "openassistant"]), st.integers(0, 99)), max_size=6))
def test_no_undated_import_loses_a_message_and_repeating_it_adds_none(parts):
    conversations = []
    for source, seed in parts:
        rng = random.Random(seed)
        ids = sorted(rng.sample(range(6), rng.randint(1, 4)))
        messages = [Message(str(n), str(rng.randrange(n)) if n else None, "user", rng.choice("aaab")) for n in ids]
        conversations.append(prune(Conversation("c", source, messages), Counter()))
    with closing(sqlite3.connect("")) as connection:
        make_current(connection, None)
        rows = set()
        for conversation in conversations:
            store(connection, conversation, Counter())
            before, rows = rows, set(connection.execute("SELECT conversation_id, message_id, text FROM messages"))
            assert before <= rows and {(each.id, each.text) for each in conversation.messages} <= {r[1:] for r in rows}
            store(connection, conversation, Counter())
            assert set(connection.execute("SELECT conversation_id, message_id, text FROM messages")) == rows


@pytest.mark.parametrize("first_fails", [False, True])
def test_two_imports_into_a_new_database(tmp_path, bert, monkeypatch, first_fails):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text(JANUARY)
    Path("b.csv").write_text(HEADER + "d,1,,other\n")
    waiting, log = threading.Event(), logging.getLogger("nearkin.conversations.connections")
    monkeypatch.setattr(log, "info", lambda *notice: waiting.set())
    second = threading.Thread(target=import_exports, args=([Path("b.csv")], Path("c.db"), "utf-8", str(bert)))

    def before_the_commit(count):
        second.start()
        assert waiting.wait(60)
        if first_fails:
            raise KeyboardInterrupt

    try:
        import_exports([Path("a.csv")], Path("c.db"), "utf-8", str(bert), advance=before_the_commit)
    except KeyboardInterrupt:
        assert first_fails
    second.join(60)
    assert set(stored()) == {("other", None)} | (set() if first_fails else THREAD)


def test_a_reader_waits_for_a_writer_and_recovers_when_it_is_killed(imports, monkeypatch):
    imports(JANUARY)
    script = (
        "import sqlite3, sys; c = sqlite3.connect('c.db'); c.execute('PRAGMA cache_size = 1');"
        "c.execute('UPDATE messages SET text = zeroblob(500000)'); print(flush=True); sys.stdin.read()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        notices, log = [], logging.getLogger("nearkin.conversations.connections")
        monkeypatch.setattr(log, "info", lambda notice, path: (notices.append(notice[:7]), writer.kill()))
        assert set(stored()) == THREAD and notices[:2] == ["Waiting", "Undoing"]


def test_skipped_files_and_unused_columns_are_named(imports):
    row = json.dumps({"messages": [{"role": "user", "content": "hi"}]})
    Path("folder").mkdir()
    for name in ("conversations.jsonl", "support.jsonl", "notes.md"):
        Path("folder", name).write_text(row)
    report = imports(None, "folder")
    assert "support.jsonl" in report and "notes.md" in report
    with zipfile.ZipFile("both.zip", "w") as archive:
        archive.writestr("a.jsonl.gz", gzip.compress(row.replace("hi", "zipped").encode()))
        archive.writestr("b.csv", JANUARY)
    assert "b.csv" in imports(None, "both.zip") and ("zipped", None) in stored()
    assert "not used: mood, likes" in imports("conversation_id,message_id,mood,text,likes\nc,1,ann,hi,2\n")


@pytest.mark.parametrize(
    ("table", "tree"),
    [
        ("parent_id,text\nc,1,,one\nc,2,1.0,two\nc,3,2.0,three", THREAD),
        ("text,timestamp\nc,3,three,2024-01-01T10:02\nc,2,two,2024-01-01T10:01\nc,1,one,2024-01-01T10:01", THREAD),
        ("text,timestamp\nc,x,two,2\nc,y,three,3\nc,z,one,1", THREAD),
        ("text,timestamp\nc,1,one,10\nc,2,two,9\nc,3,three,11", THREAD),
        ("text\nc,3,three\nc,2,two\nc,1,one", THREAD),
        ("text\nc,1,one\nc,2,two\nc,2,two\nc,3,three", THREAD),
        *[
            (f"{name},text\nc,1,,q\nc,2,1,a\nc,3,1,b", BRANCHES)
            for name in ("parent_message_id", "reply_to", "inReplyTo")
        ],
    ],
)
def test_rows_give_their_true_tree(imports, table, tree):
    imports(f"conversation_id,message_id,{table}\n")
    assert stored() == Counter(tree)


def test_lists_of_messages_give_their_true_tree(imports):
    def said(text, kind="input_text", **fields):
        return {"role": "user", "content": [{"type": kind, "text": text}], **fields}

    branched = [said("q", id="x", parentId=None), said("a", id="y", parentId="x"), said("b", id="z", parentId="x")]
    newest_first = [said("three", created_at=3), said("two", "output_text", created_at=2), said("one", created_at=1)]
    write_rows(Path("chats.jsonl"), [{"messages": branched}, {"messages": newest_first}])
    imports(None, "chats.jsonl")
    assert stored() == Counter(BRANCHES | THREAD)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("telegram.json", {"messages": [{"id": 1, "type": "message", "from": "a", "text": "hi"}]}, "no known chat"),
        ("discord.json", {"messages": [{"id": "1", "content": "hi", "author": {"id": "a"}}]}, "no known chat"),
        ("parts.json", {"messages": [{"role": "user", "parts": [{"text": "hi"}]}]}, "no known chat"),
        ("other.json", {"chat_messages": [{"who": "a", "text": "hi"}]}, "no known chat"),
        ("a.csv", "conversation_id,message_id,parent_ref,text\nc,1,,q\n", "parent_ref may name"),
        ("a.csv", "conversation_id,message_id,reply_to,text\nc,1,a@b.example,q\n", "no value of reply_to"),
        ("a.csv", HEADER + "c,123456789012345678,,q\nc,2,1.2345678901234568e+17,a\n", "lost its last digits"),
        ("Inbox", "From a@b.example Sat Mar  2 10:00:00 2024\n\nHello\n", "mailbox"),
        ("all.mbox", "From a@b.example", "mailbox"),
        ("chats.xlsx", "PK", "spreadsheet"),
    ],
)
def test_what_is_not_recognised_is_refused(imports, name, content, cause):
    assert cause in imports(content, name, status=2) and not Path("c.db").exists()


@pytest.mark.parametrize(
    "spelt",
    [
        "20240302140500",
        20240302140500,
        "202403021405",
        "20240302140500000",
        "2024-03-02 17:05 GMT+3",
        "2024/03/02 09:05 UTC-05:00",
        "Sat Mar 02 2024 17:05:00 GMT+0300 (Arabian Standard Time)",
        "Sat, 2 Mar 2024 09:05 EST",
        "Sat 02.03.2024 14:05",
        "14:05 2024.03.02",
    ],
)
def test_more_spellings_of_one_time(spelt, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    time.tzset()
    try:
        assert seconds_of(spelt) == 1709388300
    finally:
        monkeypatch.undo()
        time.tzset()


@pytest.mark.parametrize("spelt", ["Sat 02/03/2024 10:00", "10:00 02-03-2024", "02 03 2024", "2024-03-02 10:00 CST"])
def test_an_ambiguous_time_is_refused_wherever_the_date_stands(spelt):
    with pytest.raises(InputError, match=r"ambiguous|stands for several"):
        seconds_of(spelt)
