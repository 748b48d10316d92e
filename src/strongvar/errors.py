"""The errors and warnings that users are meant to read."""


class StrongvarError(ValueError):
    """A fault whose one-line message names its cause."""


class InputError(StrongvarError):
    """Data or settings that cannot be used as given."""


class ModelFileError(StrongvarError):
    """A model file that is damaged, too large, or from a newer release."""


class StrongvarWarning(UserWarning):
    """Something in the data that deserves a look, though the result is defined."""
