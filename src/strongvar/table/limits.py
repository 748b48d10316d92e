"""Limits on tables and files. Each lies above what users bring; past one, input is refused at once."""

MAX_COLUMNS = 100_000
MAX_LEVELS = 20_000_000
MAX_CLASSES = 1_000
MAX_LINE_LENGTH = 1 << 24
MAX_WORKBOOK_BYTES = 1 << 31
MAX_SHEET_CELLS = 100_000_000
# A level is rare if fewer rows hold it. It may then be a person, so no report names it.
LEAST_NAMED_ROWS = 10
