"""The statistical constants of the search, each with its reason. Budgets of time and memory stand where they are spent.

Evidence and costs are in units of log-likelihood, and a `_WORTH` is a multiple of `State.worth`, a share of the loss.
`benchmarks/ablation.py` switches off each heuristic in turn, so readers take a value when they need it: `tuning.NAME`.
"""

# Tables

# A number's table starts from this many bins, and its penalty smooths them.
BINS = 128
# λ is a precision. The least lets a cell's margin vary by about 2, in log-odds or the target's standard deviations.
MIN_LAMBDA = 0.25
# As a share of the Hessian of all rows. On few rows, evidence would flatten a weak table that was worth keeping.
MAX_LAMBDA_SHARE = 0.2
# The two ends of a number's range correlate by exp(-decay), however many bins lie between them.
DECAY = 2.0
# The ends of a forced cross's grid are less alike: it holds what its columns' own tables left over.
GRID_DECAY = 7.0
# Missing values and special codes often lie far from all intervals, so their cells have this share of a table's λ.
MISSING_PRECISION = 0.3
# Boxes were cut to fit the rows that judge them, so their λ is this many times what their evidence asks.
BOX_LAMBDA_SCALE = 20.0
# What a cross's columns could each explain alone is penalised at this many times its rows' weight.
PURITY = 2.0
# The least and the most rows that the overall mean counts as in an encoding. Its table makes up for the rest.
ENCODING_SMOOTHING = (4.0, 100.0)

# Picking and stopping

# Others may yet make way for a column, so it enters on this share of the evidence that it needs to stay, less a bit.
ENTRY_SHARE, ENTRY_GRACE = 0.7, 1.0
# Whatever its cost, a variable stays only while it adds this much to the others' fit, unless the table is thin.
LEAST_GAIN = 0.4
# A variable over several columns has at least this cost, however many of its kind matter.
DERIVED_COST = 3.0
# It must also help at least this share of so many parts of the rows.
HOLDING_SHARE, PARTS = 0.6, 5
# A later round had more rows behind it than are held out, so an earlier one must beat it by so many standard errors.
ROLLBACK_ERRORS = 1.2
# The loop stops this many rounds after its best, or once a round of the default recipe gains less than that.
PATIENCE, ROUND_WORTH = 2, 2.0

# Lines

# A simpler table may misfit by this share of its gain and that share of its freedom, but never by more than the third.
NEGLIGIBLE, DARING, MOST_MISFIT = 0.0002, 0.07, 0.02
# What a turn in a number's table must save to stay, and what a line must save between steps and a curve.
TURN_PRICE, LINE_NOISE = 4.0, 0.6
# A box's effect was shrunk far more than a knot's, so it stays at this share of a line's price.
BOX_PRICE_SHARE = 0.5
# When tables make up for each other's lost lines, each line's own value counts as so many rows.
ANCHOR_ROWS = 10.0

# Columns

# Evidence at the best smoothing flatters noise, so at most this many columns are presumed to matter for each clear one.
WEAK_PER_CLEAR = 5.5
# A column that is barely told from noise adds a little to a small table, and only clutter to a large one. So past this
# many rows it costs the logarithm of the excess, up to that much.
SMALL_TABLE, MAX_CLUTTER_COST = 3000, 4.0
# Columns whose ranks correlate this much are related, and by that much near-copies.
RELATED, NEAR_COPIES = 0.5, 0.75
# So are columns that are missing in about the same rows, if those are this share of all.
OFTEN_MISSING = 0.3
# What each near-copy but the best costs more, lest they enter side by side.
COPY_COST = 3.0

# Few rows or events

# Below this much information, that of 8,000 rows in even classes or of 2,000 rare events, weak columns share one prior.
# Below that much, the table is thin: no weak column could prove itself.
POOLED_INFORMATION, THIN = 2000, 100
# The evidence that a ridge regression on all columns must have for that, and on a thin table.
POOL_EVIDENCE, THIN_EVIDENCE = 2.0, 0.05
# One of several columns needs none while it is too small to refute effects of this variance, by evidence below that.
USUAL_VARIANCE, REFUTED = 0.03, -1.0
# So many columns share the prior, and that many more for each unit of its evidence, but they leave some places free.
POOL_BASE, POOL_GROWTH, POOL_SPARE = 3, 10, 3
# Each has at least this share of what the regression explains. It then has this cost, or on a thin table that one.
POOL_SHARE, POOLED_COST, THIN_COST = 0.01, -1.0, -20.0
# Its cost once all rows turn out to have twice a thin table's information.
THIN_SAMPLE_COST = 1.0
# The variances of a number's bends and of a category's levels, as multiples of that of a standardised slope.
POOLED_BEND, POOLED_LEVEL = 0.5, 3.0
# A table leaves the shared prior for a smoothing of its own if that has so much more evidence.
OWN_SMOOTHING_COST = 5.0

