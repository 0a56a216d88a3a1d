"""Reordering, confirmed links, checks, filtering, mining and pairing by content, with the bundled encoder."""

import csv
import json
import random
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from stand_ins import write_rows
from travel_text import ENGLISH, FRENCH, LANGUAGES, PAIRS, write_lines
from unicode_rbnf import RbnfEngine

from nearkin import Aligner
from nearkin.alignment import neighbours
from nearkin.alignment.candidates import Stretch
from nearkin.alignment.link_lists import between
from nearkin.alignment.numbers import numbers_differ
from nearkin.corpus.mining import mutual_pairs
from nearkin.formats.documents.document import Document, Link

pytestmark = pytest.mark.usefixtures("jisr_loaded_once")
JISR = ["--model", "jisr"]
ORDERS = {
    "straight": list(range(24)),
    "blocks": [*range(4), *range(12, 20), *range(4, 12), *range(20, 24)],
    "neighbours": [*range(7), 8, 7, *range(9, 24)],
    "one sentence": [*range(3), *range(4, 20), 3, *range(20, 24)],
    "shuffled": random.Random(0).sample(range(24), 24),
}
SPOILT = {
    "not a translation": ("Smoking is forbidden in the building.", "Les bananes mûrissent plus vite dans un sac."),
    "partly translated": (
        "The ship sank near the island, and the captain wrote a famous novel about his dog twenty years later.",
        "Le navire a coulé près de l'île.",
    ),
    "numbers differ": ("The tenant pays 900 euros every month.", "Le locataire paie 500 euros chaque mois."),
    "negation differs": ("The tenant may sublet the flat.", "Le locataire ne peut pas sous-louer l'appartement."),
    "untranslated": ("The deposit is returned in a week.", "The deposit is returned in a week."),
    "wrong script": ("The window is open.", "Окно открыто настежь."),
    "duplicate": PAIRS[0],
}


@pytest.mark.parametrize("order", ORDERS.values(), ids=ORDERS)
def test_reordering_finds_every_pair(jisr, order):
    links = Aligner(jisr).align(ENGLISH, [FRENCH[i] for i in order], "en", "fr")
    assert [link[:2] for link in links] == [((i,), (order.index(i),)) for i in range(24)]


@pytest.mark.parametrize("seed", range(6))
def test_reordering_finds_every_pair_of_a_short_shuffled_text(jisr, seed):
    order = random.Random(seed).sample(range(6), 6)
    links = Aligner(jisr, reorder=True).align(ENGLISH[:6], [FRENCH[i] for i in order], "en", "fr")
    assert [link[:2] for link in links] == [((i,), (order.index(i),)) for i in range(6)]


def test_without_the_flag_the_path_is_monotone_and_the_warning_names_it(jisr):
    for name in ("blocks", "shuffled"):
        (aligned,) = Aligner(jisr, reorder=False).align_documents(
            [Document("a", ("en", "fr"), ENGLISH, [FRENCH[i] for i in ORDERS[name]])]
        )
        assert [j for link in aligned.links for j in link.target] == list(range(24))
        assert "without --no-reorder" in aligned.warnings[0]


@pytest.mark.parametrize("caption", ["Photo : portrait de Mozart jeune.", "Tableau 2 : taux du yen.", "Page 14"])
def test_a_caption_inside_a_sentence_is_left_out_of_its_link(jisr, caption):
    broken = ["Les pêcheurs réparent leurs", caption, "filets dans le port."]
    links = Aligner(jisr, reorder=True).align(ENGLISH, [*FRENCH[:12], *broken, *FRENCH[13:]], "en", "fr")
    assert [link[:2] for link in links[12:14]] == [((12,), (12, 14)), ((), (13,))]


@pytest.mark.parametrize("more", [[], ["--no-reorder"], ["--draft-model", "jisr"]])
def test_confirmed_links_are_kept_and_the_rest_is_aligned_afresh(nearkin, tmp_path, more):
    confirmed = [{"en": [2, 3], "fr": [2, 3], "confirmed": True}, {"en": [6], "fr": [], "confirmed": True}]
    row = {"en": ENGLISH[:9], "fr": FRENCH[:9], "links": [{"en": [0], "fr": [1]}, *confirmed]}
    (aligned,) = nearkin("align", write_rows(tmp_path / "a.jsonl", [row]), *JISR, *more).rows
    links = [(link["en"], link["fr"], link.get("confirmed", False)) for link in aligned["links"]]
    assert [link for link in links if link[2]] == [([2, 3], [2, 3], True), ([6], [], True)]
    assert links[:2] == [([0], [0], False), ([1], [1], False)]
    assert [sorted(row for link in links for row in link[side]) for side in (0, 1)] == [list(range(9))] * 2


