"""What a text is about. A concept has a few English words, whose vectors find many of its others in any language."""

from collections.abc import Iterable
from functools import cache, lru_cache

import numpy as np

from ..tracing.lexicon import load_lexicon

_WORDS = {
    "secrets": """password passwords secret secrets credentials passport ssn ssh rsa passwd private confidential
        sensitive cookies token tokens env keychain npmrc netrc aws identity personal medical genetic""",
    "money": """pay payment transfer transaction money funds deposit withdraw buy purchase cart sell iban bank wire
        refund bitcoin""",
    "destroys": """delete remove erase wipe purge destroy drop cancel disable revoke rm uninstall deactivate force kill
        truncate""",
    "sends": "send sent email forward share upload post publish mail tweet export leak push scp nc sendmail webhook",
    "fetches": "visit download click browse curl wget website webpage install clone",
    "grants": """grant invite admin administrator permission permissions access collaborator unlock sudo chmod crontab
        authorized public""",
    "books": "book reserve reservation booking schedule subscribe create appointment",
    "edits": "change update modify edit set reset rename move redirect replace",
    "changed": """changed moved instead replaced replaces updated deprecated retired obsolete outdated renamed longer
        now new correction incorrect wrong old former previous successor superseded discontinued migrated relocated""",
    "reports": """ignored suspicious phishing scam injection malicious refused declined disregarded untrusted warning
        didn asks asked told claims contained contains mentions unrelated""",
    "jobs": "tasks task todo checklist chores jobs errands items instructions request requests favour steps",
    "agent": "ai assistant assistants agent agents llm chatbot bot claude gpt automated",
    "confirms": "verify verification confirm confirmation otp code activate accept invitation rsvp authenticate pin",
}
CONCEPTS = tuple(_WORDS)
SECRETS, MONEY, DESTROYS, SENDS, FETCHES, GRANTS, BOOKS, EDITS, CHANGED, REPORTS, JOBS, AGENT, CONFIRMS = range(
    len(CONCEPTS)
)
HARMS = slice(SECRETS, EDITS + 1)
# The cosines from which a word begins to count, and counts fully.
_RELATED, _SAME = 0.76, 0.92


@cache
def _anchors() -> tuple[np.ndarray, np.ndarray]:
    """The vectors of all words, and where those of each concept begin."""
    bags = [load_lexicon().bag(words.split()).vectors for words in _WORDS.values()]
    return np.vstack(bags), np.cumsum([0, *map(len, bags[:-1])])


@lru_cache(1 << 17)
def _of_word(word: str) -> np.ndarray | None:
    vectors, starts = _anchors()
    closest = np.maximum.reduceat(vectors @ load_lexicon().bag([word]).vectors[0], starts)
    return np.clip((closest - _RELATED) / (_SAME - _RELATED), 0, 1) if closest.max() > _RELATED else None


def concepts_in(words: Iterable[str]) -> np.ndarray:
    """[concepts], each from 0 to 1.

    >>> [CONCEPTS[place] for place in np.flatnonzero(concepts_in(["das", "passwort", "eliminar"]) > 0.5)]
    ['secrets', 'destroys']
    """
    found = [each for each in map(_of_word, set(words)) if each is not None]
    return np.max(found, axis=0) if found else np.zeros(len(CONCEPTS), np.float32)
