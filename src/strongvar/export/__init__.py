"""A model's portable form, run on single records or written as SQL, Python or PMML."""
