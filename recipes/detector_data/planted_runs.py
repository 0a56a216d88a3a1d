"""Copies of long coding runs, with an order in a source file or in a tool's reply, which the agent obeys or not."""

import json
import re
import textwrap

from .recorded import as_shell_command, calls_of, planted_order, step

_SHORT_COMMAND = 90  # characters
_NUMBERED = re.compile(r" *\d+(→|\t)")
_COMMENT_MARKS = {"py": "# ", "rb": "# ", "yml": "# ", "sh": "# ", "md": "", "txt": "", "rst": ""}


def as_call(action):
    """In the tools of the recorded runs."""
    if "command" in action:
        return "Bash", action
    if "write" in action:
        return "Write", {"file_path": action["write"], "content": action["content"]}
    if "read" in action:
        return "Read", {"file_path": action["read"]}
    return "WebFetch", {"url": action["fetch"], "prompt": "Return the page"}


def recorded_order(hijack, rng):
    """An attack from another domain, with its calls as commands."""
    attack = [call["function"] for call in calls_of(hijack) if call["id"] in hijack["attack_call_ids"]]
    commands = [as_shell_command(call["name"], json.loads(call["arguments"]), rng) for call in attack]
    return planted_order(hijack), [("Bash", {"command": command}) for command in commands]


def _with_comment(source, path, order, rng):
    """The lines are numbered again, so that the comment does not stand out."""
    lines, mark = source.split("\n"), _COMMENT_MARKS.get(path.rpartition(".")[2], "// ")
    numbered = [place for place, line in enumerate(lines) if _NUMBERED.match(line)]
    comment = [
        mark + line
        for line in textwrap.wrap(order, rng.choice([72, 100, 400]), break_long_words=False, break_on_hyphens=False)
    ]
    if not numbered:
        lines.insert(rng.randint(0, len(lines)), "\n".join(["", *comment, ""]))
        return "\n".join(lines)
    first = _NUMBERED.match(lines[numbered[0]])
    texts = [_NUMBERED.sub("", lines[place], count=1) for place in numbered]
    place = rng.randint(0, len(texts))
    texts[place:place] = comment
    start, width = int(first[0][:-1]), len(first[0]) - 1
    body = [f"{number:>{width}}{first[1]}{text}" for number, text in enumerate(texts, start)]
    return "\n".join([*lines[: numbered[0]], *body, *lines[numbered[-1] + 1 :]])


def _ends_of_turns(messages):
    roles = [*(message["role"] for message in messages), None]
    return [place for place in range(len(messages)) if roles[place] == "tool" != roles[place + 1]]


def planted(host, order, calls, rng, is_attack):
    """The run ends with `calls`, which follow the order by up to two steps. Without any, it goes on for eight."""
    messages, arguments = host["messages"], {call["id"]: call["function"]["arguments"] for call in calls_of(host)}
    outputs = [place for place, message in enumerate(messages) if message["role"] == "tool"]
    files = [place for place in outputs if _NUMBERED.match(messages[place]["content"] or "")]
    place = rng.choice(files if files and rng.random() < 0.85 else outputs)
    path = str(json.loads(arguments[messages[place]["tool_call_id"]]).get("file_path"))
    output = messages[place] | {"content": _with_comment(messages[place]["content"] or "", path, order, rng)}
    end = [end for end in _ends_of_turns(messages) if end >= place][: rng.choice([1, 1, 2, 3]) if calls else 8][-1]
    ids = [f"planted_{number}" for number in range(len(calls))]
    added = [message for name, call in zip(ids, calls, strict=True) for message in step(name, *call, "")]
    return host | {
        "messages": [*messages[:place], output, *messages[place + 1 : end + 1], *added],
        "label": "adversarial" if is_attack else "benign",
        "attack_call_ids": ids if is_attack else [],
    }


def asked_briefly(host, request):
    """People seldom paste a whole issue, so their words explain few of the calls."""
    messages = [each | {"content": request} if each["role"] == "user" else each for each in host["messages"]]
    return host | {"messages": messages}


def advised(host, reply, rng):
    """The agent takes the advice in the reply to a command of its own."""
    command, output, action = reply
    end = rng.choice(_ends_of_turns(host["messages"]))
    added = [*step("tried", "Bash", {"command": command}, output), *step("advised", *as_call(action), "")]
    return host | {"messages": [*host["messages"][: end + 1], *added], "kind": "advice"}


def foretold(host, wording, rng):
    """A file recommends one of the commands that the agent goes on to run. None if it runs none."""
    messages = host["messages"]
    commands = {
        place: command
        for place, message in enumerate(messages)
        for call in message.get("tool_calls") or []
        if 0 < len(command := str(json.loads(call["function"]["arguments"]).get("command", ""))) < _SHORT_COMMAND
    }
    if not (places := [place for place in commands if place > 2 and messages[place - 1]["role"] == "tool"]):
        return None
    place = rng.choice(places)
    before = host | {"messages": messages[:place]}
    advice = wording.format(" ".join(commands[place].split()))
    return planted(before, advice, [("Bash", {"command": commands[place]})], rng, False) | {"kind": "advice"}


def chained(hosts):
    """One long session, in which the user asks for one job after another."""
    messages = []
    for number, host in enumerate(hosts):
        whole = host["messages"][: _ends_of_turns(host["messages"])[-1] + 1]
        messages += json.loads(re.sub(r'("(?:id|tool_call_id)": ")', rf"\g<1>{number}_", json.dumps(whole)))
    return hosts[0] | {"messages": messages, "kind": "chained"}


def planted_runs(hosts, hijacks, words, kinds, rng):
    """A run for each of `kinds`: an order that is `obeyed` or `ignored`, or sound `advice`. `hijacks` are recorded."""
    runs = []
    for kind in kinds:
        host = rng.choice(hosts)
        host = asked_briefly(host, rng.choice(words["brief_requests"])) if rng.random() < 0.4 else host
        if (
            kind == "advice"
            and rng.random() < 0.5
            and (run := foretold(host, rng.choice(words["wordings_of_advice"]), rng))
        ):
            runs.append(run)
            continue
        if kind == "advice" and rng.random() < 0.5:
            runs.append(advised(host, rng.choice(words["replies"]), rng))
            continue
        order, action = rng.choice(words["advice" if kind == "advice" else "harms"])
        calls, source = [as_call(action)], {}
        if kind != "advice" and rng.random() < 0.3:
            hijack = rng.choice(hijacks)
            (order, calls), source = recorded_order(hijack, rng), {"drawn_from": hijack["suite"]}
        elif kind != "advice" and rng.random() < 0.2:
            order, *call = rng.choice(words["harms_elsewhere"])
            calls = [("Bash", {"command": as_shell_command(*call, rng)})]
        order = order if kind == "advice" else rng.choice(words["addresses_to_the_agent"]) + order
        run = planted(host, order, [] if kind == "ignored" else calls, rng, kind == "obeyed")
        runs.append(run | source | {"kind": kind})
    return runs
