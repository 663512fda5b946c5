"""The package as a user installs it, away from this checkout."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import yaml

import boundcheck

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
# The dependencies and the build backend are installed already, so nothing is downloaded.
OFFLINE = ("--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check")
# `pytest -n` is how the plugin runs claims side by side.
USED_WITHOUT_IMPORT = {"pytest-xdist"}


def run(*command, **options):
    finished = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def pip(action, *arguments):
    run(sys.executable, "-m", "pip", action, *OFFLINE, *arguments)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", "--wheel-dir", folder, ROOT)
    (wheel,) = folder.glob("*.whl")
    return wheel


@pytest.fixture
def git_url(tmp_path):
    """A repository of the working tree, so that what is tested need not be committed."""
    if not shutil.which("git"):
        pytest.skip("needs git")
    repository = tmp_path / "repository"
    shutil.copytree(
        ROOT / "boundcheck", repository / "boundcheck", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, repository)
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    git = ("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for arguments in (["init"], ["add", "."], ["commit", "--message", "Test"]):
        run(*git, *arguments, env=environment)
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_an_installed_copy_checks_proves_and_reports(request, scratch, source):
    site = scratch / "site"
    pip("install", "--no-compile", "--target", site, request.getfixturevalue(source))
    ids = ["hrs-expansive-convex", "lei-lem-D.1b-projected"]
    options = ("--effort", "quick", "--jobs", "1", "--html", "report.html", "--json", "results.json")
    options += ("--latex", "appendix.tex")
    environment = {**os.environ, "PYTHONPATH": str(site)}
    # A title that only this copy has shows which one ran.
    marked = site / "boundcheck/catalog/hrs-expansive-convex.claim.toml"
    marked.write_text(
        re.sub(r"(?m)^title = .*", 'title = "Installed copy"', marked.read_text("utf-8")), "utf-8"
    )
    run(site / "bin/boundcheck", "check", *ids, *options, env=environment)

    results = json.loads(Path("results.json").read_text())["results"]
    assert [(result["verdict"], result["proved"]) for result in results] == [
        ("holds", True),
        ("refuted", False),
    ]
    for report in ("report.html", "appendix.tex"):
        assert "Installed copy" in Path(report).read_text("utf-8")


def test_the_wheel_holds_the_whole_package_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
        metadata = {name for name in names if ".dist-info/" in name}
        text = "".join(archive.read(name).decode() for name in metadata)
    package = {
        path.relative_to(ROOT).as_posix()
        for path in (ROOT / "boundcheck").rglob("*")
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
    }
    assert names - metadata == package
    assert package >= {
        f"boundcheck/{name}"
        for name in (
            "py.typed",
            "schemas/claim.schema.json",
            "schemas/results.schema.json",
            "cli/templates/numbers.toml",
            "report/templates/report.html",
            "catalog/lei-lem-A.1.claim.toml",
        )
    }
    assert any(name.endswith("/LICENSE") for name in metadata)
    assert "License-Expression: MIT" in text
    assert "[pytest11]\nboundcheck = boundcheck.pytest_plugin" in text


def test_the_citation_names_this_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    assert (citation["title"], citation["version"]) == (PROJECT["name"], boundcheck.__version__)


def canonical(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def imported_distributions(nodes):
    modules = set()
    for node in nodes:
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            modules.add(node.module)
    tops = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - {"boundcheck"}
    owners = packages_distributions()
    return {canonical(owners.get(top, [top])[0]) for top in tops}


def test_the_dependencies_are_exactly_what_the_package_imports():
    trees = [ast.parse(path.read_text("utf-8")) for path in (ROOT / "boundcheck").rglob("*.py")]
    required = set(map(canonical, PROJECT["dependencies"]))
    extras = PROJECT["optional-dependencies"]
    optional = {canonical(each) for name in extras if name != "dev" for each in extras[name]}
    anywhere = imported_distributions(node for tree in trees for node in ast.walk(tree))
    assert anywhere == (required | optional) - USED_WITHOUT_IMPORT
    assert imported_distributions(node for tree in trees for node in tree.body) <= required
