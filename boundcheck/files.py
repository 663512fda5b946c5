"""Reading users' files, and writing outputs whole or not at all."""

import os
import tempfile
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path

from boundcheck.errors import InputError

_INPUT_SUFFIXES = (".toml", ".csv", ".tsv", ".py")


def read_text(path: Path, max_bytes: int | None = None) -> str:
    """The text of a UTF-8 file, without any byte order mark and with plain line ends."""
    try:
        if max_bytes is not None and path.stat().st_size > max_bytes:
            raise InputError(f"{path}: the file is over the size limit of {max_bytes:,} bytes. Shorten it.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: the file is not UTF-8 text. Save it with the encoding UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}. Check the path.") from None


def require_outputs(paths: Iterable[Path | None]) -> None:
    """Refuse the paths of a run's results now, before the work that would be lost."""
    seen: set[str] = set()
    for path in filter(None, paths):
        # An option that lacks its file name takes the claim after it for one.
        if path.suffix.lower() in _INPUT_SUFFIXES:
            raise InputError(
                f"{path}: results are never written to a {path.suffix} file, which may be your input. "
                "Give each output option a file name of its own."
            )
        _require_writable(path)
        if os.path.realpath(path) in seen and not _is_stream(path):
            raise InputError(f"{path}: two outputs would be written there. Give each its own file.")
        seen.add(os.path.realpath(path))


def require_writable_folder(folder: Path) -> None:
    try:
        _try_writing_in(folder)
    except OSError as error:
        raise _unwritable(folder, error) from None


def _require_writable(path: Path) -> None:
    try:
        if _is_stream(path):
            return
        _try_writing_in(Path(os.path.realpath(path)).parent)
        if path.is_dir():
            raise InputError(f"{path}: cannot be written: it is a folder. Give a file name.")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"{path}: cannot be written: it is read-only. Choose another path.")
    except OSError as error:
        raise _unwritable(path, error) from None


def _try_writing_in(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()


def write_each(outputs: Iterable[tuple[Path, Callable[[], str]]]) -> None:
    """One that fails does not cost the others."""
    errors = []
    for path, render in outputs:
        try:
            write_text(path, render())
        except InputError as error:
            errors.append(str(error))
    if errors:
        raise InputError("\n".join(errors))


def write_text(path: Path, text: str) -> None:
    """Write beside the target and rename, so that a reader never sees half a file."""
    data = text.encode("utf-8", errors="replace")
    try:
        if _is_stream(path):
            path.write_bytes(data)
            return
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
        try:
            draft.write_bytes(data)
            if target.is_file():
                draft.chmod(target.stat().st_mode)
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error) from None


def _is_stream(path: Path) -> bool:
    # Renaming over /dev/stdout or a pipe would replace it.
    return path.is_char_device() or path.is_fifo()


def _unwritable(path: Path, error: OSError) -> InputError:
    is_under_a_file = isinstance(error, FileExistsError | NotADirectoryError)
    cause = "part of the path is a file" if is_under_a_file else error.strerror
    return InputError(f"{path}: cannot be written: {cause}. Choose another path.")
