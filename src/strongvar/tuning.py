"""The statistical constants of the search. Budgets of time and memory stand where they are spent.

Evidence, a `_COST` and a `_PRICE` are in units of log-likelihood. A `_WORTH` is a multiple of `State.worth`, which is a
share of the loss. `benchmarks/ablation.py` changes them, so readers take a value as they need it: `tuning.NAME`.
"""

# Tables

# λ is a precision. The least lets a cell's margin vary by about 2, in log-odds or the target's standard deviations.
MIN_LAMBDA = 0.25
# The greatest λ, as a share of all rows' Hessian. On few rows, evidence would flatten a table that was worth keeping.
MAX_LAMBDA_SHARE = 0.2
# The two ends of a number's range correlate by exp(-DECAY), however many bins lie between them.
DECAY = 2.0
# Missing values and special codes often lie far from all intervals, so their cells have this share of a table's λ.
MISSING_PRECISION = 0.3
# Boxes were cut to fit the rows that judge them, so their λ is this many times what their evidence asks.
BOX_LAMBDA_SCALE = 10.0
# The fewest rows in a box, a rule, a tile or what a window adds. An encoded axis may move a few, and 10 must remain.
LEAST_ROWS = 15

# The score

# The cost of a small choice: a column, a summary, a box, or a threshold in an aggregate.
CHOICE_COST = 1.0
# The cost of a less usual form: another trend, an extreme, a group's mean, a further term, or units that are unknown.
FORM_COST = 2.0
# The cost of something derived where a column might do: a map, a text's sum, a habit's ratio, or a second near-copy.
DERIVED_COST = 3.0
# Evidence that is clear. A first look may be wrong by this much, and a choice that is easily overfitted costs it.
CLEAR = 5.0
# The cost of each of a category's levels, where they are sorted into groups by their own rows.
LEVEL_COST = 0.35
# Whatever its cost, a variable stays only while it adds this much to the others' fit.
LEAST_GAIN = 0.4
# What a line must be worth to a reader: each of a cross's, and each column's first.
LINE_WORTH = 0.15
# What a formula's third column, and a lookup's second, must be worth. So must each after those.
TERM_WORTH = 0.4
# What must be worth more for being hard to defend: a sub-score, an odd sum, a distance, or a cross of three or more.
ODD_WORTH = 4.0
# A strong variable is worth this much. Once a cross or a rule is, fainter crosses are believed.
STRONG_WORTH = 80.0
# The share of what some variables explain that a formula must seem to explain, to be tried in their place.
STANDING_IN = 0.93
# A variable over several columns that replaces none must help at least this share of the parts of the rows.
HOLDING_SHARE = 0.6
# The default recipe stops once a round raises the score by less than this.
ROUND_WORTH = 2.0
# A later round had more rows behind it than are held out, so an earlier one must beat it by so many standard errors.
ROLLBACK_ERRORS = 1.2

# Shapes and lines

# A positive target gets a log link if that leaves less than this share of the squared error.
LOG_LINK_SHARE = 0.92
# What a turn in a number's table must save to stay.
TURN_PRICE = 6.0
# On a scorecard, a turn must predict other folds' rows better by so many standard errors.
TURN_ERRORS = 2.0
# A simpler table may misfit by this share of its gain,
NEGLIGIBLE = 0.0002
# and by this share of its complexity besides,
DARING = 0.07
# but never by more than this share of its gain in all.
MOST_MISFIT = 0.02
# What a cut must gain, in a grid, on a scorecard, or in steps that are compared with a curve. A box's side gains half.
CUT_PRICE = 0.5

# Columns

# Evidence at the best smoothing flatters noise, so at most this many columns are presumed to matter for each clear one.
WEAK_PER_CLEAR = 5.5
# Columns that only share a word of their names, or are merely numbered, are alike if their median correlation is this.
ALIKE = 0.3
# Columns whose ranks correlate this much are related.
RELATED = 0.5
# Columns whose ranks, or whose gaps, correlate this much are near-copies.
NEAR_COPIES = 0.75
# Gaps make columns near-copies only if they are in this share of the rows.
OFTEN_MISSING = 0.3
# Columns belong in one sub-score if they correlate by so many standard errors.
FACTOR_ERRORS = 5.0
# Numbers are added only while their sizes are within this factor, or its square if their names give them one unit.
LIKE_SIZE = 6.0

# Few rows or events

# Below this much information, that of 8,000 rows in even classes or of 2,000 rare events, weak columns share one prior.
POOLED_INFORMATION = 2000
# Below this much information, a table is thin: no weak column could prove itself.
THIN = 100
# A thin table keeps its likeliest columns while it cannot refute standardised effects of this variance.
USUAL_VARIANCE = 0.03
# So many more columns share the prior for each unit of its evidence.
POOL_GROWTH = 10
# The variance of a number's bends under that prior, as a multiple of a standardised slope's.
POOLED_BEND = 0.5
# The variance of a category's levels under it, as such a multiple.
POOLED_LEVEL = 3.0

# Categories and crosses

# From so many levels, a category is counted or has its groups' means taken. With fewer, it may be in a rule.
MANY_LEVELS = 24
# The rows that the overall mean counts as, in the encodings that crosses of categories are screened by.
SCREENING_SMOOTHING = 5.0
# A small cross of categories is merged into boxes if those keep this share of its evidence.
BOXED_SHARE = 0.7
# What a cross costs for being the best of many.
GRID_COST = 8.0
# What each of its cuts costs for that.
CUT_COST = 1.3
# Out of fold, a level's encoding is lowest in the fold that holds its events. Fine cuts would read the target from
# that, so an encoding has only so many bins as an axis.
ENCODED_AXIS_BINS = 6
# Where most pairs of columns interact, the best cross of many is a real one however faint. The share of its cost
# that it must cover falls by exp(-this) for each unit of excess interaction.
DISCOUNT_PER_EXCESS = 5.0
# That share falls no lower than this.
MIN_COST_SHARE = 0.04

# Histories

# A window must leave out an event for this share of the rows that have any.
WINDOW_CUTS_SHARE = 0.25
# While aggregates are ranked, a cell's gradients count as at most this much noisier than those of all rows.
MOST_DISTRUST = 2.0
