"""What every method is built from: rows and their folds, bins, losses, summed passes and additive fits."""
