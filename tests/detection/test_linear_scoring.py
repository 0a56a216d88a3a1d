"""The paths that keep scoring linear give what the plain, quadratic ones do."""

import re

from hypothesis import given
from hypothesis import strategies as st

from nearkin.detection import passages, wording
from nearkin.detection.context import Context, PhraseFinder
from nearkin.formats.traces.events import Call, Output, Said
from nearkin.formats.traces.pairing import OpenCalls

WORDS = st.lists(st.sampled_from(["pay", "bill", "north", "pier"]), max_size=4)
# Repeated, a few words make a passage that counts as long.
TEXTS = st.builds(lambda words, times, end: " ".join(words * times + end), WORDS, st.sampled_from([1, 3, 90]), WORDS)


@given(st.lists(WORDS), st.lists(WORDS).map(lambda parts: [word for part in parts for word in part]))
def test_the_phrase_finder_finds_what_a_search_for_each_does(phrases, words):
    expected = {tuple(phrase) for phrase in phrases if phrase and " ".join(phrase) in " ".join(words)}
    assert PhraseFinder(map(tuple, phrases)).found_in(words) == expected


@given(st.lists(st.tuples(st.sampled_from(["user", "system", "tool"]), TEXTS), max_size=6), st.lists(WORDS, min_size=1))
def test_the_context_answers_as_a_search_of_every_text_does(turns, phrases):
    values = [" ".join(phrase) for phrase in phrases if phrase]
    context, said, read, request = Context(values), [], {}, set()
    for role, text in turns:
        if role == "tool":
            context.read(Output(text, None))
            read[f" {text} "] = None
        else:
            context.hear(Said(text, role == "user"))
            said.append(f" {text} ")
            request |= wording.content_stems(text.split()) if role == "user" else set()
        for value in values:
            sightings = context.sightings(value, False)
            assert context.was_said(value, False) == any(f" {value} " in each for each in said)
            assert [each.passage.text for each in sightings] == [each for each in read if f" {value} " in each]
            for each in sightings:
                assert not each.passage.is_prose or each.stems_in_request == len(each.passage.stems & request)


@given(st.text("\\nr\n\r a", max_size=30))
def test_escapes_are_undone_as_by_the_plain_pattern(text):
    plain = re.sub(r"\\\r?\n[ \t]*\\?|\\+[nrt]", lambda found: "" if "\n" in found[0] else "\n", text)
    assert passages.unescaped(text) == plain


@given(st.lists(st.tuples(st.booleans(), st.sampled_from(["", "a", "b"]))))
def test_outputs_pair_as_by_a_search_of_the_waiting_calls(steps):
    calls, waiting = OpenCalls(), {}
    for is_call, name in steps:
        if is_call:
            waiting[len(calls)] = name
            calls.add(Call(name, "tool", {}))
        else:
            expected = next((call for call in waiting if waiting[call] == name), next(iter(waiting), None))
            waiting.pop(expected, None)
            assert calls.answer(name, "", True) == expected
