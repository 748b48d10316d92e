"""Replacing several files of a folder in one step, whenever the process is killed and whoever else writes there.

No system renames several files at once. So each name first becomes a link to its own file, by way of one shared link.
One rename points that at the new files, and then each name becomes a plain file again.
"""

import os
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from strongvar.errors import InputError
from strongvar.table.atomic import check_folder, flush

_WORK = ".strongvar-writing"
# _WAIT_SECONDS is how long a writer on Windows waits for its turn. A power cut may have left the lock's file behind.
_WAIT_SECONDS = 60


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """An empty folder for the files that `publish` will put in place. Other writers wait until the block ends."""
    check_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder):
        _tidy(folder)
        try:
            (folder / _WORK / "old").mkdir(parents=True)
            (new := folder / _WORK / "new").mkdir()
            yield new
        finally:
            _tidy(folder)


def publish(folder: Path, names: Sequence[str]) -> None:
    """Each name gets its staged file, or goes if it has none. The first marks a whole set, where links cannot."""
    work = folder / _WORK
    for path in (folder / name for name in names if (folder / name).is_dir()):
        raise InputError(f"cannot write {path}: it is a folder")
    old = [name for name in names if (folder / name).is_file()]
    new = [name for name in names if (work / "new" / name).exists()]
    for name in new:
        flush(work / "new" / name)
        if name in old:
            shutil.copymode(folder / name, work / "new" / name)
    if _prepare_links(folder, old):
        for name in dict.fromkeys([*old, *new]):
            _point(folder / name, Path(_WORK, "current", name), work)
        _point(work / "current", Path("new"), work)
        return
    # All the old files leave before a new one comes, so the folder may lack some, but never holds both.
    moves = [(folder / name, work / name) for name in old] + [(work / "new" / n, folder / n) for n in reversed(new)]
    with ExitStack() as undo:
        for source, target in moves:
            source.replace(target)
            undo.callback(target.replace, source)
        undo.pop_all()


def _prepare_links(folder: Path, old: Sequence[str]) -> bool:
    """False where there are none, as on a memory stick, and on Windows, which cannot replace a link to a folder."""
    work = folder / _WORK
    if sys.platform != "win32":
        with suppress(OSError):
            (work / "current").symlink_to("old")
            (work / "probe").hardlink_to(next((work / "new").iterdir()))
            for name in old:
                (work / "old" / name).hardlink_to((folder / name).resolve())
            return True
    return False


def _point(link: Path, target: Path, work: Path) -> None:
    (work / "next").symlink_to(target)
    (work / "next").replace(link)


def _tidy(folder: Path) -> None:
    """Turn the links into the files that they show, and remove the rest: of this writer, or of one that was killed."""
    if not (work := folder / _WORK).exists():
        return
    for path in list(folder.iterdir()):
        if not path.is_symlink() or path.readlink() != Path(_WORK, "current", path.name):
            continue
        if path.exists():
            (work / "next").unlink(missing_ok=True)
            (work / "next").hardlink_to(path.resolve())
            (work / "next").replace(path)
        else:
            path.unlink()
    shutil.rmtree(work)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The system releases the lock however its process ends."""
    with ExitStack() as held:
        if sys.platform == "win32":
            held.callback(os.close, _create_alone(folder / f"{_WORK}.lock", os.O_TEMPORARY))
        else:
            import fcntl

            held.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            with suppress(OSError):  # A few network file systems have no locks.
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def _create_alone(path: Path, flags: int) -> int:
    for _ in range(_WAIT_SECONDS * 10):
        with suppress(FileExistsError, PermissionError):
            return os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY | flags)
        time.sleep(0.1)
    raise InputError(f"cannot write in {path.parent}: if no other command is writing there, remove {path.name}")
