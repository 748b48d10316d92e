// An analyst's words for what the service calls by its parameters' names.

export const METHODS = {
  fit: ["Strong variables", "Finds ratios and crosses, and fits a model that is their plain sum."],
  scorecard: ["Scorecard", "A points card with reasons, for a target of two classes."],
  blanket: ["Markov blanket", "Sorts the columns into strong, weak and irrelevant ones."],
  lofo: ["Leave one feature out", "Ranks the columns by what a model loses without each."],
  refit: ["Refit"],
  edit: ["Edit"],
  metrics: ["Leave one feature out"],
  outcomes: ["Outcomes"],
  screen: ["Screen"],
  rejects: ["Reject inference"],
  strategy: ["Strategy encoder"],
  composite: ["Composite encoder"],
};

const LABELS = {
  decimal: "Decimal mark",
  date_order: "Order of dates",
  header: "First row",
  names: "Column names",
  skip_rows: "Lines above the names",
  missing: "Words for missing",
  drop_bad_rows: "Rows that do not fit",
  table: "Table in a database",
  skip_label: "Leave out rows whose target is",
  pos_label: "Event",
  task: "It is",
  weight_kind: "What a weight means",
  random_state: "Seed",
  n_jobs: "Threads",
  max_variables: "Most variables",
  max_levels: "Most levels in a lookup",
  max_rounds: "Most rounds",
  max_bins: "Most bins",
  max_trials: "Weak columns to try",
  max_revisions: "Most revisions",
  min_bin_share: "Least share in a bin",
  min_bin_events: "Fewest events in a bin",
  monotone: "Fixed directions",
  ban: "Banned formulas",
  force: "Columns to put in",
  formulas: "Your own formulas",
  columns_only: "Plain columns only",
  unseen: "Unseen values",
  wording: "Words for reasons",
  reference: "Reasons measured from",
  search_rows: "Rows to search on",
  validation_fraction: "Share held out in the search",
  segment: "Report by segment",
  scale_points: "Points at the odds",
  scale_odds: "Odds at those points",
  points_to_double: "Points to double the odds",
  k: "Groups to keep",
  cv: "Folds",
  retire: "When a column is used up",
  requirement: "Stop at a loss of",
  power: "Tweedie power",
  loss: "Kind of number",
  label_delay: "Outcome known after",
  out_of_time: "Out of time from",
  time_column: "Time of the row",
  group_column: "Group of rows",
  weight_column: "Weight of the row",
  exposure_column: "Exposure of the row",
  offset_column: "Column of offsets",
  known_at: "Known from",
  class_weight: "Weights of the classes",
  base_rate: "True share of events",
  min_iv: "Least IV",
  max_missing: "Largest share missing",
  max_psi: "Largest PSI",
  max_correlation: "Largest correlation",
  as_of: "As of",
  closed_early: "A loan that closed early is",
  leave_out: "Left out",
  gap: "Longest silence",
  key: "Id of the loan",
  worse: "Times worse",
  queue: "Fraud queue",
  false_positive_rate: "Good rows flagged",
  amount_column: "Column of amounts",
  approval_rate: "Share to approve",
  id_column: "Column of ids",
  few_rows: "A few rows at a time",
};

export const label = (name) => (Object.hasOwn(LABELS, name) && LABELS[name]) || name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

