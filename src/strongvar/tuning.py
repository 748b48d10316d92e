"""The statistical constants of the search, each with its reason. Budgets of time and memory stand where they are spent.

Evidence and costs are in units of log-likelihood. `benchmarks/ablation.py` switches off each heuristic in turn, so
readers take a value when they need it, as `tuning.NAME`.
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
# A grid's ends are less alike: it holds what its columns' own tables left over.
GRID_DECAY = 7.0
# A grid was cut to fit the rows that judge it, so its λ is this many times what their evidence asks.
GRID_LAMBDA_SCALE = 4.0
# The least and the most rows that the overall mean counts as in an encoding. Its table makes up for the rest.
ENCODING_SMOOTHING = (4.0, 100.0)

# Picking and stopping

# Others may yet make way for a newcomer, so it enters on this share of the evidence that it needs to stay, less a bit.
ENTRY_SHARE, ENTRY_GRACE = 0.7, 1.0
# A later round had more rows behind it than are held out, so an earlier one must beat it by so many standard errors.
ROLLBACK_ERRORS = 1.2
# The loop stops this many rounds after its best.
PATIENCE = 3

# Columns

# Evidence at the best smoothing flatters noise, so at most this many columns are presumed to matter for each clear one.
WEAK_PER_CLEAR = 5.5
# A column that is barely told from noise adds a little to a small table, and only clutter to a large one. So past this
# many rows it costs the logarithm of the excess, up to that much.
SMALL_TABLE, MAX_CLUTTER_COST = 3000, 4.0

# Arithmetic

# Numbers are added and subtracted only while their spreads are within this factor, as those of one unit would be.
LIKE_SIZE = 6.0
# What a formula costs for being harder to explain than a ratio of two columns: for each further column, for being a
# product, and for adding numbers whose ranges lie apart.
EXTRA_COLUMN_COST, PRODUCT_COST, APART_COST = 3.0, 3.0, 10.0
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
# So many picked crosses are tried with one more category.
CROSS_BEAM = 3
# Counting says something only where levels are many.
MIN_COUNTED_LEVELS = 30
# Categories of up to so many levels are tried in all triples, for those that are useless alone.
MAX_TRIPLE_LEVELS = 16
# Over fewer levels, a cross says more plainly what a group's mean would.
MIN_GROUP_LEVELS = 7
# The evidence that a group's statistic must have, beyond the price of trying many.
GROUP_COST = 2.0

# Grids

# What a grid costs, and each of its cuts for being the best of many.
GRID_COST, CUT_COST = 4.0, 1.5
# What a cut must gain while a grid grows, and when all rows cut it again.
CUT_PRICE, FULL_DATA_CUT_PRICE = 0.5, 0.25
# Out of fold, a level's encoding is lowest in the fold that holds its events. Fine cuts would read the target from
# that, so an encoding has few bins as an axis, and each cut of it costs this much more.
ENCODED_AXIS_BINS, ENCODED_CUT_COST = 6, 5.0
# Where most pairs of columns interact, or many grids cleared the bar at once, the best grid of many is a real one
# however faint. So the share of its cost that a grid must cover falls by exp(-this) for each unit of excess
# interaction, or by that factor for each proven grid after the third.
DISCOUNT_PER_EXCESS, DISCOUNT_PER_GRID = 5.0, 0.4
# That share falls no lower than this.
MIN_COST_SHARE = 0.04
# However low the bar, a grid must save this share of the loss to be worth reading.
MIN_LOSS_SHARE = 0.0012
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
