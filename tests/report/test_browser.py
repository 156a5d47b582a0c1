"""The pages in Chromium: a synthetic report, the index, and every report that this lab ships."""

import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import pytest

SHIPPED = Path(__file__).resolve().parents[2] / "reports"
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# A4 less the page's margins, in CSS pixels.
VIEWS = {"desktop": ("screen", 1280), "phone": ("screen", 360), "paper": ("print", 680)}


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if program is None:
        pytest.skip("needs chromium on PATH")
    api = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


def is_dead(address):
    parts = urlsplit(address)
    if parts.scheme != "file":
        return False
    target = Path(url2pathname(parts.path))
    if not target.is_file():
        return True
    return bool(parts.fragment) and f'id="{unquote(parts.fragment)}"' not in target.read_text("utf-8")


def problems_of(browser, path):
    problems = []
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.on("request", lambda sent: sent.url == path.as_uri() or problems.append(f"request {sent.url}"))
        page.on("console", lambda said: said.type == "error" and problems.append(f"console {said.text}"))
        page.on("pageerror", lambda error: problems.append(f"error {error}"))
        page.goto(path.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(block => block.open = true)")
        links = page.evaluate("[...document.links].map(link => link.href)")
        problems += [f"dead {address}" for address in set(links) if is_dead(address)]
        if page.evaluate("[...document.images].some(image => !image.naturalWidth || !image.alt)"):
            problems.append("image without picture or alt text")
        for view, (media, width) in VIEWS.items():
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 800})
            if page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth"):
                problems.append(f"sideways on {view}")
    return problems


@pytest.mark.parametrize("name", ["example/report.html", "index.html"])
def test_a_synthetic_page_is_sound(browser, published, name):
    assert problems_of(browser, published.parent / name) == []


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("**/*.html")), ids=lambda path: path.parent.name)
def test_a_shipped_page_is_sound(browser, path):
    assert problems_of(browser, path) == []
    assert path.stat().st_size < 5 * 2**20


def test_the_check_finds_each_fault(browser, tmp_path):
    page = tmp_path / "faulty.html"
    page.write_text('<a href="#no">a</a><img src="no.png"><p style="width: 900px">b<script>oops</script>')
    kinds = {problem.split()[0] for problem in problems_of(browser, page)}
    assert kinds == {"request", "console", "error", "dead", "image", "sideways"}
