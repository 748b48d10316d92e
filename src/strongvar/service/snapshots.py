"""A live model's state in a folder, and catching up with the events that came after it."""

import shutil
from pathlib import Path

from strongvar.errors import InputError
from strongvar.live import Live
from strongvar.model import load
from strongvar.service.journal import Journal

_MODEL, _STATE = "model.json", "state.json"


def read_snapshot(folder: Path) -> Live:
    return Live.load(folder / _STATE, load(folder / _MODEL))


def write_snapshot(folder: Path, model_folder: Path, live: Live) -> None:
    """With a copy of the model, whose version may be deleted while others stay live."""
    shutil.copyfile(model_folder / _MODEL, folder / _MODEL)
    live.save(folder / _STATE)


def replay(live: Live, journal: Journal, after: int, upto: int) -> dict[int, InputError]:
    """Adds the events between these numbers, and gives those that were refused."""
    refused = {}
    for number, (name, id, event) in journal.entries(after, upto):
        try:
            live.add(name, event, id)
        except InputError as error:
            refused[number] = error
    return refused


def check_replayed(refused: dict[int, InputError]) -> None:
    """Under other limits or for another version, an event that was taken may no longer be."""
    if refused:
        first = next(iter(refused.values()))
        raise InputError(f"{len(refused):,} of the stored events would be refused, so nothing was changed: {first}")
