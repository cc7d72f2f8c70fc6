import shutil

import pytest
from support.dashboard_runs import chromium, chromium_path

from streamgaze.fixtures import MATRICES


@pytest.fixture(scope="module")
def browser():
    if not chromium_path():
        pytest.skip("Chromium is not on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page whose uncaught errors fail the test."""
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    page, errors = browser.new_page(viewport={"width": 1280, "height": 900}), []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: errors.append(error.stack or error.message))
    yield page
    page.close()
    assert not errors


@pytest.fixture
def study(tmp_path):
    """A copy of the bundled study, free to change."""
    return shutil.copytree(MATRICES, tmp_path / "study") / "study.toml"