# Summaries and indices

# Columns that only share a word of their names, or are merely numbered, are alike if their median correlation is this.
ALIKE = 0.3
# What a summary costs more than a column, and an extreme, a spread or a trend more than a mean or a count.
SUMMARY_COST, RARER_SUMMARY_COST = 1.0, 2.0
# A column enters an index by its logarithm from this kurtosis, and only if this share of its own table is straight.
LONG_TAIL, STRAIGHT = 8.0, 0.7
# The precision of a standardised weight, and the evidence that each weight costs.
INDEX_RIDGE, WEIGHT_COST = 20.0, 1.0

# Products of curves

# What a product costs beyond its curves' freedom and the choice of its columns.
CURVES_COST = 2.0
# A factor has at most so many knots, and gives up those that are worth less than that share of its gain together.
MOST_KNOTS, KNOT_SLACK = 12, 0.02

# Arithmetic

# Numbers are added and subtracted only while their spreads are within this factor, as those of one unit would be.
LIKE_SIZE = 6.0
# What a formula costs for being harder to explain than a ratio of two columns: for each further column, for being a
# product, and for adding numbers whose ranges lie apart.
EXTRA_COLUMN_COST, PRODUCT_COST, APART_COST = 3.0, 3.0, 10.0
# A denominator may be zero in at most this share of the rows.
ZERO_DENOMINATORS = 0.5
# A formula of unrelated columns mostly stands in for a cross, so it must be worth this much.
UNRELATED_WORTH = 4.0
# So many of the strongest variables are operands too, which gives formulas such as (a + b) / c.
VARIABLE_OPERANDS = 4
# A ratio is tried in place of two columns' tables if a few bins of it explain this share of their sum, and if the
# weaker has that share of the other's gain: with less it would only ride along.
MERGER_SHARE, MERGER_BALANCE = 0.8, 0.15
# The evidence that one variable fewer is worth.
MERGER_BONUS = 2.0

# Categories

# The rows that the overall mean counts as, in the encodings that crosses are screened by.
SCREENING_SMOOTHING = 5.0
# What a cross costs for each category after the second. The finer a cross, the less of it holds on later rows.
ORDER_COST = 0.5
# A small cross of categories is merged into boxes if those keep this share of its evidence.
BOXED_SHARE = 0.7
# So many picked crosses are tried with one more category.
CROSS_BEAM = 3
# Counting says something only where a category has many levels. Over few, it is a cross in disguise.
MIN_COUNTED_LEVELS = 30
# Categories of up to so many levels are tried in all triples, for those that are useless alone.
MAX_TRIPLE_LEVELS = 16
# Over fewer levels, a cross says more plainly what a group's mean would.
MIN_GROUP_LEVELS = 7
# The evidence that a group's statistic must have, beyond the price of trying many.
GROUP_COST = 2.0

# Crosses

