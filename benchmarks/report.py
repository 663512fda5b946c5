"""The HTML report's size and build time: python -m benchmarks.report RESULTS.json [--screenshot]"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from boundcheck.errors import InputError
from boundcheck.files import read_text
from boundcheck.report import from_json, to_html

MAX_BYTES = 5_000_000
MAX_SECONDS = 15
PICTURE = Path(__file__).parent.parent / "docs" / "report.png"
MAX_PICTURE_BYTES = 200_000
_WIDTH, _MAX_HEIGHT = 1120, 1550
# Grey edges on text keep the picture small; the other flags stop Chromium's own network traffic.
_FLAGS = [
    "--disable-lcd-text",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium() -> Iterator[Browser]:
    """The Chromium on PATH, headless."""
    executable = shutil.which("chromium")
    if executable is None:
        raise InputError("There is no `chromium` on PATH. Install it, on Debian with `apt install chromium`.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=_FLAGS)
        try:
            yield browser
        finally:
            browser.close()


def picture(report: str, claim: str | None) -> bytes:
    """The top of the report, with one claim open."""
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        file = Path(folder, "report.html")
        file.write_text(report, encoding="utf-8")
        page = browser.new_page(viewport={"width": _WIDTH, "height": _MAX_HEIGHT}, device_scale_factor=0.85)
        page.goto(file.as_uri())
        if claim:
            page.fill("[name=search]", claim)
        shown = page.locator(f'[id="claim-{claim}"]' if claim else ".claim")
        if not shown.count():
            raise InputError("The results have no such claim. Give --claim one of their ids.")
        shown.first.evaluate("claim => { claim.open = true }")
        page.evaluate("document.activeElement.blur()")
        plots = shown.first.locator(".witness figure")
        box = (plots if plots.count() else shown).first.bounding_box()
        height = min(box["y"] + box["height"] + 8, _MAX_HEIGHT)
        return page.screenshot(clip={"x": 0, "y": 0, "width": _WIDTH, "height": height})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a file written by `boundcheck check --json`")
    parser.add_argument("--screenshot", action="store_true", help="retake docs/report.png")
    parser.add_argument("--claim", metavar="ID", help="the claim to show in it (default: the first)")
    arguments = parser.parse_args()

    start = time.process_time()
    run = from_json(read_text(arguments.results), str(arguments.results))
    report = to_html(run)
    seconds = time.process_time() - start
    size = len(report.encode())
    print(f"{len(run.results)} claims")
    print(f"size: {size / 1e6:.2f} MB (limit {MAX_BYTES / 1e6:g})")
    print(f"read and built in {seconds:.2f} CPU seconds (limit {MAX_SECONDS})")
    met = size < MAX_BYTES and seconds < MAX_SECONDS
    if arguments.screenshot:
        written = PICTURE.write_bytes(picture(report, arguments.claim))
        print(f"docs/report.png: {written / 1e3:.0f} KB (limit {MAX_PICTURE_BYTES / 1e3:g})")
        met = met and written < MAX_PICTURE_BYTES
    return 0 if met else 1


if __name__ == "__main__":
    try:
        raise SystemExit(main())
    except InputError as error:
        raise SystemExit(str(error)) from None
