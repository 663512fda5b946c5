"""The README and the manual are run, page by page, in a scratch folder with a copy of examples/.

- A block whose first line is a comment that names a file, such as `# draft.claim.toml`, is written to it.
- Any other `python` block is executed. A page's blocks share one namespace.
- In a `console` block, `$ boundcheck` lines are run, and `$ pytest` lines that name a file of the page.
  The lines shown under one must appear in its output, where `...` stands for anything. `$ echo $?` shows
  the exit status.
"""

import itertools
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import types
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import typer
from markdown_it import MarkdownIt

import boundcheck
from boundcheck.cli.app import app
from boundcheck.kernel import limits as kernel_limits
from boundcheck.kernel.classes import CLASSES
from boundcheck.kernel.kinds import KIND_NAMES
from boundcheck.language import algorithms, fields, functions, limits, names

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BAD_INPUT = 2


def page_name(page):
    return page.relative_to(ROOT).as_posix()


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def missing_lines(shown, output):
    def is_found(line):
        parts = (re.escape(part.strip()) for part in " ".join(line.split()).split("..."))
        return re.search(".*?".join(filter(None, parts)), " ".join(output.split()))

    return [line for line in shown if not is_found(line)]


def run_console(block, cli):
    status = None
    for entry in re.split(r"(?m)^\$ ", block.replace("\\\n", " "))[1:]:
        command, *shown = entry.splitlines()
        program, *arguments = shlex.split(command, comments=True)
        if program == "boundcheck":
            finished = cli(*arguments)
            status, output = finished.status, finished.out + finished.err
            assert status != BAD_INPUT or shown, f"$ {command}\n{output}"
        elif program == "pytest" and any(Path(argument).is_file() for argument in arguments):
            finished = subprocess.run(
                [sys.executable, "-m", program, *arguments], capture_output=True, text=True
            )
            status, output = finished.returncode, finished.stdout
        elif command == "echo $?":
            output = str(status)
        else:
            continue
        assert not missing_lines(shown, output), f"$ {command}\n{output}"


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_commands_and_code_do_what_the_page_says(page, cli, scratch, monkeypatch):
    shutil.copytree(ROOT / "examples", scratch / "examples")
    monkeypatch.syspath_prepend(scratch)
    module = types.ModuleType("manual")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    for block in (token for token in tokens(page) if token.type == "fence"):
        if block.info == "toml":
            tomllib.loads(block.content)
        if named := re.match(r"# ([\w./-]+\.(?:toml|py|csv))\n", block.content):
            path = scratch / named[1]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(block.content, "utf-8")
            if path.name.endswith(".claim.toml"):
                boundcheck.load(path)
        elif block.info == "python":
            at_its_line = "\n" * (block.map[0] + 1) + block.content
            exec(compile(at_its_line, str(page), "exec"), vars(module))
        elif block.info == "console":
            run_console(block.content, cli)


def test_output_that_differs_is_noticed(cli):
    assert missing_lines(["a ... d", "...", "b  c", "d ... a", "e"], "a b\nc d") == ["d ... a", "e"]
    for block in (
        "$ boundcheck --version\nother",
        "$ boundcheck chekc",
        "$ boundcheck --version\n$ echo $?\n1",
    ):
        with pytest.raises(AssertionError):
            run_console(block, cli)


def anchors(page):
    found = tokens(page)
    headings = (found[index + 1].content for index, token in enumerate(found) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "examples/README.md"], ids=page_name)
def test_relative_links_resolve(page):
    def resolves(link):
        target = page.parent / unquote(link.path) if link.path else page
        return target.exists() and (
            not link.fragment or target.suffix != ".md" or link.fragment in anchors(target)
        )

    parts = [part for token in tokens(page) for part in token.children or ()]
    links = [urlsplit(url) for part in parts if (url := part.attrGet("href") or part.attrGet("src"))]
    assert [link.geturl() for link in links if not link.scheme and not resolves(link)] == []


def section(page, heading):
    """The tokens from this heading to the next of its level or above. With none, the page's opening."""
    found = tokens(ROOT / "docs" / page)
    starts = [index for index, token in enumerate(found) if token.type == "heading_open"]
    if not heading:
        return found[: starts[1]]
    (start,) = (index for index in starts if found[index + 1].content == heading)
    ends = (index for index in starts if index > start and found[index].tag <= found[start].tag)
    return found[start : next(ends, None)]


