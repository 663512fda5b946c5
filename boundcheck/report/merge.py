"""Several runs as one."""

from collections.abc import Sequence
from dataclasses import replace

from boundcheck.report import wording
from boundcheck.results import Result, Run

# A pass in one run never covers for what another run found.
_GRAVITY = {"holds": 0, "inconclusive": 1, "suspect": 2, "refuted": 3}


def merge(runs: Sequence[Run]) -> Run:
    """One result for each claim, with its gravest verdict. Different claims that share an id stay apart."""
    by_claim: dict[object, list[Result]] = {}
    for run in runs:
        for result in run.results:
            repeats = by_claim.setdefault(_identity(result), [])
            if result not in repeats:
                repeats.append(result)
    finished = {result.id for run in runs for result in run.results if result.id not in run.unfinished}
    unfinished = tuple(dict.fromkeys(name for run in runs for name in run.unfinished if name not in finished))
    return Run(
        results=tuple(map(_gravest, by_claim.values())),
        partial=bool(unfinished) or any(run.partial and not run.unfinished for run in runs),
        unfinished=unfinished,
        versions=_versions(runs),
        commands=tuple(dict.fromkeys(command for run in runs for command in run.commands)),
    )


def _identity(result: Result) -> object:
    statement = result.statement
    formulas = (statement.formula, *statement.assumptions, *statement.definitions)
    return result.id, result.expect, statement.scope, tuple(formula.text for formula in formulas)


def _gravest(repeats: list[Result]) -> Result:
    if len(repeats) == 1:
        return repeats[0]
    ranked = sorted(repeats, key=_rank, reverse=True)
    # Counts are not added up: two runs try many of the same cases.
    runs = "; ".join(
        wording.verdict_phrase(result) + ("" if result.seed is None else f" (seed {result.seed})")
        for result in repeats
    )
    warnings = [warning for result in ranked for warning in result.warnings]
    warnings.append(f"Merged from {len(repeats)} runs, of which the least favourable is shown: {runs}.")
    probes = (result.probe for result in ranked if result.verdict == ranked[0].verdict)
    shown, proved = ranked[0], next((result for result in ranked if result.proved), None)
    if proved and shown.verdict == "holds":
        shown = replace(shown, proved=True, proof=proved.proof, reason="")
    elif proved and shown.verdict == "refuted":
        warnings.append("INTERNAL ERROR: one run proved this claim and another refuted it. Please report it.")
    return replace(shown, warnings=tuple(dict.fromkeys(warnings)), probe=next(filter(None, probes), None))


def _rank(result: Result) -> tuple[int, bool, float, int]:
    ratio = float("-inf") if result.ratio is None else result.ratio
    return _GRAVITY[result.verdict], result.undefined is not None, ratio, result.cases


def _versions(runs: Sequence[Run]) -> dict[str, str]:
    # Left empty, the versions would be filled in with those installed now, which checked nothing.
    recorded = [run.versions or {"boundcheck": "unknown"} for run in runs]
    names = dict.fromkeys(name for versions in recorded for name in versions)
    return {
        name: ", ".join(dict.fromkeys(versions[name] for versions in recorded if name in versions))
        for name in names
    }
