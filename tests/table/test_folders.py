import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

from strongvar.table import folders

NAMES = ["model", "report", "card"]


def write(folder, names, text):
    with folders.staging(folder) as staged:
        for name in names:
            (staged / name).write_text(text)
        folders.publish(folder, NAMES)


def content(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


def is_tidy(folder):
    return all(path.is_file() and not path.is_symlink() for path in folder.iterdir())


# For each line that it reads, a child writes into that folder, and is killed before the given step.
KILLER = f"""
import os, sys
from pathlib import Path
from strongvar.table import folders

for line in sys.stdin:
    folder, step, links, *names = line.split()
    if not os.fork():
        os.chdir(folder)
        steps = iter(range(int(step)))
        if links == "False":
            folders._prepare_links = lambda *_: False
        sys.addaudithook(lambda event, _: event.startswith("os.") and next(steps, None) is None and os._exit(9))
        with folders.staging(Path()) as staged:
            for name in names:
                (staged / name).write_text("new")
            folders.publish(Path(), {NAMES})
        os._exit(0)
    print(os.wait()[1], flush=True)
"""


@pytest.fixture(scope="module")
def killed():
    command = [sys.executable, "-W", "ignore", "-c", KILLER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as killer:

        def run(*words):
            print(*words, file=killer.stdin, flush=True)
            status = os.waitstatus_to_exitcode(int(killer.stdout.readline()))
            assert status in (0, 9)
            return status == 9

        yield run


@pytest.mark.parametrize("links", [True, False])
@pytest.mark.parametrize(("old", "new"), [(NAMES, NAMES), (NAMES, NAMES[:2]), (NAMES[:2], NAMES), ([], NAMES)])
def test_a_kill_at_any_step_leaves_one_result_and_the_next_writer_tidies_up(tmp_path, killed, links, old, new):
    before, after = dict.fromkeys(old, "old"), dict.fromkeys(new, "new")
    for step in count():
        (folder := tmp_path / str(step)).mkdir()
        for name, text in (before | {"notes": "mine"}).items():
            (folder / name).write_text(text)
        stopped = killed(folder, step, links, *new)
        found = content(folder)
        assert found.pop("notes") == "mine"
        if links or "model" in found:
            assert found in (before, after)
        assert len(set(found.values())) <= 1
        if not stopped:
            break
        with folders.staging(folder):
            pass
        assert is_tidy(folder) and content(folder) == found | {"notes": "mine"}
    assert step > 5 and found == after and is_tidy(folder)


def test_writers_take_turns(tmp_path):
    def write_and_look(number):
        write(tmp_path, NAMES[: 2 + number % 2], str(number))
        with folders.staging(tmp_path):
            return content(tmp_path)

    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(write_and_look, range(40)):
            assert found == dict.fromkeys(NAMES[: 2 + int(found["model"]) % 2], found["model"])
    assert is_tidy(tmp_path)


def test_without_links_a_file_that_is_in_use_undoes_the_whole_change(tmp_path, monkeypatch):
    write(tmp_path, NAMES, "old")
    monkeypatch.setattr(folders, "_prepare_links", lambda *_: False)

    def replace(source, target):
        if source.name == "card":
            raise PermissionError("a spreadsheet has it open")
        source.rename(target)

    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(PermissionError):
        write(tmp_path, NAMES, "new")
    assert is_tidy(tmp_path) and content(tmp_path) == dict.fromkeys(NAMES, "old")


def test_a_file_keeps_its_mode_and_a_link_does_not_lead_into_another_result(tmp_path):
    write(tmp_path / "first", NAMES, "first")
    write(live := tmp_path / "live", NAMES[1:], "old")
    (live / "report").chmod(0o600)
    (live / "model").symlink_to(tmp_path / "first" / "model")
    write(live, NAMES, "new")
    assert (live / "report").stat().st_mode & 0o777 == 0o600 and is_tidy(live)
    assert content(tmp_path / "first") == dict.fromkeys(NAMES, "first")
