"""The folder that a fit writes. It describes one model, and nothing that a person wrote there is lost."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import Any

from strongvar.errors import StrongvarError
from strongvar.fitting.bins_file import bins_text
from strongvar.model import Model, load
from strongvar.report.page import Report
from strongvar.scorecard.workbook import workbook_bytes
from strongvar.table import atomic_path

BINS, CARD = "bins.toml", "scorecard.xlsx"

# The files that people edit, and what a model gives for each.
_EDITABLE: dict[str, Callable[[Model], bytes]] = {BINS: lambda model: bins_text(model).encode(), CARD: workbook_bytes}


def write_folder(out: Path, model: Model, report: Report, bins: Any) -> tuple[list[Path], list[str]]:
    """Write all of the files or none, and return them with notices. An earlier model's files go, unless edited.

    If the fit's `bins` came from this very bins.toml, that is the modeller's work and stays as it is.
    """
    own = isinstance(bins, str | Path) and (out / BINS).exists() and (out / BINS).samefile(bins)
    names = [CARD] if own else [CARD, BINS]
    earlier = [out / name for name in names if (out / name).is_file()]
    edited = {path: _spare_name(path) for path in earlier if _is_edited(path)}
    wanted = [name for name in names if name == BINS or "points" in model.includes]
    with ExitStack() as written:
        model.save(written.enter_context(atomic_path(out / "model.json")))
        report.save(written.enter_context(atomic_path(out / "report.html")))
        for name in wanted:
            written.enter_context(atomic_path(out / name)).write_bytes(_EDITABLE[name](model))
        for path, spare in edited.items():
            path.rename(spare)
    for path in (path for path in earlier if path.name not in wanted):
        path.unlink(missing_ok=True)
    notices = [
        f"{path.name} was not as a fit wrote it, so it is kept as {spare.name}" for path, spare in edited.items()
    ]
    return [out / name for name in ("model.json", "report.html", *wanted)], notices


def _is_edited(path: Path) -> bool:
    with suppress(StrongvarError):
        return path.read_bytes() != _EDITABLE[path.name](load(path.with_name("model.json")))
    return True


def _spare_name(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}.earlier-{number}") for number in count(1))
    return next(name for name in names if not name.exists())
