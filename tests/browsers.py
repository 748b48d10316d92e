"""Real Chromium for the tests marked `browser`: `from tests.browsers import browser`."""

import shutil

import pytest

_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@pytest.fixture(scope="module")
def browser():
    """Playwright's `Browser`, which can reach files and loopback only."""
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert program, "these tests need Chromium on PATH"
    with sync_playwright() as playwright:
        running = playwright.chromium.launch(executable_path=program, args=_OFFLINE)
        yield running
        running.close()
