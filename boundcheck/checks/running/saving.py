"""Saving a counterexample or a proof as a claim file."""

import os
from itertools import count
from pathlib import Path

from boundcheck.checks.running.cache import file_stem
from boundcheck.files import write_text
from boundcheck.language.claim import SUFFIX


def save_claim_file(folder: Path, claim_id: str, text: str) -> Path:
    """Writes ID.claim.toml. A file already there may be the user's, so the new one gets a number."""
    stem = file_stem(claim_id)
    names = (f"{stem}{f'.{number}' * (number > 1)}{SUFFIX}" for number in count(1))
    path = next(path for path in map(folder.joinpath, names) if _is_free(path, text))
    write_text(path, text)
    return path


def _is_free(path: Path, text: str) -> bool:
    try:
        return path.read_bytes() == text.encode()
    except OSError:
        return not os.path.lexists(path)
