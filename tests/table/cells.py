from strongvar.table import Categories


def plain(values):
    """A column's values as a list, with None for missing."""
    if isinstance(values, Categories):
        return [None if code < 0 else values.levels[code] for code in values.codes]
    return [None if x != x else x for x in values.tolist()]
