// The column to predict, and what else the fit should know of the table as a whole.

import { button, check, field, h, select } from "./dom.js";
import { plain } from "./words.js";

const TASKS = [["", "Work it out"], ["classification", "A class"], ["regression", "A number"]];
const LOSSES = [
  ["", "Work it out"],
  ["squared", "Any number, with effects that add"],
  ["poisson", "A count, such as claims"],
  ["gamma", "A positive amount"],
  ["tweedie", "An amount that is often zero"],
  ["fraction", "A share from 0 to 1, such as loss given default"],
];

export function targetFields({ columns, settings, outcome }, correct) {
  function choice(title, name, choices, value, { unset = {}, help } = {}) {
    const onchange = ({ target: { value: chosen } }) => correct(() => ({ ...unset, [name]: chosen || null }), title);
    return field(title, select(choices, value, { onchange }), help);
  }

  const target = columns.find((column) => column.role === "target");
  const task = settings.task ?? outcome?.task ?? (settings.loss && "regression");
  return [
    h("div.fields", {},
      choice("Target", "target", [["", "Choose a column"], ...columns.map((column) => column.name)], settings.target ?? ""),
      target && choice("It is", "task", TASKS, task, { unset: { pos_label: null, loss: null } }),
      outcome?.classes.length === 2 && choice("Event", "pos_label", outcome.classes.map(String), String(outcome.event), { help: "The model gives the probability of this class." }),
      task === "regression" && choice("Kind of number", "loss", LOSSES, settings.loss ?? ""),
      target && skipped(target, settings, outcome, correct),
    ),
    target?.problem && h("p.problem", {}, plain(target.problem)),
  ];
}

function skipped({ missing, problem }, { skip_label: given = [] }, outcome, correct) {
  const several = outcome?.classes.length > 2 && outcome.classes.length <= 12 ? outcome.classes.map(String) : [];
  const labels = [...new Set([...(missing || /missing|blank/.test(problem) ? ["blank"] : []), ...several, ...given])].sort();
  const boxes = labels.map((name) => check(name, {
    checked: given.includes(name),
    "aria-label": `Leave out rows whose target is ${name}`,
    onchange: ({ target: { checked } }) => correct(({ skip_label: now = [] }) => {
      const next = [...now.filter((other) => other !== name), ...(checked ? [name] : [])];
      return { skip_label: next.length ? next : null };
    }, "Rows to leave out"),
  }));
  return boxes.length > 0 && h("div.field", {}, h("span", {}, "Leave out rows whose target is"), h("div.actions", {}, boxes));
}

export function placesFields({ columns, settings: { places = [] } }, correct) {
  const numbers = [["", "Choose a column"], ...columns.filter((column) => column.kind === "number").map((column) => column.name)];
  const pair = [select(numbers), select(numbers)];
  const store = (next) => correct(() => ({ places: next.length ? next : null }), "Places");
  for (const control of pair) control.onchange = () => pair.every(({ value }) => value) && store([...places, pair.map(({ value }) => value)]);
  return [
    places.map((place) => h("div.actions", {}, h("code", {}, place.join(", ")), button("Remove", () => store(places.filter((other) => other !== place))))),
    h("div.fields", {}, field("Latitude", pair[0], "Columns with names such as lat and lon are recognised without this."), field("Longitude", pair[1])),
  ];
}
