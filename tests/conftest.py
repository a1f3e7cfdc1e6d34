import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.project import Project
from tests.support.reports import CHROMIUM
from tests.support.server import Server
from tests.support.vendors.server import VendorServer

VENDORS = ("ANTHROPIC_", "CLAUDE", "AWS_", "GOOGLE_", "GEMINI_", "OPENAI_", "CODEX_", "OPENCODE_", "OPENROUTER_")

settings.register_profile(
    "seeded", derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_real_account(monkeypatch, tmp_path_factory):
    """Code that runs inside the test process finds no credentials, home folder or store of the developer's."""
    for name in list(os.environ):
        if name.startswith((*VENDORS, "XDG_", "GIT_", "SKILL_EVAL_", "GITHUB_")):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    monkeypatch.setenv("SKILL_EVAL_CACHE", str(home / "cache"))


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def server():
    with Server() as running:
        yield running
    assert not running.crashes
    assert not running.refused, "a test that expects a refusal clears the list"


@pytest.fixture
def vendors():
    with VendorServer() as running:
        yield running
    assert not running.crashes
    assert not running.refused


@pytest.fixture
def project(tmp_path_factory, server):
    return Project(tmp_path_factory.mktemp("p").resolve(), server)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("neither Chromium nor Chrome is on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a page from a file. Any request, dialog or console message fails the test."""
    events, pages = [], []

    def open_page(html, fragment="", **options):
        (path := tmp_path / "report.html").write_text(html, "utf-8")
        pages.append(page := browser.new_page(**options))
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or events.append(request.url))
        for name in ("console", "pageerror", "dialog"):
            page.on(name, lambda event: events.append(event))
        page.goto(path.as_uri() + fragment)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not events
