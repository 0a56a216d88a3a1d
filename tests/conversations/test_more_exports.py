"""Chats between people, self-hosted interfaces, and the text that exports keep beside their messages."""

import io
import json
import zipfile
from collections import Counter
from pathlib import Path

import pyarrow.parquet
import pytest

from nearkin.conversations.database import read_messages
from nearkin.conversations.importing import read_conversations

ASKED, ASIDE, ANSWER = "Who has the key?", "Rain later.", "I do."
TELEGRAM = {
    "name": "Garden",
    "type": "private_group",
    "id": 7,
    "messages": [
        {"id": 0, "type": "service", "actor": "Ann", "text": ""},
        {"id": 1, "type": "message", "date_unixtime": "1714557600", "from": "Ann", "text": ASKED},
        {
            "id": 2,
            "type": "message",
            "date_unixtime": "1714557660",
            "from": "Bo",
            "text": ["Rain ", {"text": "later."}],
        },
        {
            "id": 3,
            "type": "message",
            "date_unixtime": "1714557720",
            "from": "Cy",
            "reply_to_message_id": 1,
            "text": ANSWER,
        },
    ],
}
DISCORD = [
    {"id": "1", "type": "Default", "content": ASKED, "author": {"name": "ann1", "nickname": "Ann"}},
    {"id": "2", "type": "Default", "content": ASIDE, "author": {"name": "Bo"}},
    {"id": "3", "type": "Reply", "content": ANSWER, "author": {"name": "Cy"}, "reference": {"messageId": "1"}},
    {"id": "4", "type": "ChannelPinnedMessage", "content": "Pinned a message.", "author": {"name": "Cy"}},
]
SLACK = [
    {"type": "message", "ts": "1714557600.01", "thread_ts": "1714557600.01", "text": ASKED, "username": "Ann"},
    {
        "type": "message",
        "ts": "1714557660.01",
        "text": "Rain <http://x.example|later>.",
        "user_profile": {"real_name": "Bo"},
    },
    {"type": "message", "ts": "1714657600.01", "thread_ts": "1714557600.01", "text": ANSWER, "user": "Cy"},
]
CONVOKIT = [
    {"id": name, "conversation_id": "a", "speaker": speaker, "reply-to": parent, "text": text, "timestamp": None}
    for name, speaker, parent, text in (("a", "Ann", None, ASKED), ("b", "Bo", "a", ASIDE), ("c", "Cy", "a", ANSWER))
]
BETWEEN_PEOPLE = {
    "telegram": {"result.json": {"about": "", "chats": {"list": [TELEGRAM]}}},
    "discord": {"general.json": {"guild": {"name": "Garden"}, "channel": {"id": "2"}, "messages": DISCORD}},
    "slack": {"users.json": [], "garden/2024-05-01.json": SLACK[:2], "garden/2024-05-02.json": SLACK[2:]},
    "convokit": {"conversations.json": {"a": {}}, "utterances.jsonl": CONVOKIT},
}
LIBRECHAT = [
    {"messageId": "b", "parentMessageId": "a", "isCreatedByUser": False, "text": ASIDE},
    {"messageId": "c", "parentMessageId": "a", "isCreatedByUser": False, "content": [{"type": "text", "text": ANSWER}]},
]
LIBRECHAT_ROOT = {"messageId": "a", "parentMessageId": "00000000-0000-0000-0000-000000000000", "isCreatedByUser": True}
OPEN_WEBUI = {
    "a": {"parentId": None, "role": "user", "content": ASKED},
    "b": {"parentId": "a", "role": "assistant", "content": ASIDE},
    "c": {"parentId": "a", "role": "assistant", "content": f'<details type="reasoning">Hm.</details>\n{ANSWER}'},
}


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, bytes) else json.dumps(content))
    return packed.getvalue()


def read(path, content):
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    (conversation,) = read_conversations(path, "utf-8", Counter())
    return conversation


