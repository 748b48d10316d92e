"""The steps of a model's life, as functions: a fit, an edit, a cut-off and a refit."""