def column(found, header=None):
    """The body cells of the tables among these tokens: all of them, or those under one header."""
    cells = []
    for before, token in itertools.pairwise(found):
        if token.type == "thead_open":
            headers, place = [], 0
        elif before.type == "th_open":
            headers.append(token.content)
        elif before.type == "td_open":
            if header in (None, headers[place % len(headers)]):
                cells.append(token)
            place += 1
    return cells


def undocumented(words, found):
    """The words that begin no code span among these tokens. Prose and arguments do not count."""
    spans = [part.content for token in found for part in token.children or () if part.type == "code_inline"]
    heads = {re.match(r"(?:boundcheck |\[+)?([\w-]*)", span)[1] for span in spans}
    spans += [token.content for token in found if token.type == "fence" and token.info == "sh"]
    # A command's own line, as in `boundcheck new NAME --from ID`, documents its options.
    options = {
        word for span in spans if span.startswith("boundcheck ") for word in span.split() if word[0] == "-"
    }
    return [word for word in words if word not in heads | options]


def test_a_word_counts_only_where_it_is_defined():
    kinds = section("language.md", "Losses")
    # These are in another section, in the section's prose, in the other column, and in no code span.
    elsewhere = ["smooth", "ridge", "grad", "minimum"]
    assert undocumented(["huber", *elsewhere], column(kinds, "`kind`")) == elsewhere
    assert undocumented(["--seed", "--seeds"], section("commands.md", "probe")) == ["--seeds"]


OPTIONS_ARE_IN = {
    "new": ("commands.md", "new, list and show"),
    "list": ("commands.md", "new, list and show"),
    "show": ("commands.md", "new, list and show"),
    "privacy": ("privacy.md", "Check a training run"),
    "stability": ("audits.md", "Stability"),
    "report": ("reports.md", "Rendering saved results"),
}
COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_documented_with_its_command(command):
    assert undocumented([command], column(section("commands.md", ""), "command")) == []
    own = section(*OPTIONS_ARE_IN.get(command, ("commands.md", command)))
    # The report options are the same for every command, and have one table.
    shared = column(section("reports.md", ""), "option")
    flags = [name for each in COMMANDS[command].params for name in each.opts if name.startswith("-")]
    assert undocumented([name for name in flags if name.startswith("--")], [*own, *shared]) == []
    # A short spelling is given once, beside its long one in the table of `check`.
    short = [name for name in flags if not name.startswith("--")]
    assert undocumented(short, column(section("commands.md", "check"), "option")) == []


def test_every_public_name_has_a_row():
    assert undocumented(boundcheck.__all__, column(section("commands.md", "Python"), "name")) == []
    assert undocumented(boundcheck.strategies.__all__, section("commands.md", "Strategies")) == []


@pytest.mark.parametrize(
    ("words", "heading", "header"),
    [
        (fields.FIELDS, "Fields", "field"),
        (fields.SETTINGS, "Settings", "setting"),
        (algorithms.BUILT_IN, "Algorithms", "algorithm"),
        (CLASSES, "Classes of losses", "word"),
        (KIND_NAMES, "Losses", "`kind`"),
    ],
    ids=["fields", "settings", "algorithms", "classes", "kinds"],
)
def test_every_word_of_the_language_has_a_row_in_its_table(words, heading, header):
    assert undocumented(words, column(section("language.md", heading), header)) == []


def test_every_function_is_in_the_tables_of_formulas():
    formulas = section("language.md", "Formulas")
    rest = undocumented(
        [*functions.FUNCTIONS, *names.FORMS], column(formulas, "forms") + column(formulas, "form")
    )
    # These exist only in an algorithm's table, or only with a ball, and are defined there.
    for heading, words in [
        ("Your own algorithm", names.DRAW_FORMS),
        ("Classes of losses", ("radius", "max_norm")),
    ]:
        assert undocumented(words, section("language.md", heading)) == []
        rest = [word for word in rest if word not in words]
    assert undocumented(rest, section("privacy.md", "Write a claim")) == []


def test_every_limit_has_its_own_figure_in_the_table_of_limits():
    cells = " ".join(cell.content for cell in column(section("language.md", "Limits"), "limit"))
    sizes = [
        value for each in (limits, kernel_limits) for name, value in vars(each).items() if name.isupper()
    ]
    figures = Counter(f"{size:,}" if size < 10**9 else f"10^{len(str(size)) - 1}" for size in sizes)
    assert figures - Counter(re.findall(r"\d+(?:[,^]\d+)*", cells)) == Counter()