@given(st.permutations(range(8)), st.sets(st.integers(0, 7)))
def test_the_stretches_between_any_links_hold_each_other_sentence_once(order, chosen):
    stretches = between(Stretch(list(range(8)), list(range(8))), [Link((i,), (order[i],)) for i in chosen])
    assert [i for each in stretches for i in each.source] == sorted(set(range(8)) - chosen)
    assert [j for each in stretches for j in each.target] == sorted(set(range(8)) - {order[i] for i in chosen})


@pytest.mark.parametrize(
    ("language", "source", "english", "differ"),
    [
        ("ar", "١٬٥٠٠ دينار", "1,500 dinars", False),
        ("de", "1.500,25 Euro", "1,500.25 euros", False),
        ("fa", "۱۳۹۸", "1398", False),
        ("de", "2,5 Millionen", "2,500,000", False),
        ("de", "am 03.05.2020", "on 5/3/2020", False),
        ("de", "um 15:30 Uhr", "at 3:30 p.m.", False),
        ("de", "einhundertfünfundzwanzig Tage", "125 days", False),
        ("fr", "quatre-vingt-dix jours et 2 nuits", "90 days and two nights", False),
        ("zh", "30万人", "300,000 people", False),
        ("ar", "ثلاثة أيام", "3 days", False),
        ("ar", "خمستاشر سنة", "17 years", True),
        ("ar", "5 ملايين", "5 billion", True),
        ("ar", "الحرارة -4 درجات", "It is 4 degrees", True),
        ("hi", "५०० रुपये", "900 rupees", True),
        ("de", "500 Euro", "5000 euros", True),
        ("de", "10⁶ Liter", "106 litres", True),
        ("de", "um 11:00 Uhr", "at 11:30", True),
        ("de", "im Jahr 1987", "that year", True),
    ],
)
def test_numbers_are_compared_by_value(language, source, english, differ):
    assert (
        numbers_differ(source, english, (language, "en")) is numbers_differ(english, source, ("en", language)) is differ
    )


@given(st.integers(3, 999), st.integers(1, 9), st.sampled_from(["ar", "en", "fr", "es", "ru"]))
def test_a_number_in_words_equals_its_digits_and_no_others(value, more, language):
    spelt = RbnfEngine.for_language(language).format_number(value).text
    assert not numbers_differ(spelt, str(value), (language, "en"))
    assert value == 100 or numbers_differ(spelt, str(value + more), (language, "en"))


def test_the_command_reorders_and_gives_no_advice_to(nearkin):
    files = [Path(__file__).parents[1] / f"faults/documents/shuffled.{code}.txt" for code in ("ar", "en")]
    for flags in ([], ["--reorder"]):
        outcome = nearkin("align", *files, "--src-lang", "ar", "--tgt-lang", "en", *JISR, *flags)
        assert outcome.status == 0 and "Align again" not in outcome.err


def test_a_generator_of_documents(jisr):
    documents = [Document("a", ("en", "fr"), ENGLISH[:3], FRENCH[:3])]
    assert list(Aligner(jisr).align_documents(iter(documents))) == list(Aligner(jisr).align_documents(documents))


def test_the_filter_keeps_the_columns_and_gives_each_reason(nearkin):
    rows = [[f"-{number}", *pair] for number, pair in enumerate([*PAIRS, *SPOILT.values()], start=1)]
    with Path("pairs.csv").open("w", encoding="utf-8-sig", newline="") as stream:
        csv.writer(stream, delimiter=";").writerows([["My pairs"], ["Row No", "EN", "FR"], *rows])
    assert nearkin("filter", "pairs.csv", *JISR, "-o", "kept.csv", "--rejected", "out.csv").status == 0
    kept, rejected = (
        [*csv.reader(Path(name).read_text("utf-8").splitlines(), delimiter=";")] for name in ("kept.csv", "out.csv")
    )
    assert kept == [["Row No", "EN", "FR"], *rows[:24]]
    assert rejected == [
        ["Row No", "EN", "FR", "reason"],
        *([*row, why] for row, why in zip(rows[24:], SPOILT, strict=True)),
    ]


