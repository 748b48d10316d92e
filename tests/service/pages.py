"""Driving the web page in a real browser."""

import os
import re
from contextlib import contextmanager
from pathlib import Path

import pytest

PHONE, DESK = {"width": 390, "height": 800}, {"width": 1280, "height": 900}
DROP = """files => {
  const dataTransfer = new DataTransfer();
  for (const [name, text] of files) dataTransfer.items.add(new File([text], name));
  document.querySelector(".drop").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture
def visit(browser):
    """Opens a server's page, and afterwards checks that it kept to that server, without a fault or injected markup."""

    @contextmanager
    def visiting(server, route="/"):
        page = browser.new_page(viewport=DESK)
        page.set_default_timeout(120_000)
        addresses, faults = [], []
        page.on("request", lambda request: addresses.append(request.url.removeprefix("blob:")))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
        # A test may set the answer to the next question.
        page.asked, page.answer = [], ""
        page.on("dialog", lambda dialog: answered(page, dialog))
        page.goto(f"{server.url}/#{route}")
        yield page
        assert not faults and page.title() == "strongvar"
        assert all(address.startswith(f"{server.url}/") and not address.endswith("/x") for address in addresses)
        page.close()

    return visiting


def answered(page, dialog):
    page.asked.append(dialog.message)
    dialog.dismiss() if page.answer is None else dialog.accept(page.answer)
    page.answer = ""


def see(page, text, name=None):
    """Wait for this text. A named screen must also fit a phone; with SCREENSHOTS naming a folder, it is kept there."""
    page.get_by_text(text).locator("visible=true").first.wait_for()
    assert not page.locator("img").count()
    assert not name or not re.search(r"\b(NaN|undefined)\b|\[object ", page.locator("main").inner_text()), name
    for size in (PHONE, DESK) if name else ():
        page.set_viewport_size(size)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], name
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{size['width']}.png"), full_page=True)


def settled(page):
    page.locator("[aria-busy]").first.wait_for(state="detached")


def control(page, name):
    return page.get_by_label(name, exact=True)


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def fetch(page, name):
    with page.expect_download() as started:
        press(page, name)
    return started.value.path()


def choose_file(page, name, content, label="Data file"):
    control(page, label).set_input_files({"name": name, "mimeType": "text/csv", "buffer": content})


def shown_model(page, server):
    """Once a job has made it."""
    see(page, "How well it predicts")
    return server.ok("GET", page.url.partition("#")[2].removesuffix("/overview"))