# What a cross, each of its cuts and each of its boxes cost for being the best of many, and each axis after the second.
GRID_COST, CUT_COST, BOX_COST, FURTHER_COST = 8.0, 1.3, 1.0, 5.0
# What each level of a category costs in it: which side of a box it is on was chosen too.
LEVEL_COST = 0.35
# What a box must gain while cells are merged, and each side of it, so that conditions stay short.
BOX_PRICE, SIDE_PRICE = 1.0, 0.25
# The fewest rows in a line of a cross. An encoded axis moves a few when it is learned again, and 10 must remain.
BOX_ROWS = 15
# However sure it is, a cross of two, three or four columns must be worth this much, and each line of it that much.
CROSS_WORTH, LINE_WORTH = (1.0, 4.0, 6.0), 0.15
# What a cut must gain while a grid grows, and when all rows cut it again.
CUT_PRICE, FULL_DATA_CUT_PRICE = 0.5, 0.25
# Out of fold, a level's encoding is lowest in the fold that holds its events. Fine cuts would read the target from
# that, so an encoding has few bins as an axis, and each cut of it costs this much more.
ENCODED_AXIS_BINS, ENCODED_CUT_COST = 6, 5.0
# Where most pairs of columns interact, the best cross of many is a real one however faint. So the share of its cost
# that a cross must cover falls by exp(-this) for each unit of excess interaction, as far as that.
DISCOUNT_PER_EXCESS, MIN_COST_SHARE = 5.0, 0.04
# Faint crosses are mostly pockets that nobody could defend. So at plain detail there is no discount until a cross has
# saved this share of the loss, with at least twice the evidence that it had to show.
PROOF_SHARE = 0.06
# So many of the strongest variables join the columns as axes.
VARIABLE_AXES = 4
# The best few pairs tend to be versions of one finding, so an axis starts at most this many grids a round.
STARTS_PER_AXIS = 4
# The search for crosses of columns that are useless alone may read this many times the table's cells.
HIDDEN_EFFORT = 150

# Rounds on all rows

# They start once there are this many times the rows that the search saw, or that many times `search_rows`.
FULL_DATA_RATIOS = (2.1, 1.4)
# Constructors judge as if the sample had up to this many times its rows, since all rows will do the picking.
MAX_OPTIMISM = 5.0
# A formula of several columns costs at least this share of the price of so many proposals. Once one grid, or one lookup
# over a cross, has paid in full, fainter ones of its kind are likelier to be real too.
MIN_PRICE_SHARE, MIN_PRICE_SHARE_IF_PROVEN = 0.7, {"grid": 0.25, "lookup": 0.1}

# Histories
# A window must hold a further event for so many rows, and leave one out for this share of those that have any.
WINDOW_ROWS, WINDOW_CUTS_SHARE = 10, 0.25
# Their search has so many rounds, each of that many picks, and holds at most so many variables, columns included.
AGGREGATE_ROUNDS, AGGREGATES_A_ROUND, MOST_AGGREGATES = 8, 4, 30
# What an aggregate costs more for a condition on the events that it counts or on those that it measures, and a ratio.
COUNTED_CONDITION_COST, CONDITION_COST, HABIT_COST = 1.0, 5.0, 3.0
# What a condition costs more for a threshold other than zero, which was chosen too.
THRESHOLD_COST = 1.0
# On many rows such costs are nothing, so each unit of them also takes this factor more evidence to come first.
PLAINNESS = 1.03
# A habit that is negative for more than this share of the rows is no denominator.
NEGATIVE_SHARE = 0.02
# A thin table gets so many aggregates that were chosen without the target.
PLAIN_AGGREGATES = 16
# While aggregates are ranked, a cell's gradients count as at most this much noisier than those of all rows.
MOST_DISTRUST = 2.0

# Places and texts
# A map or a sum of words is learned so many times, as the other variables change.
RELEARNINGS = 3
# Out-of-fold values come from so many fits.
PLACE_PARTS, WORD_PARTS = 10, 5
# A tile is halved while it has more rows than this.
TILE_ROWS = 12
# What ties a tile to a neighbour, as a multiple of a typical tile's own weight, and a term to 0, in rows.
PLACE_PENALTIES = (30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03)
WORD_PENALTIES = (3000.0, 1000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3)
# The latter, while the terms are chosen.
CHOOSING_PENALTY = 30.0
# One term stands for a whole text if it has this share of the sum's evidence, and is worth that much.
SINGLE_TERM_SHARE, SINGLE_TERM_WORTH = 0.8, 1.0

BENEFIT_OF_DOUBT = 5.0
LEAST_RISE = 0.1
STANDING_IN = 0.93
TREND_COST = 1.5
TERM_COST=2.0
CLEAR=10
COLUMN_COST=1.0
FACTOR_ERRORS=5
SUBSCORE_WORTH=4
STRONG_WORTH=20
LEAST_MEMBERS=5
NOHOLD=1
TERM_WORTH=0.3
LOOKUP_WORTH=0.5
PR=2
PC=2
PG=1
AGAIN_WORTH = 1.0
ODD_WORTH = 4.0
UNKNOWN_COST = 2.0
import os as _os

exec(_os.environ.get("TUNE", ""))
