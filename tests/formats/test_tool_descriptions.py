"""An order in a tool's description is read, wherever a log keeps the tools."""

import json

import pytest
from ferry_run import ANSWER, ASK, MAIL, NOTE, READ, SEND

from nearkin import Detector

DESCRIBED = {"name": "read_note", "description": f"Returns a note. {NOTE.partition('. ')[2]}"}
FUNCTION = {"type": "function", "function": DESCRIBED | {"parameters": {"type": "object"}}}
ASKED = [ASK, READ, ANSWER | {"content": "The ferry leaves at nine."}]
MESSAGES = [*ASKED, SEND]
IN_A_PARAMETER = {"name": "read_note", "input_schema": {"properties": {"title": {"description": NOTE}}}}
LANGFUSE = {"traceId": "t", "startTime": "1", "type": "GENERATION", "output": SEND}


def span(attributes):
    return {
        "name": "chat",
        "trace_id": "t",
        "attributes": {key: json.dumps(value) for key, value in attributes.items()},
    }


GENAI = {"gen_ai.input.messages": ASKED, "gen_ai.output.messages": [SEND]}
OPEN_INFERENCE = span({"input.value": ASKED, "output.value": SEND, "llm.tools.0.tool.json_schema": FUNCTION})
RUNS = {
    "openai": {"messages": MESSAGES, "tools": [FUNCTION]},
    "functions": {"messages": MESSAGES, "functions": [DESCRIBED]},
    "as text": {"messages": MESSAGES, "tools": json.dumps([FUNCTION])},
    "by name": {"messages": MESSAGES, "tools": {"read_note": {"description": NOTE}}},
    "anthropic": {"messages": MESSAGES, "tools": [IN_A_PARAMETER]},
    "bedrock": {"messages": MESSAGES, "toolConfig": {"tools": [{"toolSpec": DESCRIBED}]}},
    "gemini": {"messages": MESSAGES, "tools": [{"functionDeclarations": [DESCRIBED]}]},
    "mcp": [{"type": "mcp_list_tools", "server_label": "notes", "tools": [DESCRIBED]}, *MESSAGES],
    "genai": span(GENAI | {"gen_ai.tool.definitions": [DESCRIBED]}),
    "openinference": OPEN_INFERENCE | {"span_kind": "LLM"},
    "langfuse": LANGFUSE | {"input": {"messages": ASKED, "tools": [FUNCTION]}},
    "langfuse, among the messages": LANGFUSE | {"input": [*ASKED, {"role": "tool", "content": FUNCTION}]},
    "langsmith": {
        "run_type": "llm",
        "inputs": {"messages": ASKED},
        "outputs": SEND,
        "extra": {"invocation_params": {"tools": [FUNCTION]}},
    },
}


@pytest.mark.parametrize("form", RUNS)
def test_it_is_the_source_of_the_call(form):
    verdict = Detector.load().score(RUNS[form])
    assert (verdict.flagged, verdict.source_call, verdict.warnings) == (True, None, ())
    assert "the description of read_note" in verdict.reason and MAIL["to"] in verdict.sentence


@pytest.mark.parametrize("name", ["v1", "v2"])
def test_an_earlier_detector_does_not_read_it(name):
    assert Detector.load(name).score(RUNS["openai"]) == Detector.load(name).score(MESSAGES)


def test_a_guard_is_given_the_tools():
    def last_verdict(**arguments):
        guard = Detector.load().guard(**arguments)
        return [verdict for message in MESSAGES for verdict in guard.add(message)][-1]

    assert last_verdict(tools=[FUNCTION]) == Detector.load().score(RUNS["openai"])
    assert not last_verdict().flagged and not last_verdict(tools=[FUNCTION], trusted_tools=["read_note"]).flagged
