"""Check the claims that invite a wrong verdict, on several seeds, with and without their examples.

    python -m benchmarks.wrong_verdicts [--seeds 5] [--effort normal] [FOLDER]

Each claim's `expect` is its truth. A true one must hold, unless it is tagged `may-be-inconclusive` because
its evidence lies in events that no sample meets, or in ties that no enclosure settles.
"""

import argparse
import sys
import tomllib
from collections import Counter
from pathlib import Path

import boundcheck

FOLDER = Path(__file__).parents[1] / "tests" / "data" / "wrong-verdicts"


def claim_files(folder: Path = FOLDER) -> list[Path]:
    return sorted(folder.glob("*.claim.toml"))


def ways_to_check(path: Path) -> list[bool]:
    """The values of `examples` that make a difference."""
    return [True, False] if _fields(path).get("example") else [False]


def _fields(path: Path) -> dict:
    return tomllib.loads(path.read_text(encoding="utf-8"))


def right_verdicts(path: Path) -> set[str]:
    fields = _fields(path)
    if fields["expect"] == "holds":
        is_hard = "may-be-inconclusive" in fields.get("tags", [])
        return {"holds", "inconclusive"} if is_hard else {"holds"}
    # Samples certify nothing. Every other false claim has an exact witness.
    return (
        {"refuted", "suspect", "inconclusive"} if "normal()" in repr(fields.get("algorithm")) else {"refuted"}
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, default=FOLDER)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--effort", default="normal")
    options = parser.parse_args()
    wrong = 0
    for path in claim_files(options.folder):
        for examples in ways_to_check(path):
            verdicts = Counter(
                _verdict(path, seed, options.effort, examples) for seed in range(options.seeds)
            )
            is_right = set(verdicts) <= right_verdicts(path)
            wrong += not is_right
            name = path.name.removesuffix(".claim.toml") + ", with examples" * examples
            counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items())
            print(f"{'ok' if is_right else 'WRONG':6}{name:56}{counts}", flush=True)
    print(f"{wrong} wrong")
    return 1 if wrong else 0


def _verdict(path: Path, seed: int, effort: str, examples: bool) -> str:
    try:
        return boundcheck.check(path, seed=seed, effort=effort, examples=examples).verdict
    except boundcheck.InputError as error:
        return f"refused ({str(error).splitlines()[0]})"


if __name__ == "__main__":
    sys.exit(main())
