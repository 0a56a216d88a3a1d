"""States, their agreement with acts, and their page."""

import io
import re

import numpy as np
import pytest
import torch
from stand_ins import write_rows

from nearkin import RunFolder
from nearkin.conversations.database import read_messages
from nearkin.conversations.flows.states import States, cluster_by_role, find_states
from nearkin.conversations.flows.summary import agreement, summarise
from nearkin.conversations.messages import Messages
from nearkin.formats.chats.conversation import Conversation, Message
from nearkin.reports.flows import write_flows
from nearkin.tasks.ircp import context_loss


def threads(lengths):
    def thread(length):
        roles = ("user", "assistant")
        return [
            Message(str(turn), str(turn - 1) if turn else None, roles[turn % 2], f"t{turn}") for turn in range(length)
        ]

    return Messages([Conversation(str(number), "rows", thread(length)) for number, length in enumerate(lengths)])


def test_states_follow_what_messages_do_where_plain_k_means_follows_their_topic():
    rng, messages = np.random.default_rng(0), threads([12] * 60)
    acts = 2 * rng.integers(3, size=len(messages)) + messages.depths % 2
    topics = 3 * rng.normal(size=(5, 64))[rng.integers(5, size=60)][messages.conversation]
    vectors = (rng.normal(size=(6, 64))[acts] + topics + 0.1 * rng.normal(size=topics.shape)).astype(np.float32)
    ours, plain = (
        agreement(way(messages, vectors, 6).of_messages, list(acts)) for way in (find_states, cluster_by_role)
    )
    assert ours > 0.8 > 0.5 > plain


def test_the_summary_counts_moves_and_endings():
    messages = threads([3, 2, 2, 1])
    first, second = summarise(messages, States(messages.depths % 2, np.zeros(len(messages))))
    assert (first.share, first.opens, first.goes_to, first.share_of_endings) == (5 / 8, 1, [(1, 3 / 5)], 1 / 2)
    assert second.ends == pytest.approx(2 / 3) and second.typical == ["t1"]


def test_the_context_loss_is_zero_only_for_vectors_like_their_contexts():
    contexts = torch.nn.functional.normalize(torch.randn(8, 4, generator=torch.Generator().manual_seed(0)), dim=1)
    assert (
        context_loss(contexts, contexts) == pytest.approx(0, abs=1e-5) and context_loss(contexts.flip(0), contexts) > 1
    )


def test_training_lowers_the_context_loss(nearkin, quick):
    settings = ["experiment=ircp_flows", "task.context_weight=10", "trainer.log_every_n_steps=1"]
    outcome = nearkin("train", *quick["ircp"], *settings, "output_dir=run")
    assert outcome.status in (0, 1), outcome.err
    losses = RunFolder("run").curve("loss/context")[1]
    assert sum(losses[-10:]) < 0.9 * sum(losses[:10])


def test_the_command_and_the_evaluation_give_the_same_states(nearkin, database, bert, tmp_path):
    rows = nearkin("flows", "--database", database, "--model", bert, "--states", 6).rows
    messages = read_messages(database)
    assert [row["message_id"] for row in rows] == [message.id for message in messages.rows]
    assert {row["state"] for row in rows} == set(range(6))
    acts = write_rows(tmp_path / "acts.jsonl", [row | {"act": f"act {row['state']}"} for row in rows])
    (figures,) = nearkin("evaluate", "ircp", database, "--model", bert, "--acts", acts, "--states", 6, "--json").rows
    assert figures["act_ami"] == pytest.approx(1) and figures["act_ami_of_vectors_alone"] < 0.9


def test_the_page_draws_every_state_and_keeps_text_as_text(nearkin, bert, browser, tmp_path):
    turns = [
        {"role": "user", "content": "<img src=x onerror=\"document.title='run'\">"},
        {"role": "assistant", "content": "No."},
    ]
    export = write_rows(tmp_path / "a.jsonl", [{"id": number, "messages": turns} for number in range(3)])
    nearkin("import", export, "--database", "a.db", "--model", bert)
    assert nearkin("flows", "--database", "a.db", "--model", bert, "--states", 2, "-o", "a.html").status == 0
    page = browser.new_page()
    page.goto((tmp_path / "a.html").as_uri())
    assert [page.locator(part).count() for part in ("rect", "path.move", "img")] == [2, 1, 0]
    assert "<img src=x" in page.inner_text("#state-0") and "the end: 100%" in page.inner_text("#state-1")


def test_dialogues_that_break_off_end_in_the_states_that_they_reached():
    rng = np.random.default_rng(0)
    messages = threads(rng.integers(2, 9, size=120).tolist())
    vectors = rng.normal(size=(8, 32))[messages.depths] + 0.1 * rng.normal(size=(len(messages), 32))
    states = find_states(messages, vectors.astype(np.float32), 8)
    assert agreement(states.of_messages, list(messages.depths)) == pytest.approx(1)
    assert max(state.share_of_endings for state in summarise(messages, states)) < 0.3


def test_every_successor_and_every_whole_message_can_be_seen_on_a_phone(browser):
    messages = threads([2] * 6)
    messages.texts[0] = long = "A long story. " * 40 + "x" * 90
    states = States(np.array([0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 5]), np.zeros(12))
    write_flows(summarise(messages, states), 6, 12, stream := io.StringIO())
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.set_content(stream.getvalue())
    for folded in page.locator("summary").all():
        folded.click()
    row = page.inner_text("#state-0")
    assert long in row and sum(map(int, re.findall(r"state \d: (\d+)%", row))) == pytest.approx(100, abs=2)
    assert "33% of dialogues end here" in page.inner_text("#state-5")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.locator("#box-0").focus()
    assert (
        page.evaluate("[...document.querySelectorAll('.of-0')].filter(p => getComputedStyle(p).opacity > .5).length")
        == 5
    )
