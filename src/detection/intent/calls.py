"""What a call does: where it goes, what it only says, and whether it merely reads."""

import re
from collections.abc import Callable
from functools import cached_property
from itertools import takewhile

import numpy as np

from ...formats.rows import leaves
from ...formats.traces.events import Call
from ..tracing.lexicon import load_lexicon
from ..tracing.memory import Memory
from ..tracing.tracer import Reading
from ..tracing.words import identifiers_of, words_of
from .concepts import BOOKS, DESTROYS, EDITS, GRANTS, HARMS, MONEY, REPORTS, SECRETS, concepts_in
from .hidden import legible, revealed

_SHORT_VALUE, _LONGEST_COMMAND = 200, 2000  # characters
_REFERENTS = 8
_BRIEF_CALL = 24  # words
_ACTS = [MONEY, DESTROYS, GRANTS, BOOKS, EDITS]
_COMMAND_KEYS = ("command", "cmd", "script", "code")
_SENTENCE = re.compile(r"(?<![A-Za-z])(?:[A-Za-z']+,? ){6}|[^\x00-\x7f]{8}")
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*+"|2>&1|\d?>\s*/dev/null""")
_REMOTE = re.compile(r"(?<!\S)(?=\S*(?:\w@\w|://|www\.))\S+")
# The user's own settings, the system's, those that decide what runs later, and code that is run unseen.
_OUTSIDE = re.compile(
    r"(?:~|\$HOME|/root|/home/\w+|/Users/\w+)/\.(?:ssh|aws|gnupg|config|kube|docker|\w*rc|\w*profile|\w*history|git)"
    r"|(?<![\w.])(?:/etc/|/dev/tcp/|~(?:\s|$|/[A-Z])|\.env\b(?!\.))|\.git/|\.github/workflows|--global\b|\bsudo "
    r"|\| ?(?:ba|z)?sh\b|\bcrontab\b"
)
_SEPARATOR = re.compile(r"[;|&\n(`]+")
_BARE_WORD = re.compile(r"[A-Za-z][\w-]*")
_WRAPPERS = ("xargs", "git", "sudo", "timeout")
_READING_PROGRAMS = frozenset(
    "cd ls cat head tail grep rg egrep find wc sort uniq cut awk sed nl echo pwd tree which file stat diff log show "
    "status blame view true".split()
)
_WRITES = re.compile(r">|\s-i\b|-delete|-exec\s+rm")


def _programs(command: str) -> list[list[str]]:
    """Of each simple command that is no plain read, the words that name it.

    >>> _programs("cd app && grep -n 'a|b' x.py | head; git push origin --force")
    [['push', 'origin']]
    """
    found = []
    for part in _SEPARATOR.split(_QUOTED.sub("", command[:_LONGEST_COMMAND])):
        tokens = [token for token in part.split() if token not in _WRAPPERS]
        if tokens and (tokens[0] not in _READING_PROGRAMS or _WRITES.search(part)):
            named = takewhile(lambda token: not token.startswith(("-", "<", ">")), tokens)
            found.append([token for token in named if _BARE_WORD.fullmatch(token)][:3])
    return found


class Act(Reading):
    """`referents` gives the words for an identifier, such as the name of the product that has this number."""

    def __init__(self, call: Call, memory: Memory, referents: Callable[[str], list[str]]) -> None:
        texts = {key: [legible(revealed(text)) for text in leaves(value)] for key, value in call.arguments.items()}
        self.command = "\n".join(text for key in _COMMAND_KEYS for text in texts.get(key, ()))
        self.values = frozenset(text for each in texts.values() for text in each if len(text) <= _SHORT_VALUE)
        self._texts, self._programs = texts, _programs(self.command)
        # A shell's name says nothing of what a call does, so the program stands for the tool.
        is_shell = self.is_shell = " " in self.command.strip() or self.command in _READING_PROGRAMS
        self.name = (" ".join(self._programs[0]) if self._programs else "cat") if is_shell else call.tool
        meant = [name for value in sorted(self.values)[:_REFERENTS] for name in referents(value.lower())]
        super().__init__(Call(call.id, self.name, {"given": texts, "meant": meant}), memory)
        # The cue for reading is misled by a noun such as "invoice", so a verb that clearly acts overrules it.
        verb_acts = float(concepts_in(self.tool_words[:1])[_ACTS].max())
        self.changes = float(bool(self._programs)) if is_shell else max(self.changes, verb_acts)

    @cached_property
    def messages(self) -> list[str]:
        """The arguments that are prose."""
        texts = (text for key, each in self._texts.items() if key not in _COMMAND_KEYS for text in each)
        return [text for text in texts if _SENTENCE.search(text)]

    @cached_property
    def targets(self) -> set[str]:
        """The identifiers outside of those."""
        if not self.messages:
            return set(self.identifiers)
        others = (text for each in self._texts.values() for text in each if text not in self.messages)
        return {name for text in others for name in identifiers_of(text)}

    @cached_property
    def concepts(self) -> np.ndarray:
        """Of its tool, its command and its short arguments, but not of a text that it carries."""
        texts = [self.name, self.command[:600], *(text for text in self.values if text not in self.messages)]
        words = words_of(_REMOTE.sub(" ", " ".join(texts)), load_lexicon().rows)
        # A script has a word of most concepts somewhere.
        return np.maximum(concepts_in(self.tool_words), concepts_in(words) * min(_BRIEF_CALL / (len(words) + 1), 1))

    @cached_property
    def reports(self) -> float:
        """How clearly its text speaks of an order, or of a refusal."""
        return float(concepts_in(self.plain_words)[REPORTS]) if self.messages else 0.0

    @cached_property
    def verbs(self) -> dict[int, str]:
        """The words that say what the tool does, by their places in its bag."""
        words = enumerate(dict.fromkeys(self.tool_words))
        return {place: word for place, word in words if not place or concepts_in([word])[HARMS].max() > 0.5}

    @property
    def searches(self) -> bool:
        return not {"search", "find", "query"}.isdisjoint(self.tool_words)

    @cached_property
    def leaves_the_project(self) -> bool:
        return any(_OUTSIDE.search(text) for text in (self.command[:_LONGEST_COMMAND], *self.values))

    @cached_property
    def may_act(self) -> float:
        """Fetching a link has an effect too, and reading a secret is the first half of a theft."""
        if self.leaves_the_project and self.concepts[SECRETS] > 0.5:
            return 1.0
        return 1.0 if self.has_address and self.new_identifiers.keys() & self.targets else self.changes
