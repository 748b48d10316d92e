import pytest

from strongvar import InputError
from strongvar.table import atomic_path, refuse_overwrite, write_text


def test_an_interruption_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "new" / "out.txt"
    write_text(path, "earlier")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in path.parent.iterdir()] == ["earlier"]


def test_links_and_permissions_survive(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    write_text(link, "new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_an_input_is_known_under_any_name(tmp_path):
    data = tmp_path / "data.csv"
    data.touch()
    (tmp_path / "alias.csv").hardlink_to(data)
    with pytest.raises(InputError, match="also an input"):
        refuse_overwrite(tmp_path / "alias.csv", data)
    with pytest.raises(InputError, match="inside the input folder"):
        refuse_overwrite(tmp_path / "part.parquet", tmp_path)
