"""`strongvar report`."""

from strongvar.cli.histories import Histories
from strongvar.cli.options import DataArgument, ModelArgument, Settings, model_path, with_options
from strongvar.cli.revising import FolderOption, check_out, conclude, revision
from strongvar.files import FileOptions
from strongvar.parameters.table import ALERTS, REVIEW, ROWS


@with_options(ROWS, REVIEW, ALERTS)
def report(
    model: ModelArgument,
    data: DataArgument,
    out: FolderOption,
    *,
    settings: Settings,
    reading: FileOptions,
    histories: Histories,
) -> None:
    """Write the report of a model on labelled rows, with any protected groups and any champion. Its scores stay."""
    check_out(out, model_path(model), data, settings.config)
    conclude(revision(model, data, None, settings, reading, histories), out)
