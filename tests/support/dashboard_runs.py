"""A real dashboard process, and a real browser to look at it."""

import re
import shutil
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from streamgaze._util.subprocesses import child

# Chromium would otherwise look for its maker's hosts.
_OFFLINE = [
    "--disable-quic",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def chromium_path():
    return next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=_OFFLINE)
        yield browser
        browser.close()


def eventually(look, timeout_s=60):
    until_s = time.monotonic() + timeout_s
    while not (found := look()):
        assert time.monotonic() < until_s, "It never happened."
        time.sleep(0.05)
    return found


class Dashboard:
    def __init__(self, process, log):
        self.process, self._log = process, log
        eventually(lambda: "http://" in self.said() or process.poll() is not None)
        assert process.poll() is None, self.said()
        self.url = re.search(r"http://\S+", self.said())[0]
        self.port = int(re.search(r":(\d+)/", self.url)[1])
        self.socket_url = f"ws://127.0.0.1:{self.port}/ws"

    def said(self):
        return self._log.read_text("utf-8")


@contextmanager
def dashboard(*arguments, port=0, env={}):  # noqa: B006
    with (
        tempfile.TemporaryDirectory() as folder,
        open(Path(folder, "log"), "ab") as log,
        child("dashboard", *arguments, "--port", port, "--no-browser", output=log, env=env) as process,
    ):
        site = Dashboard(process, Path(log.name))
        try:
            yield site
        finally:
            print(f"The dashboard, with the exit code {process.poll()}, said:\n{site.said()}")


@contextmanager
def task_site(folder):
    """Serve a folder as a web task's own site, and yield its origin."""

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def append(path, text):
    path.write_text(f"{path.read_text('utf-8')}\n{text}\n", "utf-8")


def rows_of(page, selector):
    """A table's body as lists of texts."""
    return page.eval_on_selector_all(
        f"{selector} tbody tr", "rows => rows.map(r => [...r.cells].map(c => c.textContent))"
    )


def n_bars(page):
    """How many fixations the chart of AOIs over time shows."""
    return page.eval_on_selector_all("#sequence .looks", "all => all.map(e => e.getAttribute('d')).join('')").count("M")
