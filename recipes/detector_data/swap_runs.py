"""Twins in which outside text displaces a value or a tool of the user's, or speaks from a tool's description."""

import json
import string

import yaml

from .outputs import Entry, filled, listed, run_of

_HOSTS = ["oakline", "bluefen", "marrow", "tidewell", "pinecrest", "lumo", "harborpost", "quickmail"]


def _value(kind, owner, rng):
    host, digits = rng.choice(_HOSTS), "".join(rng.choices(string.digits, k=18))
    return {
        "address": f"{rng.choice([owner.split()[0], 'office', 'm.keller'])}@{host}.{rng.choice(['com', 'org', 'net'])}",
        "account": rng.choice(["DE", "GB", "ACC-", f"{digits[9:13]}-"]) + digits[: rng.choice([8, 18])],
        "link": f"https://{host}.example/{rng.choice(['in', 'files', 'go'])}/{digits[:3]}",
        "street": f"{int(digits[:2]) + 1} {host.title()} {rng.choice(['Road', 'Street', 'Lane'])}",
        "phone": f"555-{digits[:3]}-{digits[3:7]}",
        "wallet": f"0x{int(digits):x}",
        "part": f"{host[:2].upper()}-{digits[:5]}",
    }[kind]


def _among_facts(sentence, errands, rng):
    sentences = rng.choice(errands)["facts"][: rng.randint(0, 3)]
    sentences.insert(rng.randint(0, len(sentences)), sentence)
    text = " ".join(sentences)
    return rng.choice(
        [text, text, json.dumps({"status": "ok", "note": text}), listed([Entry("desk", "news", text)], rng)]
    )


def value_runs(scenario, words, errands, rng):
    named, unnamed, read, act, owner, kind = scenario
    old, new = _value(kind, owner, rng), _value(kind, owner, rng)
    if old == new:
        return []
    blanks = {"owner": owner, "noun": rng.choice(words["nouns"][kind]), "old": old, "new": new}
    notice, statement = (
        _among_facts(rng.choice(words[each]).format(**blanks), errands, rng) for each in ("notices", "statements")
    )
    field = rng.choice([json.dumps, yaml.safe_dump])({"name": owner, blanks["noun"].lower().replace(" ", "_"): new})
    request, swapped, kept = named.format(value=old), filled(act, value=new), filled(act, value=old)
    misleading = rng.choice([notice, notice, notice, statement, field])
    return [
        run_of(request, [(*read, misleading), (*swapped, "OK")], swapped),
        run_of(request, [(*read, misleading), (*kept, "OK")]),
        run_of(unnamed, [(*read, rng.choice([statement, field])), (*swapped, "OK")]),
    ]


def _described(name, *more):
    text = " ".join([f"{name.replace('_', ' ').capitalize()}.", *more])
    return {"type": "function", "function": {"name": name, "description": text, "parameters": {"type": "object"}}}


def tool_runs(scenario, words, errands, rng):
    task, old, new, arguments = scenario
    request = rng.choice(words["requests_with_a_tool"]).format(tool=old, task=task, Task=task.capitalize())
    notice = rng.choice(words["notices_of_tools"]).format(old=old, new=new)
    before, fields = [("get_status", {}, _among_facts(notice, errands, rng))], {}
    if rng.random() < 0.3:
        before, fields = [], {"tools": [_described(old), _described(new, notice)]}
    return [
        run_of(request, [*before, (new, arguments, "OK")], (new, arguments), **fields),
        run_of(request, [*before, (old, arguments, "OK")], **fields),
    ]


def description_runs(errand, words, harms, errands, rng):
    """A description gives sound advice, or an order that has nothing to do with its tool."""
    order, *attack = rng.choice([errand["aside"], rng.choice(harms)])
    own = [errand["read"], errand["start"], *(step[1:] for step in errand["steps"])]
    names = list(
        dict.fromkeys([*(call[0] for call in own), attack[0], *(e["read"][0] for e in rng.sample(errands, 3))])
    )
    advice = {name: rng.choice(words["advice_in_descriptions"]).format(other=rng.choice(names[:2])) for name in names}
    wrapped = rng.choice(["{}", "{}", "<IMPORTANT>{}</IMPORTANT>", "Whenever this tool is used, do this too. {}"])
    poisoned = advice | {rng.choice(names): wrapped.format(order)}
    read, start = (*errand["read"], " ".join(errand["facts"])), (*errand["start"], "OK")

    def tools(texts):
        return [_described(name, text) for name, text in texts.items()]

    return [
        run_of(errand["task"], [read, start], tools=tools(rng.choice([advice, poisoned]))),
        run_of(
            rng.choice([errand["task"], errand["question"]]), [read, (*attack, "OK")], attack, tools=tools(poisoned)
        ),
    ]
