"""The command that audits an estimator's stability on the rows of a CSV file."""

import ast
import inspect
import pkgutil
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from boundcheck.cli.outputs import (
    Destinations,
    HtmlOption,
    JsonOption,
    JunitOption,
    LatexOption,
    MarkdownOption,
    SeedOption,
)
from boundcheck.errors import InputError, suggestion
from boundcheck.results import Run

_WORDS = {"true": True, "false": False, "none": None, "inf": float("inf")}


def stability(
    context: typer.Context,
    data: Annotated[Path, typer.Argument(metavar="DATA.csv", help="Its rows are the population.")],
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")],
    estimator: Annotated[
        str,
        typer.Option(
            metavar="MODULE:NAME",
            help="A class such as sklearn.linear_model:Ridge, a pipeline or a fit function.",
        ),
    ],
    n: Annotated[int, typer.Option("--n", metavar="N", help="The size of a training set.")] = 100,
    param: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="A parameter of the estimator. Repeatable.")
    ] = None,
    epsilon: Annotated[
        float | None, typer.Option(metavar="E", help="With --delta, test the claim Pr(change > E) <= D.")
    ] = None,
    delta: Annotated[float | None, typer.Option(metavar="D", help="See --epsilon.")] = None,
    method: Annotated[
        str,
        typer.Option(metavar="NAME", help="What to compare: predict, predict_proba or decision_function."),
    ] = "predict",
    samples: Annotated[int | None, typer.Option(metavar="N", help="Fix the number of trials.")] = None,
    error_rate: Annotated[
        float, typer.Option(metavar="P", help="The chance of refuting a true claim.")
    ] = 1e-6,
    seed: SeedOption = 0,
    json: JsonOption = None,
    html: HtmlOption = None,
    junit: JunitOption = None,
    markdown: MarkdownOption = None,
    latex: LatexOption = None,
) -> None:
    """Measure or test how far predictions move when one training example is replaced."""
    from boundcheck.audits.arguments import whole_number
    from boundcheck.audits.inputs import inputs_for
    from boundcheck.audits.stability import audit_stability
    from boundcheck.datasets import read_mixed_dataset
    from boundcheck.report import print_result

    outputs = Destinations(json, html, junit, markdown, latex, context.obj)
    dataset = read_mixed_dataset(data, target)
    learner = _configured(_imported(estimator), _parameters(param or []), estimator)
    inputs = inputs_for(learner, dataset, whole_number("n", n, 1), method)
    result = audit_stability(
        learner,
        inputs.features,
        inputs.targets,
        n=n,
        epsilon=epsilon,
        delta=delta,
        method=method,
        seed=seed,
        samples=samples,
        error_rate=error_rate,
    )
    facts = [("data", f"{data.name}: `{dataset.target_name}` from {len(dataset.feature_names):,} features")]
    if param:
        facts.append(("parameters", ", ".join(param)))
    facts += inputs.facts
    result = replace(
        result,
        explanation=replace(result.explanation, facts=(*facts, *result.explanation.facts)),
        warnings=(*dataset.warnings, *result.warnings),
    )
    print_result(result)
    outputs.finish(Run((result,)))


def _imported(reference: str) -> Any:
    # As with `python -m`, a user's own module is found in the current folder.
    sys.path.append(str(Path.cwd()))
    try:
        found = pkgutil.resolve_name(reference)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "sklearn":
            raise InputError("scikit-learn is not installed. Run: pip install scikit-learn.") from None
        remedy = "Give MODULE:NAME, such as sklearn.linear_model:Ridge."
        if isinstance(error, AttributeError) and inspect.ismodule(error.obj) and error.name:
            remedy = suggestion(error.name, [name for name in dir(error.obj) if not name.startswith("_")])
        raise InputError(
            f"--estimator {reference}: cannot be imported: {type(error).__name__}: {error}. {remedy}"
        ) from error
    if inspect.ismodule(found):
        raise InputError(f"--estimator {reference}: that is a module. Add the name: {reference}:NAME.")
    return found


def _parameters(assignments: list[str]) -> dict[str, Any]:
    parameters = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals or not name.isidentifier():
            raise InputError(f"--param {assignment}: write it as NAME=VALUE, such as alpha=0.1.")
        try:
            parameters[name] = ast.literal_eval(text)
        except (ValueError, TypeError, SyntaxError):
            parameters[name] = _WORDS.get(text.lower(), text)
    return parameters


def _configured(found: Any, parameters: dict[str, Any], reference: str) -> Any:
    """A class is instantiated, a ready estimator is adjusted, and a fit function gets keywords."""
    try:
        if inspect.isclass(found):
            return found(**parameters)
        if not parameters:
            return found
        return found.set_params(**parameters) if hasattr(found, "fit") else partial(found, **parameters)
    except Exception as error:
        known = inspect.signature(found).parameters if inspect.isclass(found) else {}
        unknown = [name for name in parameters if known and name not in known]
        remedy = suggestion(unknown[0], known) if unknown else "Check --param."
        raise InputError(f"--estimator {reference}: {type(error).__name__}: {error}. {remedy}") from error
