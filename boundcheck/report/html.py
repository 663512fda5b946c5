"""The HTML report: one file that needs no network and no JavaScript."""

import base64
import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib import resources
from itertools import count
from typing import TYPE_CHECKING

from boundcheck.report import charts, numbers, wording
from boundcheck.report.groups import grouped
from boundcheck.report.mathml import typeset, widest
from boundcheck.report.notation import notation, pieces
from boundcheck.report.results_file import versions
from boundcheck.results import Result, Run

if TYPE_CHECKING:
    from jinja2 import Template

_NO_SOURCE = "No source given"
_PLACE_IN_WORK = re.compile(
    r"\W|(theorem|thm|lemma|proposition|prop|corollary|remark|section|appendix|eq|equation|page|p)\b", re.I
)


@dataclass(frozen=True)
class _Entry:
    result: Result
    anchor: str
    work: str


def to_html(run: Run) -> str:
    """The whole report, with its styles, plots and claim files inside it."""
    taken: set[str] = set()
    sections = [
        (group, [_Entry(result, _anchor(result, taken), _work(result)) for result in group.results])
        for group in grouped(run.results)
    ]
    script = _asset("report.js")
    page = _template().render(
        run=run,
        sections=sections,
        anchors=_anchors(entry for _, entries in sections for entry in entries),
        tally=_tally(run),
        works=_verdicts_by_work(run.results),
        verdicts=Counter(map(wording.verdict_word, run.results)),
        tags=sorted({tag for result in run.results for tag in result.statement.tags}),
        versions=versions(run),
        style=_asset("report.css"),
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )
    return wording.printable(page)


def _tally(run: Run) -> list[tuple[str, int, str, str]]:
    found = Counter(map(wording.verdict_word, run.results))
    return [
        ("proved", found["proved"], "proved", "for every case, by a checked certificate"),
        (
            "holds",
            found["holds"],
            "holds" if found["holds"] == 1 else "hold",
            "on the cases tried: not a proof",
        ),
        ("refuted", found["refuted"], "refuted", "by a counterexample"),
        ("inconclusive", found["suspect"] + found["inconclusive"], "undecided", "suspect or inconclusive"),
    ]


def _anchors(entries: Iterable[_Entry]) -> dict[str, str]:
    """By id, for the links in notes. An id that is a plain word would link wherever that word stands."""
    return {entry.result.id: entry.anchor for entry in entries if not entry.result.id.isalpha()}


def _anchor(result: Result, taken: set[str]) -> str:
    stem = f"claim-{_file_stem(result.id)}"
    anchor = next(name for n in count(1) if (name := stem if n == 1 else f"{stem}~{n}") not in taken)
    taken.add(anchor)
    return anchor


def _file_stem(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name)


def _work(result: Result) -> str:
    """The cited work without the place in it: "Lei 2023" from "Lei 2023, Lemma A.1"."""
    first, *rest = wording.one_line(result.statement.source).split(": ")[0].split(", ")
    parts = [first]
    for part in rest:
        if re.search(r"\d", parts[-1]) or _PLACE_IN_WORK.match(part):
            break
        parts.append(part)
    return ", ".join(parts) or _NO_SOURCE


def _verdicts_by_work(results: Iterable[Result]) -> list[tuple[str, Counter[str]]]:
    works: dict[str, Counter[str]] = {}
    for result in results:
        works.setdefault(_work(result), Counter())[wording.verdict_word(result)] += 1
    return sorted(works.items(), key=lambda item: -item[1].total())


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath("templates", name).read_text(encoding="utf-8")


@cache
def _template() -> "Template":
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    def load(name: str) -> str:
        # Indentation is for the templates' readers; repeated for every claim it is a tenth of the file.
        return re.sub(r"(?m)^ +", "", _asset(name))

    environment = Environment(
        loader=FunctionLoader(load), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.globals.update(
        charts=charts,
        numbers=numbers,
        wording=wording,
        typeset=typeset,
        widest=widest,
        notation=notation,
        pieces=pieces,
    )
    environment.filters.update(
        words=re.compile(r"(\w[\w.-]*\w)").split,
        file_stem=_file_stem,
        base64=lambda text: _base64(text.encode(errors="replace")),
    )
    return environment.get_template("report.html")
