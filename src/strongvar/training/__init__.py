"""Training rows: how a user's table becomes them, their folds and weights, and passes over them."""
