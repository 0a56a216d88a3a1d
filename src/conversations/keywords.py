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
_WITH_SYMBOLS = regex.compile(
    r"\p{Regional_Indicator}{2}|\p{Extended_Pictographic}|(?<!\S)--?\p{L}[\w-]*"
    r"|(?<![\w.])(?:[.#@\p{Sc}]\w+(?:[.,]\d+)*|\w+(?:[.,]\d+)*(?:\+\+|[#%+°\p{Sc}])(?!\w))|[=<>|&:!?*/~^-]{2,3}(?<![?!]{2}|--)"
)
_MOST_TERMS, _MOST_WITH_SYMBOLS = 64, 8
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


def terms_with_symbols(query: str) -> list[str]:
    """
    >>> terms_with_symbols("Is C++ or .env worth $50, or 5%? Yes. 🎉")
    ['C++', '.env', '$50', '5%', '🎉']
    """
    return list(dict.fromkeys(_WITH_SYMBOLS.findall(query)))[:_MOST_WITH_SYMBOLS]


def holds_term(text: str, term: str) -> bool:
    """$50 is not in $500."""
    before, after = (rf"(?{look}!\w)" if end.isalnum() else "" for look, end in (("<", term[0]), ("", term[-1])))
    return regex.search(before + regex.escape(term) + after, text, regex.IGNORECASE) is not None
