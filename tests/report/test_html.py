import math
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boundcheck.report import charts, to_html
from boundcheck.report.axes import Axis
from boundcheck.report.mathml import typeset
from boundcheck.results import Histogram, Plot, Result, Run, Series
from tests.report.records import HOLDS, RUN, refuted


def outline(element):
    return "".join(element.itertext()) if element.tag == "math" else list(map(outline, element))


def test_groups_put_surprises_first_and_faults_apart_from_variants():
    assert re.findall(r'class="(?:group|claim)" id="(.*?)"', to_html(RUN)) == [
        *("unexpected", "claim-draft", "undecided", "claim-division", "claim-audit"),
        *("misprint", "claim-slip", "missing-assumption", "claim-gap", "variant", "claim-altered"),
        *("holds", "claim-stability"),
    ]


@pytest.mark.parametrize("milder", ["variant", "ambiguous", "hidden-constant", "gap"])
@pytest.mark.parametrize("others", [(), ("misprint", "missing-assumption")])
def test_a_milder_cause_is_never_listed_as_an_error_of_the_source(milder, others):
    page = to_html(Run((refuted("a", *others, milder), HOLDS)))
    assert re.findall(r'class="group" id="(.*?)"', page) == [milder, "holds"]


@pytest.mark.parametrize(
    ("tags", "headings"),
    [
        ((), ["As the source states it", "As checked"]),
        (("derived", "misprint"), ["As the source states it", "As checked"]),
        (("variant",), ["As the source states it", "As checked, altered on purpose"]),
        (("paraphrase",), ["Paraphrased from the source", "As checked"]),
        (("variant", "own-formula"), ["Our own formula, not a quotation", "As checked, altered on purpose"]),
    ],
)
def test_only_a_quotation_is_shown_as_the_words_of_the_source(tags, headings):
    assert re.findall("<h4>(.*?)</h4>", to_html(Run((refuted("a", *tags),))))[:2] == headings


@pytest.mark.parametrize(
    ("run", "headline"),
    [
        (Run(()), "Nothing was checked"),
        (Run((HOLDS,)), "No counterexample found"),
        (Run((HOLDS,), partial=True), "The run did not finish"),
        (Run((HOLDS, Result("a", "suspect"))), "1 claim not decided"),
        (Run((Result("a", "holds", "refuted"),)), "1 expected refutation not found"),
        (RUN, "1 claim refuted against expectation"),
    ],
)
def test_the_headline_says_what_matters_most(run, headline):
    assert f"<h1>{headline}</h1>" in to_html(run)


def test_claims_that_share_an_id_get_links_of_their_own():
    ids = re.findall(r' id="(claim-.*?)"', to_html(Run((HOLDS, HOLDS, refuted("a b"), refuted("a/b")))))
    assert len(set(ids)) == 4


@pytest.mark.parametrize(
    ("source", "work"),
    [
        ("Lei 2023, the display before (A.11)", "Lei 2023"),
        ("Papailiopoulos, Lecture 14, (14.9), repaired", "Papailiopoulos, Lecture 14"),
        ("Hardt, Recht and Singer: dropout", "Hardt, Recht and Singer"),
        ("Our draft, Theorem 2", "Our draft"),
    ],
)
def test_the_source_filter_names_the_work(source, work):
    assert f'data-source="{work}"' in to_html(Run((refuted("a", source=source),)))


def test_an_empty_histogram_is_left_out():
    assert "How close" in to_html(Run((HOLDS,)))
    assert "How close" not in to_html(Run((replace(HOLDS, histogram=Histogram((0.0, 1.0), (0,))),)))


def test_a_formula_may_break_between_clauses_sides_and_terms():
    formula = ElementTree.fromstring(typeset(r"$-a + f(b - c) \le -d, \quad e = 1 \\ g$"))
    assert outline(formula) == [[["−a", "+f(b−c)"], "≤−d,"], ["e", "=1"], "g"]


def test_a_long_call_may_break_at_its_commas_unless_its_brackets_must_grow():
    assert outline(ElementTree.fromstring(typeset(r"f\left(a - b, c\right)"))) == ["f(a−b,", "c)"]
    assert outline(ElementTree.fromstring(typeset(r"f\left(\frac{a}{b}, c\right)"))) == "f(ab,c)"


@pytest.mark.parametrize(
    "latex",
    [
        r"\text{<script>alert(1)</script>}",
        r"\text{</math><img src=x onerror=alert(1)>}",
        r"\text{&lt;b&gt;}",
        r"\href{javascript:alert(1)}{x}",
        r"\style{position:fixed}{x} \class{verdict}{y} \color{white} z \hspace{9999em}",
    ],
)
def test_latex_yields_only_inert_mathml(latex):
    elements = list(ElementTree.fromstring(typeset(latex)).iter())
    assert {element.tag for element in elements} <= {"math", "mrow", "mi", "mtext", "mstyle", "mspace"}
    assert {key for element in elements for key in element.attrib} == {"displaystyle"}


@pytest.mark.parametrize("latex", [r"\left( x", "x^", r"\unknown x", r"\def\a{x}\a", "{" * 2000])
def test_latex_that_cannot_be_typeset_is_shown_as_written(latex):
    result = replace(HOLDS, statement=replace(HOLDS.statement, stated=latex))
    assert f"<code>{latex}</code>" in to_html(Run((result,)))


def test_an_axis_places_values_in_proportion():
    assert Axis(0, 4, 100, 200).place(1) == 125
    assert Axis(0, 2, 100, 0, log=True).ticks() == [(100, "1"), (50, "10"), (0, "100")]


def test_a_line_stops_at_a_point_that_a_log_axis_cannot_show():
    series = Series("gap", "line", (1, 2, 3, 4, 5), (1, 2, 0, 4, 5))
    chart = charts.plot_chart(Plot("", "", "", (series,), y_log=True))
    assert (chart.omitted, chart.marks[0].path.count("M")) == (1, 2)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.floats(), max_size=4), st.sampled_from(["line", "points", "band"]), st.booleans())
def test_any_numbers_stay_inside_the_frame(values, style, log):
    series = Series("", style, tuple(values), tuple(reversed(values)), tuple(values))
    chart = charts.plot_chart(Plot("", "", "", (series,), x_log=log, y_log=log))
    places = [place for place, _ in chart.x.ticks()]
    places += map(float, re.findall(r"M(\S+) ", chart.marks[0].path))
    assert all(math.isfinite(place) and charts.LEFT - 1 <= place <= charts.RIGHT + 1 for place in places)
