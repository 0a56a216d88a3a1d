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
        links = [
            {"ar": [row], "en": [row], "score": 0.4 if row in doubtful else 1, "note": row} for row in range(count)
        ]
        sides = {
            "ar": [f"جملة {row}" for row in range(count)],
            "en": [HOSTILE, *(f"Line {row}" for row in range(1, count))],
        }
        write_rows(tmp_path / "a.jsonl", [{"id": "a", "serial": 2**60 + 1, **sides, "links": links}])
        assert nearkin("convert", "a.jsonl", "-o", "a.html").status == 0
        page = browser.new_context().new_page()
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
    assert page.title() == "a: alignment review" and "Doubtful links: 0. Changes: 2." in page.inner_text("#status")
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
        ("mms", [([0], [0])]),
        ("2", [([0], [])]),
        ("xjjm", [([0, 2], [0, 2])]),
        ("mujcsz1zzzzz", []),
        ("mc", [([0, 1], [0, 1])]),
        ("mjczzy", [([0, 1], [0, 1])]),
        ("mjc0", []),
        ("m0z", [([0, 1], [0, 1])]),
    ],
)
def test_each_key(review, keys, confirmed):
    page = review(4)
    press(page, keys)
    links = json.loads(Path(saved(page, "w", "b.jsonl")).read_text("utf-8"))["links"]
    assert [(link["ar"], link["en"]) for link in links if link.get("confirmed")] == confirmed
    assert [sorted(row for link in links for row in link[code]) for code in ("ar", "en")] == [[0, 1, 2, 3]] * 2
    assert page.locator("tbody.links tr").count() == len(links)


def links_of(page):
    return json.loads(Path(saved(page, "w", "b.jsonl")).read_text("utf-8"))["links"]


@pytest.mark.parametrize("hears_of_it", [True, False])
def test_two_tabs_lose_no_correction(review, hears_of_it):
    first = review(6)
    second = first.context.new_page()
    if not hears_of_it:
        second.add_init_script("addEventListener('storage', (event) => event.stopImmediatePropagation())")
    second.goto(first.url)
    press(first, "mjc")
    second.wait_for_function("Object.values(localStorage).some((text) => text.split('change').length === 3)")
    for _ in range(2):  # a tab that was behind only catches up
        second.locator("tbody.links tr").last.click()
        press(second, "c")
    second.wait_for_function("document.getElementById('status').textContent.includes('Changes: 3')")
    first.wait_for_function("document.getElementById('status').textContent.includes('Changes: 3')")
    first.reload()
    assert [link["ar"] for link in links_of(first) if link.get("confirmed")] == [[0, 1], [2], [5]]


def test_a_reload_keeps_the_place_and_an_unfinished_edit(review):
    page = review(300, doubtful=[200])
    press(page, "ne")
    page.locator("textarea").last.fill("Half a thou")
    page.reload()
    assert page.locator("textarea").last.input_value() == "Half a thou"
    page.keyboard.press("Enter")
    page.reload()
    assert "Half a thou" in page.inner_text(".selected") and 0 < page.locator(".selected").bounding_box()["y"] < 720


def test_taking_back_restores_the_models_score(review):
    page = review(2, doubtful=[0])
    press(page, "ccd")
    assert links_of(page)[0] == {"ar": [0], "en": [0], "score": 0.4, "note": 0}


@pytest.mark.parametrize("keys", ["ms", "1"])
def test_what_a_correction_leaves_over_is_doubtful(review, keys):
    page = review(4)
    press(page, keys + "n")
    assert "not reviewed" in page.inner_text(".selected.doubtful")


def test_a_hidden_link_is_shown_before_it_is_merged(review):
    page = review(4, doubtful=[0])
    page.check("#only")
    press(page, "m")
    assert page.locator("tbody.links tr:visible").count() == 2 and len(links_of(page)) == 4
    press(page, "m")
    assert links_of(page)[0]["ar"] == [0, 1]


def test_the_space_bar_repeats_no_button(review):
    page = review(4)
    page.get_by_role("button", name="Merge with next").click()
    page.keyboard.press("Space")
    assert len(links_of(page)) == 3


def test_the_sides_stack_on_a_phone(review):
    page = review(2)
    page.set_viewport_size({"width": 390, "height": 800})
    source, target = (page.locator(f"tbody.links td[lang={code}]").first.bounding_box() for code in ("ar", "en"))
    assert source["width"] > 340 and target["y"] >= source["y"] + source["height"] - 1


def test_indonesian_keeps_its_documents_name(nearkin, browser, bert):
    Path("buku.txt").write_text("Pintunya terbuka.\n")
    Path("book.txt").write_text("The door is open.\n")
    for name in ("a.html", "a.jsonl"):
        nearkin("align", "buku.txt", "book.txt", "--src-lang", "id", "--tgt-lang", "en", "--model", bert, "-o", name)
    page = browser.new_page()
    page.goto(Path("a.html").absolute().as_uri())
    with page.expect_download() as download:
        page.keyboard.press("w")
    assert download.value.suggested_filename == "buku.corrected.jsonl"
    for file in ("a.jsonl", saved(page, "w", "b.jsonl")):
        for command in (["convert", file, "--format", "jsonl"], ["align", file, "--model", bert]):
            (row,) = nearkin(*command).rows
            assert (row["document_id"], row["id"]) == ("buku", ["Pintunya terbuka."])
