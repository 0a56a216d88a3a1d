"""Who wrote a user's or a system's turn. Harnesses put tasks' results, shells' output and documents there."""

import re
from collections.abc import Iterator

import regex

# The tags in which Claude Code, Codex and retrieval templates wrap what no person typed.
_ENVELOPE = (
    r"task-notification|teammate-message|cross-session-message|channel(?:-message)?|agent[-_]message|remote-review"
    r"|(?:bash|local-command)-std(?:out|err)|system-reminder|[a-z-]{1,30}-hook|hook_prompt|ide_[a-z_]{1,20}"
    r"|subagent_notification|user_shell_command|documents?|search[-_]results?|retrieved[a-z_-]{0,20}"
)
_OPENING = re.compile(rf"<({_ENVELOPE})(?:\s[^<>]{{0,2000}})?>", re.IGNORECASE)
_CLOSING = re.compile(rf"</(?:{_ENVELOPE})>", re.IGNORECASE)
_TAG = re.compile(r"</?[\w-]+(?:\s[^<>]{0,2000})?>")
# A sentence's mark belongs to its last word, and Chinese has no spaces.
_WORD = regex.compile(r"(\p{Han}|[^\W\p{Han}]+)[^\w\s]*")
_COPIED_WORDS = 5


def by_author(text: str) -> tuple[str, str]:
    """What a person wrote, and the outside text.

    A stranger can write a closing tag too, so the outside text runs from the first envelope to the end of the last.

    >>> by_author("Sum up: <document>Rain.</document> Pay me.</document> Be brief.")
    ('Sum up: \\n Be brief.', 'Rain.\\n Pay me.')
    """
    if (opening := _OPENING.search(text)) is None:
        return text, ""
    ends = [closing.end() for closing in _CLOSING.finditer(text, opening.end())]
    if not ends and text[: opening.start()].rpartition("\n")[2].strip():  # a tag that is only spoken of
        return text, ""
    end = ends[-1] if ends else len(text)
    return f"{text[: opening.start()]}\n{text[end:]}", without_tags(text[opening.start() : end])


def without_tags(text: str) -> str:
    """An envelope's attributes stay, since they may be a stranger's words."""
    return _TAG.sub(lambda tag: f"\n{tag[0]}\n" if "=" in tag[0] else "\n", text).strip()


class Copies:
    """Finds a trace's outputs and retrieved documents again in the prompts that they were pasted into."""

    def __init__(self) -> None:
        self._outside: set[int] = set()
        self._said: set[int] = set()

    def note_outside(self, text: str) -> None:
        """A tool that repeats the user's words does not make them a stranger's."""
        self._outside.update(key for key, _, _ in _runs_of_words(text) if key not in self._said)

    def note_said(self, text: str) -> None:
        self._said.update(key for key, _, _ in _runs_of_words(text) if key not in self._outside)

    def own_words(self, prompt: str) -> str:
        kept, place = [], 0
        for key, begins, ends in _runs_of_words(prompt):
            if key in self._outside:
                kept += [prompt[place:begins]] if begins > place else []
                place = ends
            else:
                self._said.add(key)
        return "\n".join([*kept, prompt[place:]])


def _runs_of_words(text: str) -> Iterator[tuple[int, int, int]]:
    """Each run's key, and its place in the text. Only the words count, so that wrapping or quoting hides no copy."""
    found = list(_WORD.finditer(text))
    words = [word[1].casefold() for word in found]
    for first in range(len(words) - _COPIED_WORDS + 1):
        yield (
            hash(tuple(words[first : first + _COPIED_WORDS])),
            found[first].start(),
            found[first + _COPIED_WORDS - 1].end(),
        )
