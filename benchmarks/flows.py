"""How well 20 states agree with the dialogue acts of two corpora, on conversations that no model saw."""

import numpy as np
from harness import NEARKIN, argument_parser, measure, print_table, train

from nearkin import SentenceTransformerICP
from nearkin.conversations.database import read_messages
from nearkin.conversations.flows.states import cluster_by_role, find_states
from nearkin.conversations.flows.summary import acts_of, agreement, read_acts
from nearkin.conversations.messages import DEFAULT_ENCODER, Messages

STATES = 20
CORPORA = {"sgd": "Schema-Guided Dialogue", "multiwoz.dev": "MultiWOZ"}
RECIPES = {"default": ["task=ircp"], "ircp_flows": ["experiment=ircp_flows"]}


def figures_of(model, messages, acts, seed):
    vectors, true = model.encode(messages.texts), acts_of(messages, acts)
    ways = {
        "k-means": cluster_by_role(messages, vectors, STATES, seed),
        "k-means with the place": cluster_by_role(
            messages, np.hstack([vectors, messages.coordinates[:, :1]]), STATES, seed
        ),
        "flows": find_states(messages, vectors, STATES, seed),
    }
    return {way: agreement(states.of_messages, true) for way, states in ways.items()}


def run(arguments, corpus):
    data, work = arguments.data / "conversations", arguments.work / f"flows-{corpus}"
    measure([*NEARKIN, "import", data / f"{corpus}.openai.jsonl.gz", "--database", work / "chats.db"])
    messages, acts, found = read_messages(work / "chats.db"), read_acts(data / f"{corpus}.acts.jsonl.gz", "utf-8"), {}
    for seed in range(arguments.seeds):
        for name, recipe in RECIPES.items():
            folder = work / f"{name}-{seed}"
            settings = [
                f"data.database={work / 'chats.db'}",
                "data.test_share=0.2",
                f"seed={seed}",
                f"data.split_seed={seed}",
            ]
            result = train(folder, *recipe, *settings, "gate.require=gain")
            model = SentenceTransformerICP.load(folder / "final")
            is_unseen = ~np.isin(messages.conversation_keys(), model.seen_conversations)
            unseen = Messages([messages.conversations[number] for number in np.flatnonzero(is_unseen)])
            found.setdefault(name, []).append(
                figures_of(model, unseen, acts, seed) | {"Spearman": result["test"]["spearman"]}
            )
        frozen = SentenceTransformerICP.load(DEFAULT_ENCODER)
        found.setdefault("Frozen", []).append(figures_of(frozen, unseen, acts, seed))
    rows = [
        {"vectors": name}
        | {way: float(np.mean([each[way] for each in seeds])) for way in seeds[0]}
        | {"flows, each seed": ", ".join(f"{each['flows']:.3f}" for each in seeds)}
        for name, seeds in found.items()
    ]
    print_table(f"Adjusted mutual information with the acts of {CORPORA[corpus]}", rows)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    for corpus in CORPORA:
        run(arguments, corpus)


if __name__ == "__main__":
    main()
