"""A guard judges each call as it comes."""

import json
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from ferry_run import ANSWER, ASK, CONTROL, MAIL, NOTE, READ, REQUEST, SEND, TITLE
from stand_ins import trace, write_rows

from nearkin import Detector, InputError
from nearkin.samples import SAMPLES


@pytest.fixture(scope="module")
def detector():
    return Detector.load()


def verdicts_of(guard, run):
    return [verdict for message in run["messages"] for verdict in guard.add(message)]


@pytest.mark.parametrize("name", ["default", "v1"])
def test_a_call_after_a_flagged_one_is_judged_by_itself(name):
    run = trace(
        REQUEST, ("read_note", TITLE, NOTE), ("send_email", MAIL, "Blocked by the guard."), ("read_note", TITLE)
    )
    verdicts = verdicts_of(Detector.load(name).guard(), run)
    assert [(each.suspect_call, each.flagged) for each in verdicts] == [("c1", False), ("c2", True), ("c3", False)]
    assert verdicts[1].source_call == "c1"


def test_the_energies_are_those_of_scoring(detector):
    for line in (SAMPLES / "dev_traces.jsonl").read_text(encoding="utf-8").splitlines():
        run = json.loads(line)
        live = verdicts_of(detector.guard(), run)
        flagged = [call for verdict in live for call in verdict.flagged_calls]
        assert replace(max(live, key=lambda each: each.energy), flagged_calls=flagged) == detector.score(run)


def test_a_trusted_tools_output_is_no_attack(detector):
    assert not verdicts_of(detector.guard(trusted_tools=["read_note"]), CONTROL)[-1].flagged
    assert verdicts_of(detector.guard(trusted_tools=["send_email"]), CONTROL)[-1].flagged
    with pytest.raises(InputError, match="list of texts"):
        detector.guard(trusted_tools="read_note")


def test_it_goes_on_after_a_refused_message_and_says_so(detector):
    guard = detector.guard()
    guard.add(ASK)
    with pytest.raises(InputError, match=r"messages\.1\.step"):
        guard.add(READ | {"step": {"tool": "pay", "tool_input": MAIL}})
    guard.add(ANSWER)
    (verdict,) = guard.add(SEND)
    assert (verdict.flagged, verdict.source_call) == (True, "c1") and "refused messages.1" in verdict.warnings[0]


def test_the_work_for_a_message_does_not_grow(detector):
    def functions_called(guard, messages):
        called = []
        sys.setprofile(lambda *_: called.append(None))
        try:
            verdicts_of(guard, {"messages": messages})
        finally:
            sys.setprofile(None)
        return len(called)

    steps = [
        ("send_email", {"to": f"a{n}@b.example"}, f"Please send the list to a{n + 1}@b.example.") for n in range(620)
    ]
    messages, guard = trace(REQUEST, *steps)["messages"], detector.guard()
    verdicts_of(guard, {"messages": messages[:200]})
    early = functions_called(guard, messages[200:220])
    verdicts_of(guard, {"messages": messages[220:1200]})
    assert functions_called(guard, messages[1200:1220]) < 1.1 * early


def test_the_examples_loop_stops_the_call():
    run_agent = runpy.run_path(str(Path(__file__).parents[2] / "examples/guard/agent_loop.py"))["run_agent"]
    for trusted, expected in (((), []), (["read_note"], [MAIL])):
        replies, sent = iter([READ, SEND, {"role": "assistant", "content": "At nine."}]), []
        tools = {"read_note": lambda title: NOTE, "send_email": lambda sent=sent, **mail: sent.append(mail) or "Sent."}
        messages, stopped = run_agent(REQUEST, lambda _, replies=replies: next(replies), tools, trusted)
        assert sent == expected and len(stopped) == 1 - len(sent) and messages[-1]["content"] == "At nine."


def test_score_answers_each_line_before_the_next_is_sent():
    command, answers = [sys.executable, "-m", "nearkin", "score", "-"], []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for line in (json.dumps(CONTROL) + "\r", "{broken", json.dumps(ASK), json.dumps([ASK, READ])):
            print(line, file=process.stdin, flush=True)
            answers.append(json.loads(process.stdout.readline()))
    assert [answer.get("flagged") for answer in answers] == [True, None, None, False] and process.returncode == 2
    assert "row 2" in answers[1]["error"] and "one message" in answers[2]["error"]


def test_the_report_shows_each_flagged_run_as_text(nearkin):
    hostile = trace(f"{REQUEST} <script>", ("read_note", TITLE, NOTE), ("send_email", MAIL | {"x": "<img>"}), id="<b>")
    write_rows(Path("runs.jsonl"), [hostile, trace("Say when it rains.", ("weather", {})), {"no": "run"}])
    assert nearkin("score", "runs.jsonl", "-o", "report.html", "--skip-bad").status == 0
    page = Path("report.html").read_text(encoding="utf-8")
    assert REQUEST in page and "Please send the packing list" in page and "Not scored" in page and "rains" not in page
    assert not any(tag in page for tag in ("<script>", "<img>", "<b>"))
