"""The review page, driven by its keys in Chromium."""

import json
from pathlib import Path

import pytest
from stand_ins import write_rows
from translate.storage import tmx

HOSTILE = "</script><img src=x onerror=\"document.title='run'\"><!--"


@pytest.fixture
def review(nearkin, browser, tmp_path):
    """Opens the page of a document of one-to-one links, of which some are doubtful."""

    def opened(count, doubtful=()):
        links = [{"ar": [row], "en": [row], "score": 0.4 if row in doubtful else 1} for row in range(count)]
        sides = {
            "ar": [f"جملة {row}" for row in range(count)],
            "en": [HOSTILE, *(f"Line {row}" for row in range(1, count))],
        }
        write_rows(tmp_path / "a.jsonl", [{"id": "a", "serial": 2**60 + 1, **sides, "links": links}])
        assert nearkin("convert", "a.jsonl", "-o", "a.html").status == 0
        page = browser.new_page()
        page.goto((tmp_path / "a.html").as_uri())
        return page

    return opened


def press(page, keys):
    for key in keys:
        page.keyboard.press(key)


def saved(page, key, name):
    with page.expect_download() as download:
        page.keyboard.press(key)
    download.value.save_as(name)
    return name


def pairs_of(name):
    return [(unit.source, unit.target) for unit in tmx.tmxfile.parsefile(name).units]


def test_two_corrections_in_5000_links_survive_a_reload_and_reach_the_memory(nearkin, review):
    page = review(5000, doubtful=(700, 4300))
    press(page, "nmne")
    page.locator("textarea").last.fill("Mended & <right>")
    page.keyboard.press("Enter")
    page.reload()
    assert page.title() == "Alignment review" and "Doubtful links: 0. Changes: 2." in page.inner_text("#status")
    nearkin("convert", "a.jsonl", "-o", "before.tmx")
    nearkin("convert", saved(page, "w", "corrected.jsonl"), "-o", "after.tmx")
    expected = pairs_of("before.tmx")
    expected[4300] = ("جملة 4300", "Mended & <right>")
    expected[700:702] = [("جملة 700 جملة 701", "Line 700 Line 701")]
    assert pairs_of("after.tmx") == pairs_of(saved(page, "t", "direct.tmx")) == expected
    assert json.loads(Path("corrected.jsonl").read_text("utf-8"))["serial"] == 2**60 + 1


@pytest.mark.parametrize(
    ("keys", "confirmed"),
    [
        ("jc", [([1], [1])]),
        ("u", [([0], []), ([], [0])]),
        ("mms", [([0], [0]), ([1, 2], [1, 2])]),
        ("2", [([0], []), ([1], [0, 1])]),
        ("xjjm", [([0, 2], [0, 2])]),
        ("mujcsz1zzzzz", []),
    ],
)
def test_each_key(review, keys, confirmed):
    page = review(4)
    press(page, keys)
    links = json.loads(Path(saved(page, "w", "b.jsonl")).read_text("utf-8"))["links"]
    assert [(link["ar"], link["en"]) for link in links if link.get("confirmed")] == confirmed
    assert [sorted(row for link in links for row in link[code]) for code in ("ar", "en")] == [[0, 1, 2, 3]] * 2
    assert page.locator("tbody.links tr").count() == len(links)