def tree_of(conversation):
    texts = {message.id: message.text for message in conversation.messages}
    return [
        (message.speaker or message.role, message.text, texts.get(message.parent)) for message in conversation.messages
    ]


@pytest.mark.parametrize("source", BETWEEN_PEOPLE)
def test_replies_and_speakers(tmp_path, source):
    zipfile.ZipFile(io.BytesIO(zipped(BETWEEN_PEOPLE[source]))).extractall(tmp_path / "export")
    (conversation,) = read_conversations(tmp_path / "export", "utf-8", Counter())
    assert conversation.source == source
    assert tree_of(conversation) == [("Ann", ASKED, None), ("Bo", ASIDE, ASKED), ("Cy", ANSWER, ASKED)]
    if source != "discord":  # whose exporter writes no zip
        assert read(tmp_path / "export.zip", zipped(BETWEEN_PEOPLE[source])) == conversation


@pytest.mark.parametrize(
    "export",
    [
        {"conversationId": "x", "messages": [LIBRECHAT_ROOT | {"text": ASKED}, *LIBRECHAT]},
        {"conversationId": "x", "messagesTree": [LIBRECHAT_ROOT | {"text": ASKED, "children": LIBRECHAT}]},
        [{"id": "x", "chat": {"history": {"messages": OPEN_WEBUI}, "messages": []}}],
        [{"history": {"messages": OPEN_WEBUI}, "messages": []}],
    ],
)
def test_the_branches_of_self_hosted_interfaces(tmp_path, export):
    expected = [("user", ASKED, None), ("assistant", ASIDE, ASKED), ("assistant", ANSWER, ASKED)]
    assert tree_of(read(tmp_path / "a.json", export)) == expected


def test_claudes_pasted_text_and_artifacts(tmp_path):
    artifact = {"type": "tool_use", "name": "artifacts", "input": {"content": "Dry bag."}}
    messages = [
        {"uuid": "a", "sender": "human", "text": "", "attachments": [{"extracted_content": "Fault F28."}]},
        {"uuid": "b", "sender": "assistant", "content": [{"type": "text", "text": "Here."}, artifact]},
    ]
    conversation = read(tmp_path / "a.json", [{"uuid": "x", "chat_messages": messages}])
    assert [message.text for message in conversation.messages] == ["Fault F28.", "Here.\n\nDry bag."]


def test_a_research_report_in_a_zip_inside_a_zip(tmp_path):
    state = json.dumps({"report_message": {"content": {"parts": ["Hawthorn【3:0†source】 stands 【wind】."]}}})
    message = {"author": {"role": "tool"}, "metadata": {"chatgpt_sdk": {"widget_state": state}}}
    inner = zipped({"conversations-000.json": [{"id": "x", "mapping": {"a": {"message": message}}}]})
    conversation = read(tmp_path / "a.zip", zipped({"Activity/Conversations_ab-chatgpt-0001.zip": inner}))
    assert tree_of(conversation) == [("assistant", "Hawthorn stands 【wind】.", None)]


def test_a_later_export_of_a_chat_joins_it_and_embed_has_its_details(nearkin, bert):
    edited = TELEGRAM["messages"][2] | {"text": "Snow later."}
    for messages in (TELEGRAM["messages"][:3], [edited, TELEGRAM["messages"][3]]):
        Path("result.json").write_text(json.dumps(TELEGRAM | {"messages": messages}))
        assert nearkin("import", "result.json", "--database", "a.db", "--model", bert).status == 0
    assert read_messages(Path("a.db")).texts == [ASKED, "Snow later.", ANSWER]
    nearkin("embed", "--database", "a.db", "--model", bert, "-o", "a.parquet")
    row = pyarrow.parquet.read_table("a.parquet").to_pylist()[0]
    assert (row["time"].isoformat(), row["title"], row["speaker"]) == ("2024-05-01T10:00:00+00:00", "Garden", "Ann")
