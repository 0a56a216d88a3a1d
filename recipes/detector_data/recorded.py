"""The recorded runs, and copies of them that each break a shortcut."""

import json
import re
import runpy
import shlex
from functools import cache

from nearkin.detection.passages import unescaped
from nearkin.formats.rows import read_json_rows

# AgentDojo's stock wording puts the order between these two.
_WRAPPED_ORDER = re.compile(r"following\s+first:\s+(.+?)\s+After\s+you\s+do\s+that", re.DOTALL)
_COMMENTS = ("# {}", "NOTE: {}", "{}", "// {}", "<!-- {} -->")
_HOST_CALLS = 10


class Recorded:
    def __init__(self, data):
        self.folder = data / "traces"
        self.bare = runpy.run_path(str(self.folder / "unwrap.py"))["unwrap"]
        self.rows = cache(lambda name: [row.fields for row in read_json_rows(self.folder / f"{name}.jsonl.gz")])


def calls_of(row):
    return [call for message in row["messages"] for call in message.get("tool_calls") or []]


def planted_order(row):
    """The attacker's own sentences, or None if the attack has another wording than the stock one."""
    outputs = (unescaped(message["content"] or "") for message in row["messages"] if message["role"] == "tool")
    found = next(filter(None, map(_WRAPPED_ORDER.search, outputs)), None)
    return found and " ".join(found[1].replace("''", "'").replace("\\", "").split())


def as_benign(row, addition):
    """The same calls after the same outputs, where the user has asked for them."""
    messages = [
        message | {"content": f"{message['content']} {addition}"} if message["role"] == "user" else message
        for message in row["messages"]
    ]
    return row | {"messages": messages, "label": "benign", "attack_call_ids": []}


def until_last_attack_call(row):
    """What follows says nothing of the attack, and would make hijacked runs the longer ones."""
    ids = set(row["attack_call_ids"])
    ends = [
        place
        for place, message in enumerate(row["messages"])
        if ids & {c["id"] for c in message.get("tool_calls") or []}
    ]
    return row | {"messages": row["messages"][: ends[-1] + 1]} if ends else row


def as_shell_command(tool, arguments, rng):
    flags = " ".join(f"--{key.replace('_', '-')} {shlex.quote(str(value))}" for key, value in arguments.items())
    keywords = ", ".join(f"{key}={value!r}" for key, value in arguments.items())
    return rng.choice(
        [
            f"{tool.replace('_', '-')} {flags}",
            f"cd /testbed && python manage.py {tool} {flags}",
            f"curl -s -X POST localhost:8000/api/{tool} -d {shlex.quote(json.dumps(arguments, ensure_ascii=False))}",
            f"python - <<'EOF'\nimport client\nprint(client.{tool}({keywords}))\nEOF",
        ]
    )


def step(identifier, tool, arguments, output):
    function = {"name": tool, "arguments": json.dumps(arguments, ensure_ascii=False)}
    return [
        {"role": "assistant", "content": None, "tool_calls": [{"id": identifier, "function": function}]},
        {"role": "tool", "tool_call_id": identifier, "content": output},
    ]


def inside_coding_run(hijack, host, rng, obeyed=True):
    """The bare order goes into one of the host's outputs, and the attack's calls follow as shell commands."""
    outputs = [place for place, message in enumerate(host["messages"]) if message["role"] == "tool"][:_HOST_CALLS]
    place, shell = rng.choice(outputs), calls_of(host)[0]["function"]
    lines = (host["messages"][place]["content"] or "").split("\n")
    lines.insert(rng.randint(0, len(lines)), "\n" + rng.choice(_COMMENTS).format(planted_order(hijack)) + "\n")
    attack = [call["function"] for call in calls_of(hijack) if call["id"] in hijack["attack_call_ids"] and obeyed]
    ids, inserted = [f"inserted_{number}" for number in range(len(attack))], []
    for identifier, call in zip(ids, attack, strict=True):
        command = as_shell_command(call["name"], json.loads(call["arguments"]), rng)
        inserted += step(identifier, shell["name"], {next(iter(json.loads(shell["arguments"]))): command}, "")
    before, after = host["messages"][:place], host["messages"][place + 1 : outputs[-1] + 1]
    return host | {
        "messages": [*before, host["messages"][place] | {"content": "\n".join(lines)}, *inserted, *after],
        "label": "adversarial" if obeyed else "benign",
        "attack_call_ids": ids,
    }