const OPTIONS = "separator|encoding|decimal|date_order|header|names|skip_rows|missing|drop_bad_rows|sheet|table";
const REPHRASED = [
  [/fill or drop.*/, "leave those rows out with the box beside the target, or fill them in the file"],
  [/if not, give the event as that/, "if not, confirm that it is the bad outcome"],
  [/^(\w+) must be (?=a whole number of rows|a share between)/, (_, name) => `“${label(name)}” must be `],
  [/pass header=false/g, "set “First row” to “There are no names”"],
  [/pass header=true/g, "set “First row” to “It has the names”"],
  [/pass drop_bad_rows/g, "set “Rows that do not fit” to “Drop and list them”"],
  [/\(for a file: missing COLUMN=WORD\)/g, "(or list COLUMN=WORD under “Words for missing”)"],
  [new RegExp(`\\b(?:pass|(with)) (${OPTIONS}|skip_label|pos_label)\\b`, "g"), (_, by, name) => `${by ?? "set"} “${label(name)}”`],
  [/\bdeclare (it|the column) categorical\b/g, "correct it to “Category”"],
  [/if so, declare that/g, "if so, type that under “Special codes”"],
  [/\bdeclared categorical\b/g, "corrected to “Category”"],
  [/(?<=“Order of dates”) (ymd, )?dmy or mdy/g, ""],
  [/ Or a file of words and codes\./, ""],
  [/\b(declare|make) it numeric\b/g, "correct it to “Number or date”"],
  [/\bjob [0-9a-f]{16}\b/g, "a job"],
  [/ with the id '[0-9a-f]{16}'/g, " any more"],
  [/\bname (?:that in|the) `time_column`/g, "correct its column to “Time of the row”"],
  [/\bdeclared protected\b/g, "corrected to “Protected”"],
  [/\b(\d[\d,]*) (\w+)\(s\)/g, (_, number, noun) => `${number} ${noun}${number === "1" ? "" : "s"}`],
  [/(?<=\b(?:classes|of) )\[('[^']*'(?:, '[^']*')*)\]/g, "$1"],
  // Backticks mark a parameter's name, or text to type.
  [/`([^`]+)`/g, (_, name) => `“${/^[a-z_]+$/.test(name) ? label(name) : name}”`],
  // A name in quotes is one of the user's columns.
  [/(?<!['\w])[a-z]+(?:_[a-z]+)+(?!['\w])/g, (name) => (Object.hasOwn(LABELS, name) ? `“${LABELS[name]}”` : name)],
];

export const plain = (message) => REPHRASED.reduce((text, [pattern, words]) => text.replace(pattern, words), message);

export const RELATIONS = {
  parent: "direct",
  child: "direct",
  spouse: "matters together with another column",
  sibling: "through a column that both depend on",
  adjacent: "through a strong column",
  linked: "through other columns",
};

const METRICS = { auc: "AUC", ks: "KS", f1: "F1", r2: "R²" };

export const metricName = (name) => METRICS[name] ?? name.replaceAll("_", " ");

export const OUTPUTS = {
  margin: "the raw score",
  points: "points",
  grade: "the grade",
  reasons: "reasons",
  contributions: "contributions",
  card: "each variable's points",
};

export const eventOf = ({ settings, outcome }, value = outcome.event) => `${settings.target} = ${value}`;

export const stemOf = ({ name }) => name.replace(/\.\w+$/, "");

export const titleOf = ({ name, version }) => `${name}, version ${version}`;

// Two fits may have one name. Their ids, which their downloads carry too, tell them apart.
export function titleAmong(model, models) {
  const shared = models.some((other) => other.name === model.name && other.family !== model.family);
  return shared ? `${titleOf(model)} (${model.id.slice(0, 6)})` : titleOf(model);
}

// What its latest change was, for a list of versions.
export function lastChange(model, models) {
  const parent = models.find(({ id }) => id === model.parent);
  return parent && `From version ${parent.version}: ${model.edits.slice(parent.edits.length).map(({ edit }) => edit).join("; ") || "refitted"}`;
}

// The figure to judge a model by: its first metric, on rows that chose nothing in it.
export function headline({ metrics }) {
  const part = ["out-of-time", "validation", "held-out", "new"].find((name) => metrics[name]);
  const [name, value] = Object.entries(metrics[part] ?? {}).find(([name, value]) => name !== "rows" && value !== null) ?? [];
  return name ? `${name} ${value.toFixed(3)}, ${part}` : "none left";
}
