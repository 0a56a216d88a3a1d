"""A long message in parts that an encoder reads whole. A stored index depends on where they are cut."""

import regex

# In UTF-8, which grows with a text's tokens in any script.
_BYTES = 800
_BREAKS = [regex.compile(rf"(?r){pattern}") for pattern in (r"\n|[.!?؟]\s|[。！？]", r"\s")]


def passages_of(text: str) -> list[str]:
    """They add up to the text, and end at a sentence or a word where they can."""
    passages: list[str] = []
    start = 0
    while True:
        window = text[start : start + _BYTES].encode(errors="replace")[:_BYTES].decode(errors="ignore")
        if start + len(window) >= len(text):
            return [*passages, text[start:]]
        breaks = (pattern.search(window, len(window) // 2) for pattern in _BREAKS)
        length = next((found.end() for found in breaks if found), len(window))
        passages.append(text[start : start + length])
        start += length