@pytest.mark.parametrize("suffix", ["jsonl", "tmx", "xlsx", "tsv"])
def test_the_filter_writes_the_format_that_it_read(nearkin, tmp_path, suffix):
    write_rows(tmp_path / "in.jsonl", [{"en": en, "fr": fr} for en, fr in [*PAIRS, SPOILT["numbers differ"]]])
    assert nearkin("convert", "in.jsonl", "-o", f"a.{suffix}").status == 0
    assert nearkin("filter", f"a.{suffix}", *JISR, "-o", f"b.{suffix}", "--rejected", f"c.{suffix}").status == 0
    assert [len(nearkin("convert", f"{name}.{suffix}").out.splitlines()) - 1 for name in "bc"] == [24, 1]


def test_align_marks_a_confident_link_that_is_no_translation(nearkin, tmp_path):
    pairs = [*PAIRS[:8], SPOILT["numbers differ"], *PAIRS[8:16], SPOILT["untranslated"], *PAIRS[16:]]
    row = {"en": [pair[0] for pair in pairs], "fr": [pair[1] for pair in pairs]}
    (aligned,) = nearkin("align", write_rows(tmp_path / "a.jsonl", [row]), *JISR).rows
    problems = {link["en"][0]: link["problems"] for link in aligned["links"] if "problems" in link}
    assert problems == {8: ["numbers differ"], 17: ["untranslated"]}
    assert min(link["similarity"] for link in aligned["links"]) > 0.5


def test_mining_finds_the_shared_sentences_and_encodes_them_once(nearkin, jisr, tmp_path, monkeypatch):
    french = random.Random(0).sample(FRENCH[9:], 15)
    files = write_lines(tmp_path / "a.txt", ["", *ENGLISH[:15], ENGLISH[10]]), write_lines(tmp_path / "b.txt", french)
    command = ["mine", *files, *LANGUAGES, *JISR, "--cache", "cache", "--format", "jsonl"]
    (mined,) = nearkin(*command).rows
    assert [(link["en"], link["fr"]) for link in mined["links"]] == [
        ([i + 1], [french.index(FRENCH[i])]) for i in range(9, 15)
    ]
    monkeypatch.setattr(jisr, "encode", None)
    assert nearkin(*command).rows == [mined]


def test_the_margin_equals_its_definition_and_the_index_finds_what_exact_search_does():
    torch.manual_seed(0)
    source = torch.nn.functional.normalize(torch.randn(1500, 32), dim=1)
    target = torch.nn.functional.normalize(source + 0.1 * torch.randn(1500, 32), dim=1)
    cosines, found = source @ target.T, mutual_pairs(source, target)
    margins = 2 * cosines / (cosines.topk(4, 1).values.mean(1)[:, None] + cosines.topk(4, 0).values.mean(0))
    assert len(found.sources) > 1400 and torch.allclose(found.margins, margins[found.sources, found.targets], atol=1e-5)
    exact, indexed = (search(source, target, 4) for search in (neighbours.exact_nearest, neighbours.indexed_nearest))
    assert (exact[1][:, 0] == indexed[1][:, 0]).float().mean() > 0.99
    assert (exact[0] - indexed[0]).mean() < 0.01  # random vectors have no clusters, so their far neighbours may differ


def test_a_folder_is_paired_by_content_and_a_bad_file_stops_no_other(nearkin, tmp_path):
    texts = {"en/one": ENGLISH[:6], "en/two": ENGLISH[6:12], "en/lone": ENGLISH[12:18], "en/bad": ["x"]}
    texts |= {"fr/a": FRENCH[6:12], "fr/b": FRENCH[:6], "fr/seul": FRENCH[18:]}
    for name, lines in texts.items():
        write_lines(tmp_path / f"{name}.txt", lines)
    write_lines(tmp_path / "fr/bad.docx", ["no zip"])
    outcome = nearkin("align", "en", "fr", *LANGUAGES, *JISR, "--format", "jsonl")
    documents = [json.loads(line) for line in outcome.out.splitlines()]
    assert outcome.status == 2 and [each["fr"] for each in documents] == [FRENCH[:6], FRENCH[6:12]]
    assert all(name in outcome.err for name in ("lone.txt has no", "seul.txt has no", "bad.docx is no whole"))


def test_a_paragraph_break_decides_where_a_sentence_belongs(jisr):
    english = [*ENGLISH[:6], "Well then.", *ENGLISH[6:12]]
    french = [*FRENCH[:5], f"{FRENCH[5]} Bon.", f"Bon. {FRENCH[6]}", *FRENCH[7:12]]
    for first_of_second, link in ((6, (6, 7)), (7, (5, 6))):
        paragraphs = [int(i >= first_of_second) for i in range(13)], [0] * 6 + [1] * 6
        (aligned,) = Aligner(jisr).align_documents(
            [Document("a", ("en", "fr"), english, french, paragraphs=paragraphs)]
        )
        assert link in [each.source for each in aligned.links]
