"""The additive model while it is fitted: families, penalised tables, their solvers and pruning."""
