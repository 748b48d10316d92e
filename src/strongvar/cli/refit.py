"""`strongvar refit`."""

from strongvar.cli.histories import Histories
from strongvar.cli.options import DataArgument, ModelArgument, Settings, model_path, with_options
from strongvar.cli.revising import FolderOption, ValidationOption, check_out, conclude, revision
from strongvar.files import FileOptions
from strongvar.parameters.table import REVIEW, ROWS


@with_options(ROWS, REVIEW)
def refit(
    model: ModelArgument,
    data: DataArgument,
    out: FolderOption,
    validation: ValidationOption = None,
    *,
    settings: Settings,
    reading: FileOptions,
    histories: Histories,
) -> None:
    """Measure a model on further labelled rows, and then let its tables learn from them."""
    check_out(out, model_path(model), data, validation, settings.config)
    conclude(revision(model, data, validation, settings, reading, histories).refit(), out)
