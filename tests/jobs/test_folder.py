import shutil
from pathlib import Path

import openpyxl
import pytest

from strongvar import load
from strongvar.jobs import folder
from strongvar.model import storage
from strongvar.report.page import Report

RELEASED = Path(__file__).parents[1] / "service" / "saved" / "version_2" / "files" / "de3dc25d53239e3f"


@pytest.mark.parametrize("edited", [False, True])
def test_the_files_of_an_earlier_release_are_kept_only_if_edited(tmp_path, monkeypatch, edited):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    monkeypatch.setattr(storage, "VERSION", max(storage.VERSION, 3))
    monkeypatch.setitem(folder._EDITABLE, folder.CARD, lambda model: b"other sheets")
    if edited:
        book = openpyxl.load_workbook(tmp_path / "scorecard.xlsx")
        book["Scorecard"]["H1"] = "agreed"
        book.save(tmp_path / "scorecard.xlsx")
    folder.write_folder(tmp_path, load(RELEASED / "model.json"), Report({}, "a report"), {})
    assert [path.name for path in tmp_path.glob("*earlier*")] == (["scorecard.earlier-1.xlsx"] if edited else [])
