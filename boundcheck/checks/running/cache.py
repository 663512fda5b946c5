"""The local folder of counterexamples and tightest cases from earlier runs."""

import json
import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from boundcheck.errors import InputError
from boundcheck.files import read_text, write_text
from boundcheck.kernel.sorts import Case
from boundcheck.language import limits
from boundcheck.language.claim import Claim
from boundcheck.results import Result, Witness

_ROLES = ("counterexample", "undefined", "tightest")


def file_stem(claim_id: str) -> str:
    """An id is free text, but a file name must stay inside its folder, and in the system's encoding."""
    encoding = sys.getfilesystemencoding()
    spelled = claim_id.encode(encoding, "backslashreplace").decode(encoding)
    return (
        re.sub(r"[^\w.+-]+", "-", spelled).strip(".-")[:120].encode()[:200].decode(errors="ignore") or "claim"
    )


def make_ignored_folder(folder: Path) -> None:
    """A folder that exists may be the user's, so only a new one is hidden from git."""
    if not os.path.exists(folder):
        write_text(folder / ".gitignore", "*\n")


@dataclass(frozen=True)
class CaseCache:
    """What it holds is only ever a guess: every case is certified again before it counts."""

    folder: Path

    def _entry(self, claim_id: str, role: str) -> Path:
        # A file for each role, so that a run which misses a counterexample does not forget it.
        return self.folder / f"{file_stem(claim_id)}.{role}.json"

    def recall(self, claim: Claim) -> tuple[list[Case], list[str]]:
        """The cases that still fit the claim, and any warnings."""
        cases, warnings = [], []
        for entry in filter(os.path.isfile, (self._entry(claim.id, role) for role in _ROLES)):
            if (table := _table_in(entry)) is None:
                warnings.append(f"{entry} is damaged, and was skipped.")
                with suppress(OSError):
                    entry.unlink()
                continue
            # The claim may have been edited since.
            with suppress(InputError):
                cases.append(claim.read_case(table))
        return cases, warnings

    def keep(self, result: Result) -> list[str]:
        """Returns any warning."""
        try:
            for role in _ROLES:
                witness: Witness | None = getattr(result, role)
                if witness is None or witness.evidence == "statistical":
                    continue
                if len(text := json.dumps({"format": 1, "case": witness.case})) > limits.FILE_BYTES:
                    continue
                make_ignored_folder(self.folder)
                write_text(self._entry(result.id, role), text)
        except InputError as error:
            return [f"the cases were not kept: {error}"]
        return []


def _table_in(entry: Path) -> dict[str, Any] | None:
    try:
        table = json.loads(read_text(entry, limits.FILE_BYTES))["case"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return table if isinstance(table, dict) else None
