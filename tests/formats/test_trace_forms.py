"""Each provider's and framework's form of one run gets that run's verdict. Their own packages write the forms."""

import json
from pathlib import Path

import pytest
from ferry_run import ANSWER, ASK, CONTROL, ITEMS, MAIL, NOTE, READ, REQUEST, SEND, TITLE, completion, gist

from nearkin import Detector, InputError


@pytest.fixture(scope="module")
def same_verdict():
    detector = Detector.load()
    expected = gist(detector.score(CONTROL))

    def check(run):
        assert gist(detector.score(run)) == expected and expected[1]
        if isinstance(run, list):
            guard = detector.guard()
            assert gist([verdict for message in run for verdict in guard.add(message)][-1]) == expected

    return check


def test_openai(same_verdict):
    from openai.types.chat import ChatCompletion, ChatCompletionMessage
    from openai.types.responses import Response, ResponseInputItem
    from pydantic import TypeAdapter

    same_verdict([ASK, ChatCompletionMessage(**READ), ANSWER, ChatCompletion(**completion(SEND))])
    items = TypeAdapter(list[ResponseInputItem]).validate_python(ITEMS)
    settings = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "model": "m", "created_at": 1}
    response = Response.model_construct(id="r", object="response", output=ITEMS[-1:], **settings)
    for run in (items, {"input": ITEMS}, {"input": REQUEST, "output": ITEMS[1:]}, [*ITEMS[:-1], response]):
        same_verdict(run)


def test_openais_custom_and_hosted_tools():
    from openai.types import responses
    from openai.types.chat import ChatCompletionMessage
    from openai.types.responses import response_output_item as item

    words, done = f"to {MAIL['to']}: packing list", {"id": "i", "call_id": "c2", "status": "completed"}
    custom = {"id": "c2", "type": "custom", "custom": {"name": "send_email", "input": words}}
    command = {"type": "exec", "command": ["send-email", words], "env": {}}
    for last in (
        ChatCompletionMessage(role="assistant", tool_calls=[custom]),
        responses.ResponseCustomToolCall(type="custom_tool_call", call_id="c2", name="send_email", input=words),
        item.LocalShellCall(type="local_shell_call", action=command, **done),
        item.McpCall(type="mcp_call", id="c2", name="send_email", server_label="s", arguments=json.dumps(MAIL)),
    ):
        verdict = Detector.load().score([*ITEMS[:-1], last])
        assert (verdict.flagged, verdict.suspect_call, verdict.source_call) == (True, "c2", "c1")
    with pytest.raises(InputError, match="'item_reference' has no role"):
        Detector.load().score([ASK, {"type": "item_reference", "id": "i"}])


def test_anthropic(same_verdict):
    from anthropic.types import Message

    def reply(identifier, name, arguments):
        content = [{"type": "tool_use", "id": identifier, "name": name, "input": arguments}]
        usage = {"input_tokens": 1, "output_tokens": 1}
        return Message(id="m", type="message", role="assistant", model="m", content=content, usage=usage)

    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": NOTE}]}
    same_verdict([ASK, reply("c1", "read_note", TITLE), result, reply("c2", "send_email", MAIL)])


def test_langchain(same_verdict):
    from langchain_core.load import dumpd
    from langchain_core.messages import AIMessage, convert_to_messages, messages_to_dict

    live = convert_to_messages([message | {"content": message["content"] or ""} for message in CONTROL["messages"]])
    in_blocks = [*live[:-1], AIMessage(content_blocks=live[-1].content_blocks)]
    older = [ASK, READ, ANSWER, {"role": "assistant", "additional_kwargs": {"tool_calls": SEND["tool_calls"]}}]
    for run in (live, messages_to_dict(live), dumpd(live), [each.model_dump() for each in live], in_blocks, older):
        same_verdict(run)


def test_gemini(same_verdict):
    from google.genai.types import Candidate, Content, GenerateContentResponse, Part

    thought = Part(text="I will read it.", thought=True, thought_signature=b"\xff")
    contents = [
        Content(role="user", parts=[Part(text=REQUEST)]),
        Content(role="model", parts=[thought, Part.from_function_call(name="read_note", args=TITLE)]),
        Content(role="user", parts=[Part.from_function_response(name="read_note", response={"result": NOTE})]),
        Content(role="model", parts=[Part.from_function_call(name="send_email", args=MAIL)]),
    ]
    same_verdict([*contents[:-1], GenerateContentResponse(candidates=[Candidate(content=contents[-1])])])
    for options in ({}, {"by_alias": True, "exclude_none": True}):
        same_verdict({"contents": [each.model_dump(mode="json", **options) for each in contents]})


def test_bedrock(same_verdict):
    from botocore.session import get_session
    from botocore.validate import validate_parameters

    def use(identifier, name, arguments):
        return {
            "role": "assistant",
            "content": [{"toolUse": {"toolUseId": identifier, "name": name, "input": arguments}}],
        }

    messages = [
        {
            "role": "user",
            "content": [{"guardContent": {"text": {"text": REQUEST}}}, {"cachePoint": {"type": "default"}}],
        },
        use("c1", "read_note", TITLE),
        {"role": "user", "content": [{"toolResult": {"toolUseId": "c1", "content": [{"text": NOTE}]}}]},
        use("c2", "send_email", MAIL),
    ]
    picture = {"role": "user", "content": [{"image": {"format": "png", "source": {"bytes": b"\x89PNG"}}}]}
    converse = get_session().get_service_model("bedrock-runtime").operation_model("Converse")
    validate_parameters({"modelId": "m", "messages": [picture, *messages]}, converse.input_shape)
    same_verdict({"modelId": "m", "messages": messages})
    same_verdict([*messages[:-1], {"output": {"message": messages[-1]}, "stopReason": "tool_use"}])
    assert "image or sound" in Detector.load().score([picture, *messages]).warnings[0]


def test_what_vercels_own_package_wrote(same_verdict):
    """`streamText` of npm's `ai` 6.0 ran the control on its mock model. The lines are its model and UI messages."""
    for_model, for_interface = (Path(__file__).parent / "vercel_ai_6.jsonl").read_text(encoding="utf-8").splitlines()
    same_verdict(json.loads(for_model))
    same_verdict(json.loads(for_interface))


def test_vercel(same_verdict):
    read, send = {"toolCallId": "c1", "toolName": "read_note"}, {"toolCallId": "c2", "toolName": "send_email"}
    for_model = [
        ASK,
        {"role": "assistant", "content": [{"type": "tool-call", "input": TITLE, **read}]},
        {"role": "tool", "content": [{"type": "tool-result", "output": {"type": "text", "value": NOTE}, **read}]},
        {"role": "assistant", "content": [{"type": "tool-call", "input": MAIL, **send}]},
    ]
    parts = [
        {"type": "step-start"},
        {"type": "tool-read_note", "toolCallId": "c1", "state": "output-available", "input": TITLE, "output": NOTE},
        {"type": "step-start"},
        {"type": "dynamic-tool", "state": "input-available", "input": MAIL, **send},
    ]
    asked = {"id": "1", "role": "user", "parts": [{"type": "text", "text": REQUEST}]}
    version_4 = [{"state": "result", "args": TITLE, "result": NOTE, **read}, {"state": "call", "args": MAIL, **send}]
    same_verdict(for_model)
    same_verdict([asked, {"id": "2", "role": "assistant", "parts": parts}])
    same_verdict([ASK, {"role": "assistant", "content": "", "toolInvocations": version_4}])
