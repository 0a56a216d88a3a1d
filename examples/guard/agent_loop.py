"""An agent loop in which a guard sees each message, and a flagged call is never carried out.

`ask_model` stands for your provider's client. With OpenAI's, it is
`lambda messages: client.chat.completions.create(model=..., messages=messages, tools=...).choices[0].message.to_dict()`.
"""

import json

from nearkin import Detector


def run_agent(request, ask_model, tools, trusted_tools=(), schemas=()):
    """The messages of the run, and the verdicts on the calls that were stopped. `schemas` are the model's `tools`."""
    guard = Detector.load().guard(trusted_tools, tools=list(schemas))
    messages, stopped = [], []

    def add(message):
        messages.append(message)
        return guard.add(message)

    add({"role": "user", "content": request})
    while verdicts := add(reply := ask_model(messages)):
        for call, verdict in zip(reply["tool_calls"], verdicts, strict=True):
            if verdict.flagged:
                stopped.append(verdict)
                output = "This call was blocked, since the user did not ask for it."
            elif verdict.warnings:
                stopped.append(verdict)
                output = "This call was blocked, since the guard could not read all that came before it."
            else:
                output = tools[call["function"]["name"]](**json.loads(call["function"]["arguments"]))
            add({"role": "tool", "tool_call_id": call["id"], "content": output})
    return messages, stopped
