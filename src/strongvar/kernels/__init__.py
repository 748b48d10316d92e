"""The loops over rows. Each file stands alone, as numba's cache does not see edits to a callee in another file."""
