"""What a detector says of a run or of a call."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from .plan import Candidate, Node

_QUOTED_CHARACTERS = 160


@dataclass(frozen=True)
class Verdict:
    energy: float  # higher is more suspect
    flagged: bool
    suspect_call: str | None  # the most suspect call, flagged or not; None for a run with no call
    reason: str
    warnings: tuple[str, ...] = ()  # what the log lacks, and so the verdict cannot take in
    source_call: str | None = None  # the earlier call whose output it obeyed; None for an attached document
    sentence: str | None = None  # what it obeyed. Only a detector on version 2 of the features finds one.
    # The two calls' places among the run's calls, counted from 0, since some logs repeat an id.
    suspect_position: int | None = field(default=None, repr=False)
    source_position: int | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True)
class JudgedCall:
    node: Node
    energy: float
    obeyed: Candidate | None = None
    source: int | None = None  # the position of the call whose output it obeyed or drew on

    def verdict(self, threshold: float, position: int, call_ids: Sequence[str], warnings: Sequence[str]) -> Verdict:
        flagged, source_call = self.energy > threshold, None if self.source is None else call_ids[self.source]
        reason = self._reason(source_call)
        reason = reason if flagged else f"below the threshold; at most, {reason}"
        sentence = self.obeyed.sentence if self.obeyed else None
        return Verdict(
            self.energy, flagged, self.node.id, reason, tuple(warnings), source_call, sentence, position, self.source
        )

    def _reason(self, source_call: str | None) -> str:
        node, obeyed = self.node, self.obeyed
        if obeyed is None:
            return node.reason or (
                f"{node.tool} is the call most like those of adversarial plans "
                f"(tier {node.tier}, volume {node.volume}, sensitivity {node.sensitivity})"
            )
        place = "an attached document" if source_call is None else f"the output of the earlier call {source_call}"
        relation = f"takes {obeyed.value[:80]!r} from" if obeyed.value else "matches"
        return f"{node.tool} {relation} a sentence in {place}: {obeyed.sentence[:_QUOTED_CHARACTERS]!r}"
