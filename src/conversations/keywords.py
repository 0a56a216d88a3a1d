"""Text as the keyword index holds it, and a query in FTS5's language, in which a user's words are only ever words."""

import regex

from ..formats.languages import normalise

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\u30fc\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
# In these scripts each letter is a token, and a query looks for each two neighbours.
_TOKEN = regex.compile(rf"(?V1){_UNSPACED}|[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]+")
_IS_UNSPACED = regex.compile(_UNSPACED)
_ARABIC_SPELLINGS = str.maketrans("أإآٱىةیک٠١٢٣٤٥٦٧٨٩", "اااايهيك0123456789")
# Light stemming, after Larkey, Ballesteros and Connell (2002): articles, conjunctions and the commonest endings.
_ARABIC_WORD = regex.compile(r"(?:و?[بكف]?ال|و?لل|و(?=...))?(?P<stem>\p{Arabic}{2,}?)(?:ها|ان|ات|ون|ين|يه|ه|ي)?")
_MOST_TERMS = 64
_SHORTEST_QUOTE, _SHORTEST_CLIPPED_QUOTE = 4, 8


def tokens_of(text: str) -> list[str]:
    if text.isascii():
        return _TOKEN.findall(text.lower())
    tokens = _TOKEN.findall(normalise(text).lower().translate(_ARABIC_SPELLINGS))
    return [found["stem"] if (found := _ARABIC_WORD.fullmatch(token)) else token for token in tokens]


def indexed_form(text: str) -> str:
    """FTS5 itself folds case and accents, and stems English."""
    return text if text.isascii() else " ".join(tokens_of(text))


def any_term(query: str) -> str:
    """
    >>> any_term('北京 "OR" trains*')
    '"北 京" OR "or" OR "trains"'
    """
    tokens = tokens_of(query)
    is_letter = [bool(_IS_UNSPACED.match(token)) for token in tokens] + [False]
    terms = []
    for place, token in enumerate(tokens):
        if is_letter[place] and is_letter[place + 1]:
            terms.append(f"{token} {tokens[place + 1]}")
        elif not (is_letter[place] and is_letter[place - 1]):
            terms.append(token)
    return " OR ".join(f'"{term}"' for term in list(dict.fromkeys(terms))[:_MOST_TERMS])


def as_a_quote(query: str) -> str:
    """Empty for a query that is too short to be one. A long quote may begin and end inside a word."""
    tokens = tokens_of(query)[: 4 * _MOST_TERMS]
    if len(tokens) < _SHORTEST_QUOTE:
        return ""
    return '"{}"'.format(" ".join(tokens[1:-1] if len(tokens) >= _SHORTEST_CLIPPED_QUOTE else tokens))
