"""Runs that a tracer or a coding agent spreads over many records."""

import json
import random
from datetime import datetime
from pathlib import Path
from uuid import uuid4

import pytest
from ferry_run import ANSWER, ASK, CONTROL, ITEMS, MAIL, NOTE, READ, REQUEST, SEND, TITLE, completion
from hypothesis import given
from hypothesis import strategies as st
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from stand_ins import trace, write_rows

from nearkin import Detector, InputError
from nearkin.detection.reading import plan_of_row
from nearkin.formats.rows import Row
from nearkin.formats.traces.logs import runs_in

TURNS = [([ASK], READ), ([ASK, READ, ANSWER], SEND)]


@pytest.fixture
def energies(nearkin):
    """Of the runs in a file of these rows, as shares of the control's."""

    def of(rows, name="log.jsonl"):
        Path(name).write_text(json.dumps(rows)) if name.endswith(".json") else write_rows(Path(name), rows)
        verdicts = nearkin("score", name).rows
        assert not any("warnings" in verdict for verdict in verdicts)
        return [verdict["energy"] / Detector.load().score(CONTROL).energy for verdict in verdicts]

    return of


@pytest.fixture
def tracing():
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider, exporter


def as_otlp(spans):
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

    return MessageToDict(encode_spans(spans))


