"""Result records as terminal text, JSON, HTML, JUnit XML, Markdown and LaTeX."""

from boundcheck.report.html import to_html
from boundcheck.report.junit import to_junit
from boundcheck.report.latex import to_latex
from boundcheck.report.markdown import to_markdown
from boundcheck.report.results_file import from_json, to_json
from boundcheck.report.text import print_result, result_text
from boundcheck.report.wording import summary_text

__all__ = [
    "from_json",
    "print_result",
    "result_text",
    "summary_text",
    "to_html",
    "to_json",
    "to_junit",
    "to_latex",
    "to_markdown",
]
