"""`strongvar transform`."""

from strongvar.cli.histories import Histories
from strongvar.cli.options import DataArgument, KeepOption, ModelArgument, OutOption, OutTableOption, with_options
from strongvar.cli.streaming import UnseenOption, open_model, stream
from strongvar.errors import InputError
from strongvar.files import FileOptions


@with_options()
def transform(
    model: ModelArgument,
    data: DataArgument,
    out: OutOption,
    keep: KeepOption = None,
    unseen: UnseenOption = None,
    out_table: OutTableOption = "features",
    *,
    reading: FileOptions,
    histories: Histories,
) -> None:
    """Write the model's variables for each row of a file of any size, as features for another model."""
    encoder = open_model(model, out, unseen)
    if not (encoder.variables or encoder.outputs or keep):
        raise InputError(f"{model} has no variables, so there is nothing to write")
    stream(encoder, encoder.transform, data, reading, histories, keep, out, out_table)
