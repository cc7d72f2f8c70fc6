"""The manual's own text is the input here: a page that falls behind the product fails."""

import re
import runpy
import shlex

import pytest
from manual.desk_checks import check_command, options_of
from manual.pages import PAGES, ROOT, anchors, blocks, inline_code, links
from manual.reader import Reader
from msgspec import ValidationError

from streamgaze import StreamgazeError
from streamgaze.cli import main

TOPS = ("streamgaze", "drivers", "benchmarks", "examples")
_NOT_OURS = r"/(\.|__py|node_modules/|recordings/|build/)|egg-info|-lock"  # what running an example leaves behind


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def sources(*patterns):
    paths = [path for pattern in patterns for path in ROOT.glob(pattern) if path.is_file()]
    return [path for path in paths if not re.search(_NOT_OURS, _name(path))]


def _name(path):
    return path.relative_to(ROOT).as_posix()


@each(list(filter(blocks, PAGES)))
def test_a_reader_can_follow_every_code_block(page, tmp_path, monkeypatch):
    reader = Reader(tmp_path, "".join(text for _, text in blocks(page)), monkeypatch)
    for language, text in blocks(page):
        print(text)  # a failure's output then ends with its block
        reader.follow(language, text)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("", "streamgaze --help\n"),
        ("sh", "streamgaze analyze session.xdf --output results\n"),
        ("sh", "streamgaze run --study none.toml\n"),
        ("sh", "pip install .[none]\n"),
        ("sh", "make\n"),
        ("toml", "[detector]\nspeed = 1\n"),
        ("json", '{"type": "Do", "id": 1, "command": {"type": "Begin"}}\n'),
        ("python", "from streamgaze.plugins.psychopy import WindowGaze\ngaze = WindowGaze(win)\ngaze.begin()\n"),
        ("js", "gaze.begin();\n"),
    ],
)
def test_a_wrong_block_is_noticed(language, text, tmp_path, monkeypatch):
    reader = Reader(tmp_path, text, monkeypatch)
    with pytest.raises((AssertionError, StreamgazeError, ValidationError)):
        reader.follow(language, text)


@each(PAGES)
def test_commands_and_options_in_the_prose_exist(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    commands = "|".join(main.list_commands(None))
    for code in set(inline_code(page)) - {"streamgaze drive udp"}:  # that driver comes with its example
        if re.match(rf"streamgaze ({commands}|-)|python |pip ", code):
            check_command(shlex.split(code))
        elif re.match(rf"({commands}) ", code):
            check_command(["streamgaze", *shlex.split(code)])
        elif code.startswith("--") and code != "--save-gaze-events":  # that one is pytest's
            assert set(re.findall(r"--[\w-]+", code)) <= options_of(main)


@each([*PAGES, ROOT / "CHANGELOG.md"])
def test_links_lead_to_files_and_headings(page):
    for link in links(page):
        if not link.startswith("http"):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in anchors(target)), link


def test_the_readme_leads_to_the_index_and_that_to_every_page():
    assert "docs/index.md" in links(ROOT / "README.md")
    assert {page.name for page in PAGES[1:]} == {"index.md", *links(ROOT / "docs/index.md")} - {"pictures/chain.svg"}


@each(PAGES)
def test_files_that_the_prose_names_exist(page):
    for code in inline_code(page):
        if re.fullmatch(r"(examples|replay_fixtures|tests|streamgaze)/[\w/.]*|\w+/[\w/]+\.py", code):
            assert (ROOT / code).exists() or (ROOT / "streamgaze" / code).exists(), code


def test_generated_pages_are_up_to_date():
    for page, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]().items():
        assert page.read_text("utf-8") == text, "A docstring has changed. Run: python docs/generate.py"


def test_pages_that_the_code_names_exist():
    for path in sources(*(f"{top}/**/*.{kind}" for top in TOPS for kind in ("py", "js", "toml"))):
        assert set(re.findall(r"docs/[\w-]+\.md", path.read_text("utf-8"))) <= set(map(_name, PAGES)), path


def test_every_example_file_is_run():
    """A test, pytest's settings or a code block names each example, and in a folder a file may name another."""
    runners = [path.read_text("utf-8") for path in sources("tests/**/test_*.py", "pyproject.toml")]
    runners += [text for page in PAGES for _, text in blocks(page) if "python ../examples/" in text]
    for path in sources("examples/**/*"):
        example = "/".join(_name(path).split("/")[:2])
        naming = [text for text in runners if example in text]
        siblings = [other.read_text("utf-8") for other in sources(f"{example}/**/*") if other != path]
        named = rf"{path.name}|(from|import) {path.stem}\b|\"{path.stem}:"
        # pytest collects the first, a browser opens the second, and npm reads the third.
        found_by_name = re.fullmatch(r"test_\w+\.py|index\.html|package\.json", path.name)
        assert naming and (found_by_name or re.search(named, "".join(naming + siblings))), path
