// The column to predict, and when its outcomes are known.

import { usedAs } from "./corrections.js";
import { actions, card, check, field, fields, h, hint, lateInput, select } from "./ui.js";
import { label, plain } from "./words.js";

const TASKS = [["", "Work it out"], ["classification", "A class"], ["regression", "A number"]];
const LOSSES = [
  ["", "Work it out"],
  ["squared", "Any number, with effects that add"],
  ["poisson", "A count, such as claims"],
  ["gamma", "A positive amount"],
  ["tweedie", "An amount that is often zero"],
  ["fraction", "A share from 0 to 1, such as loss given default"],
];
const EVENT_HELP = "The model gives the probability of this class. Unless you choose, a scorecard may take the rarer one.";
// A target with more classes gets no box for each.
const MOST_CLASSES = 12;

export function targetCard(state) {
  const { id, columns, settings, outcome, made } = state.dataset;
  const bound = (name, stored = settings[name], unset = {}) =>
    state.setting(label(name), String(stored ?? ""), (value) => ({ ...unset, [name]: value === "" ? null : value }));
  const target = columns.find((column) => column.role === "target");
  const task = settings.task ?? outcome?.task ?? (settings.loss && "regression");
  const chosen = settings.pos_label !== undefined;
  const events = outcome && [["", chosen ? "Work it out" : `Work it out: ${outcome.event}`], ...outcome.classes.map(String)];
  const time = state.setting(label("time_column"), settings.time_column ?? "", (name, now) => (name ? usedAs(name, "time_column", now.settings) : { time_column: null }));
  const times = columns.filter(({ role }) => !role || role === "time_column").map(({ name }) => name);
  return card("What to predict",
    fields(
      field("Target", select([["", "Choose a column"], ...columns.map(({ name }) => name)], bound("target"))),
      target && field("It is", select(TASKS, bound("task", task, { pos_label: null, loss: null }))),
      outcome?.classes.length === 2 && field("Event", select(events, bound("pos_label", chosen ? outcome.event : "")), EVENT_HELP),
      task === "regression" && field("Kind of number", select(LOSSES, bound("loss"))),
      target && skipped(state, target),
    ),
    target?.problem && h("p.problem", {}, plain(target.problem)),
    !made && hint("No such column yet? ", h("a", { href: `#/outcomes/${id}` }, "Define the target"), " from the loans' statuses or statements."),
    target && fields(
      field(label("time_column"), select([["", "Work it out"], ...times], time), "A model learns from earlier rows, and is measured on later ones."),
      field(label("label_delay"), lateInput({ ...bound("label_delay"), placeholder: "At once, or such as 30d" }), "No row learns from an outcome that was not yet in."),
      field(label("out_of_time"), lateInput({ ...bound("out_of_time"), placeholder: "Such as 2024-07-01" }), "Later rows test the model, so no screen or selection sees them. By default, the latest eighth."),
    ),
  );
}

function skipped(state, { missing, problem }) {
  const { outcome, settings: { skip_label: given = [] } } = state.dataset;
  const several = outcome?.classes.length > 2 && outcome.classes.length <= MOST_CLASSES ? outcome.classes.map(String) : [];
  const labels = [...new Set([...(missing || /missing|blank/.test(problem) ? ["blank"] : []), ...several, ...given])].sort();
  const boxes = labels.map((name) => check(name, state.setting(`${label("skip_label")} ${name}`, given.includes(name), (ticked, { settings }) => {
    const next = [...(settings.skip_label ?? []).filter((other) => other !== name), ...(ticked ? [name] : [])];
    return { skip_label: next.length ? next : null };
  })));
  return boxes.length > 0 && h("div.field", {}, h("span", {}, label("skip_label")), actions(boxes));
}
