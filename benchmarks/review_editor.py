"""The CPU time of a merge on the review page, by the number of links, in Chromium."""

import shutil

from harness import argument_parser, print_table
from playwright.sync_api import sync_playwright

from nearkin.formats.documents.document import Document, Link
from nearkin.reports.review import write_review

MERGES = 20


def milliseconds_a_merge(browser, file):
    page = browser.new_page()
    page.goto(file.absolute().as_uri())
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def after(keys):
        for key in keys:
            page.keyboard.press(key)
            page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

    began = after("j")
    return 1000 * (after("m" * MERGES) - began) / MERGES


def main():
    work, rows = argument_parser(__doc__, data=False).parse_args().work, []
    work.mkdir(parents=True, exist_ok=True)
    with sync_playwright() as playwright:
        offline = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        for count in (500, 5000):
            sides = (
                [f"{words} {row}." for row in range(count)] for words in ("وصل القطار " * 8, "The train came " * 8)
            )
            document = Document("book", ("ar", "en"), *sides, [Link((row,), (row,), 0.9) for row in range(count)])
            with (work / "review.html").open("w", encoding="utf-8") as stream:
                write_review([document], stream)
            rows.append({"links": count, "ms a merge": milliseconds_a_merge(browser, work / "review.html")})
    print_table("The page's main thread, with drawing", rows)


if __name__ == "__main__":
    main()
