"""A points card: a few coarsely binned variables, in a logistic regression on their WOE."""
