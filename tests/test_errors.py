import pytest

from strongvar.cli.options import flag
from strongvar.errors import spelled
from tests.cli.running import refusal


def test_each_front_end_spells_a_setting_and_leaves_the_users_text_alone():
    message = "the file's column 'a `b` --sheet':\npass `date_order` dmy, `header=false` or `header=true`"
    start = "the file's column 'a `b` --sheet': pass"
    assert spelled(message) == f"{start} date_order dmy, header=false or header=true"
    assert spelled(message, flag) == f"{start} --date-order dmy, --no-header or --header"


@pytest.mark.parametrize(
    ("content", "remedy"),
    [("a,b\n1,2\n3,4,5\n6,7\n8,9\n", "pass --drop-bad-rows"), ("1.5,2\n3.5,4\n", "pass --no-header (")],
)
def test_the_command_names_its_flag(tmp_path, content, remedy):
    (tmp_path / "rows.csv").write_text(content)
    assert remedy in refusal("fit", tmp_path / "rows.csv", "--target", "b", "--out", tmp_path / "out")
