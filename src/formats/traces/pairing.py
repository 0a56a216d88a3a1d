"""Pairing outputs with the calls that they answer, and noting those that stay alone."""

from collections import OrderedDict, defaultdict, deque
from itertools import islice

from .events import Call


class OpenCalls:
    """Ids may be null, empty or repeated, and then order decides. Calls are known by their position in the run."""

    def __init__(self) -> None:
        self.outputs_without_call: list[str] = []  # their places
        self.agent_has_spoken = False
        self._ids: list[str] = []
        self._waiting: OrderedDict[int, str] = OrderedDict()  # with the id as it was logged
        self._waiting_by_id: dict[str, deque[int]] = defaultdict(deque)
        self._answered_with_nothing: list[int] = []
        self._before_last_turn = 0

    def __len__(self) -> int:
        return len(self._ids)

    @property
    def are_waiting(self) -> bool:
        return bool(self._waiting)

    def agent_goes_on(self, in_same_turn: bool = False) -> None:
        """By a new turn of the agent, the calls so far have run."""
        self.agent_has_spoken = True
        if not in_same_turn:
            self._before_last_turn = len(self)

    def add(self, call: Call) -> None:
        """A call without an id is given one."""
        self._waiting[len(self)] = call.id
        self._waiting_by_id[call.id].append(len(self))
        call.id = call.id or f"call_{len(self) + 1}"
        self._ids.append(call.id)

    def answer(self, call_id: str, place: str, is_logged: bool) -> int | None:
        """The position of the call that the output at `place` answers: the first with its id, or else the oldest."""
        if not self._waiting:
            self.outputs_without_call.append(place)
            return None
        if not self._waiting_by_id[call_id]:
            oldest = next(iter(self._waiting.values()))
            if call_id and oldest:
                self.outputs_without_call.append(place)
            call_id = oldest
        position = self._waiting_by_id[call_id].popleft()
        del self._waiting[position]
        if not is_logged:
            self._answered_with_nothing.append(position)
        return position

    def first_unanswered(self) -> list[str]:
        """The beginning of `unanswered`, in a time that does not grow with the run."""
        ran = [position for position in islice(self._waiting, 1) if position < self._before_last_turn]
        return [self._ids[position] for position in sorted(ran + self._answered_with_nothing[:1])[:1]]

    def unanswered(self) -> list[str]:
        """The ids of the calls that ran and have no output. Those of the agent's last turn need not have run."""
        ran = [position for position in self._waiting if position < self._before_last_turn]
        return [self._ids[position] for position in sorted(ran + self._answered_with_nothing)]
