"""Choosing among columns: by the Markov blanket of the target, or by leaving each one out."""
