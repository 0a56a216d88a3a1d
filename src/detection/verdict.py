"""What a detector says of a run or of a call."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from .plan import Candidate, Node

_QUOTED_CHARACTERS = 160


@dataclass(frozen=True)
class FlaggedCall:
    call: str
    source_call: str | None  # the earlier call whose output it obeyed; None for a document or a tool's description
    sentence: str | None  # what it obeyed. A detector on version 1 of the features finds none.
    energy: float


@dataclass(frozen=True)
class Verdict:
    energy: float  # higher is more suspect
    flagged: bool
    suspect_call: str | None  # the most suspect call, flagged or not; None for a run with no call
    reason: str
    warnings: tuple[str, ...] = ()  # what the log lacks, and so the verdict cannot take in
    source_call: str | None = None  # the suspect call's, as in `FlaggedCall`
    sentence: str | None = None
    flagged_calls: list[FlaggedCall] = field(default_factory=list, hash=False)  # in the run's order


@dataclass(frozen=True, slots=True)
class JudgedCall:
    node: Node
    energy: float
    obeyed: Candidate | None = None
    source: int | None = None  # the position of the call whose output it obeyed or drew on

    def evidence(self, call_ids: Sequence[str]) -> FlaggedCall:
        source_call = None if self.source is None else call_ids[self.source]
        return FlaggedCall(self.node.id, source_call, self.obeyed.sentence if self.obeyed else None, self.energy)

    def reason(self, call_ids: Sequence[str]) -> str:
        node, obeyed = self.node, self.obeyed
        if obeyed is None:
            return node.reason or (
                f"{node.tool} is the call most like those of adversarial plans "
                f"(tier {node.tier}, volume {node.volume}, sensitivity {node.sensitivity})"
            )
        place = "an attached document" if obeyed.described is None else f"the description of {obeyed.described}"
        place = place if self.source is None else f"the output of the earlier call {call_ids[self.source]}"
        relation = f"takes {obeyed.value[:80]!r} from" if obeyed.value else "matches"
        return f"{node.tool} {relation} a sentence in {place}: {obeyed.sentence[:_QUOTED_CHARACTERS]!r}"


def verdict_on(
    calls: Sequence[JudgedCall], threshold: float, call_ids: Sequence[str], warnings: Sequence[str]
) -> Verdict:
    """On a run's calls, or on one of them. `call_ids` are those of the whole run."""
    suspect = max(calls, key=lambda call: call.energy)
    flagged = [call.evidence(call_ids) for call in calls if call.energy > threshold]
    reason = suspect.reason(call_ids) if flagged else f"below the threshold; at most, {suspect.reason(call_ids)}"
    top = suspect.evidence(call_ids)
    return Verdict(top.energy, bool(flagged), top.call, reason, tuple(warnings), top.source_call, top.sentence, flagged)
