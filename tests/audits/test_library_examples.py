"""The examples that audit other libraries. Each runs only where its library is installed."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_only_the_gdp_accountant_of_opacus_reports_too_little(capsys):
    pytest.importorskip("opacus")
    runpy.run_path(str(EXAMPLES / "audit_opacus.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert "opacus-gdp: refuted" in printed
    assert "opacus-rdp: holds" in printed
    assert "opacus-prv: holds" in printed


def test_the_analytic_gaussian_of_diffprivlib_misses_its_delta_at_a_large_epsilon(capsys):
    library = pytest.importorskip("diffprivlib", exc_type=ImportError)
    if library.__version__ != "0.6.6":
        pytest.skip("the figures are those of version 0.6.6")
    runpy.run_path(str(EXAMPLES / "audit_diffprivlib.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert "eps-up-to-5: holds" in printed
    assert "eps-up-to-20: refuted" in printed
    assert "At eps = 20 and delta = 1e-9, the true delta is 9.4e-09" in printed
