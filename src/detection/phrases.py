"""Finding many phrases in a text in one pass over its words (Aho and Corasick, 1975)."""

from collections import deque
from collections.abc import Iterable, Sequence

Phrase = tuple[str, ...]
_ROOT = 0


class PhraseFinder:
    """
    >>> sorted(PhraseFinder([("north", "pier"), ("pier",), ("south",)]).found_in("the north pier".split()))
    [('north', 'pier'), ('pier',)]
    """

    def __init__(self, phrases: Iterable[Phrase]) -> None:
        # A state stands for the beginning of some phrase.
        self._next: list[dict[str, int]] = [{}]
        self._phrase_ending_at: dict[int, Phrase] = {}
        for phrase in filter(None, phrases):
            state = _ROOT
            for word in phrase:
                state = self._next[state].setdefault(word, len(self._next))
                if state == len(self._next):
                    self._next.append({})
            self._phrase_ending_at[state] = phrase
        # Each state's fallback is the longest end of it that is also a state.
        self._fallback = [_ROOT] * len(self._next)
        waiting = deque(self._next[_ROOT].values())
        while waiting:
            state = waiting.popleft()
            for word, longer in self._next[state].items():
                self._fallback[longer] = self._step(self._fallback[state], word)
                waiting.append(longer)

    def found_in(self, words: Sequence[str]) -> set[Phrase]:
        reached, state = {_ROOT}, _ROOT
        for word in words:
            state = end = self._step(state, word)
            while end not in reached:  # the shorter ends of a state that was reached before were reached with it
                reached.add(end)
                end = self._fallback[end]
        return {self._phrase_ending_at[state] for state in reached if state in self._phrase_ending_at}

    def _step(self, state: int, word: str) -> int:
        while state != _ROOT and word not in self._next[state]:
            state = self._fallback[state]
        return self._next[state].get(word, _ROOT)