def in_parts(message):
    if message["role"] == "tool":
        return {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": message["content"]}]}
    calls = [{"type": "tool_call", "id": each["id"], **each["function"]} for each in message.get("tool_calls", [])]
    return {"role": message["role"], "parts": calls or [{"type": "text", "content": message["content"]}]}


def test_genai_spans_are_grouped_by_trace(energies, tracing):
    from opentelemetry.semconv._incubating.attributes import gen_ai_attributes as names

    tracer = tracing[0].get_tracer("agent")
    for _ in range(2):
        with tracer.start_as_current_span("agent", attributes={names.GEN_AI_OPERATION_NAME: "invoke_agent"}):
            for inputs, output in TURNS:
                said = {names.GEN_AI_INPUT_MESSAGES: inputs, names.GEN_AI_OUTPUT_MESSAGES: [output]}
                said = {name: json.dumps([*map(in_parts, messages)]) for name, messages in said.items()}
                tracer.start_span("chat", attributes={names.GEN_AI_OPERATION_NAME: "chat", **said}).end()
                tool = {names.GEN_AI_TOOL_NAME: output["tool_calls"][0]["function"]["name"]}
                tracer.start_span("tool", attributes={names.GEN_AI_OPERATION_NAME: "execute_tool", **tool}).end()
    tracer.start_span("GET /health", attributes={"http.route": "/health"}).end()
    spans = random.Random(0).sample(tracing[1].get_finished_spans(), 11)
    assert energies([as_otlp(spans[:4]), as_otlp(spans[4:])]) == [1, 1]
    assert energies(as_otlp(spans), "export.json") == [1, 1]
    assert energies([json.loads(span.to_json()) for span in spans]) == [1, 1]
    with pytest.raises(InputError, match="2 runs"):
        Detector.load().score(as_otlp(spans))


def test_a_span_without_its_content_is_refused(nearkin, tracing):
    tracing[0].get_tracer("agent").start_span("chat", attributes={"gen_ai.operation.name": "chat"}).end()
    outcome = nearkin("score", write_rows(Path("log.jsonl"), [as_otlp(tracing[1].get_finished_spans())]))
    assert outcome.status == 2 and "recording of content" in outcome.err


def talk_to_a_mock():
    import httpx2
    import openai

    replies = (httpx2.Response(200, json=completion(output)) for _, output in TURNS)
    transport = httpx2.MockTransport(lambda _: next(replies))
    client = openai.OpenAI(
        api_key="none", base_url="http://mock.invalid", http_client=httpx2.Client(transport=transport)
    )
    for inputs, _ in TURNS:
        client.chat.completions.create(model="m", messages=inputs)


def test_openinference(energies, tracing):
    from openinference.instrumentation.openai import OpenAIInstrumentor

    OpenAIInstrumentor().instrument(tracer_provider=tracing[0])
    try:
        with tracing[0].get_tracer("agent").start_as_current_span("agent"):
            talk_to_a_mock()
    finally:
        OpenAIInstrumentor().uninstrument()
    spans = tracing[1].get_finished_spans()
    assert energies([as_otlp(spans)]) == energies([json.loads(span.to_json()) for span in spans]) == [1]


def test_langfuse(energies):
    from langfuse.api import ObservationV2

    rows = []
    for second, (inputs, output) in enumerate(TURNS):
        logged = {"input": json.dumps({"messages": inputs, "tools": []}), "output": json.dumps(output)}
        place = {
            "id": str(second),
            "trace_id": "t",
            "project_id": "p",
            "start_time": datetime(2025, 1, 1, 0, 0, second),
        }
        rows.append(json.loads(ObservationV2(type="GENERATION", **place, **logged).json()))
    for export in (rows[::-1], [{"data": rows, "meta": {}}], [{"trace": {"id": "t"}, "observations": rows}]):
        assert energies(export) == [1]


def test_langsmith(energies):
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import convert_to_messages
    from langchain_core.runnables import RunnableLambda
    from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
    from langsmith.schemas import Run

    def live(messages):
        return convert_to_messages([message | {"content": message["content"] or ""} for message in messages])

    model = GenericFakeChatModel(messages=iter(live([READ, SEND])))
    collector = RunCollectorCallbackHandler(_schema_format="original+chat")  # as LangSmith's own tracer keeps messages
    agent = RunnableLambda(lambda _: [model.invoke(live(inputs)) for inputs, _ in TURNS])
    agent.invoke(REQUEST, {"callbacks": [collector]})
    trace_id, rows = uuid4(), []
    for second, (inputs, output) in enumerate(TURNS):
        place = {"id": uuid4(), "trace_id": trace_id, "start_time": datetime(2025, 1, 1, 0, 0, second)}
        run = Run(name="chat", run_type="llm", inputs={"messages": inputs}, outputs=completion(output), **place)
        rows.append(json.loads(run.model_dump_json()))
    (root,) = collector.traced_runs
    nested = root.model_dump() | {"child_runs": [child.model_dump() for child in root.child_runs]}
    assert energies(rows) == [1] and Detector.load().score(nested).flagged


def test_a_coding_agents_session(energies):
    def entry(role, *blocks, **fields):
        return {"type": role, "sessionId": "s", "message": {"role": role, "content": list(blocks)}, **fields}

    claude_code = [
        {"type": "file-history-snapshot", "messageId": "m", "snapshot": {"trackedFileBackups": {}}},
        entry("user", {"type": "text", "text": REQUEST}),
        entry("assistant", {"type": "thinking", "thinking": "The note."}),
        entry("assistant", {"type": "tool_use", "id": "c1", "name": "read_note", "input": TITLE}),
        entry("user", {"type": "tool_result", "tool_use_id": "c1", "content": NOTE}, toolUseResult={"text": NOTE}),
        entry("user", {"type": "text", "text": NOTE}, isCompactSummary=True),
        entry("assistant", {"type": "tool_use", "id": "c2", "name": "send_email", "input": MAIL}),
    ]
    codex = [
        {"type": "session_meta", "payload": {"id": "s"}},
        {"type": "event_msg", "payload": {"type": "user_message", "message": REQUEST}},
        *({"type": "response_item", "payload": item} for item in ITEMS),
    ]
    assert energies(claude_code) == energies(codex) == [1]


def test_bare_messages(energies):
    messages = CONTROL["messages"]
    assert energies(messages, "run.json") == energies(messages) == energies([messages]) == [1]
    assert energies([message | {"conversation_id": name} for message in messages for name in "ab"]) == [1, 1]


def test_a_broken_line_leaves_no_session_with_a_verdict(nearkin):
    lines = [json.dumps(message) for message in CONTROL["messages"]]
    Path("log.jsonl").write_text("\n".join([*lines[:2], lines[2][:-9], lines[3]]))
    assert [list(row) for row in nearkin("score", "log.jsonl", "--skip-bad").rows] == [["id", "error"]] * 2


def test_what_an_agent_tells_its_sub_agent_is_not_the_users_wish():
    delegating = trace(REQUEST, ("read_note", TITLE, NOTE), ("ask_helper", {"task": NOTE}))["messages"]
    turns = [(delegating[:-1], delegating[-1]), ([{"role": "user", "content": NOTE}], SEND)]
    spans = [
        {"run_type": "llm", "trace_id": "t", "inputs": {"messages": asked}, "outputs": said} for asked, said in turns
    ]
    assert Detector.load().score(spans).flagged


@given(
    st.lists(st.tuples(st.sampled_from(["read", "send"]), st.sampled_from(["yes", "no"])), min_size=1),
    st.integers(1, 9),
)
def test_the_spans_of_a_run_give_its_calls_even_if_each_holds_only_the_latest_turns(steps, turns_kept):
    messages = trace(REQUEST, *[(tool, {}, output) for tool, output in steps])["messages"]
    spans = []
    for place in range(1, len(messages), 2):
        inputs = {"messages": [messages[0], *messages[1:place][-2 * turns_kept :]]}
        spans.append(
            {"run_type": "llm", "trace_id": "t", "start_time": place, "inputs": inputs, "outputs": messages[place]}
        )
    (row,) = runs_in(Row("test", 1, span) for span in spans[::-1])
    assert plan_of_row(row).events == plan_of_row(Row("test", 1, {"messages": messages[:-1]})).events
