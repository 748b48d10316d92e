// Defining a target from loans' statuses or statements, and showing how a dataset was made.

import { answer, download, get, startJob } from "./api.js";
import { link, sourceControl, timeOf } from "./events.js";
import { figure, numberIn } from "./format.js";
import { datasetLink } from "./lists.js";
import { chart, grid, notes } from "./section.js";
import { bind, draft } from "./state.js";
import { actions, button, card, field, fields, folded, form, h, heading, hint, input, select } from "./ui.js";
import { datasetPicker } from "./upload.js";
import { label, stemOf } from "./words.js";

const CLASSES = { bad: "Bad", indeterminate: "Indeterminate", good: "Good", leave_out: "Left out", closed: "Closed" };
const BLANKS = [["is missing", "is blank"], ["is not missing", "is filled"]];
const EQUAL = [["=", "is"], ["!=", "is not"]];
const RELATIONS = {
  category: [...EQUAL, ...BLANKS],
  number: [[">=", "is at least"], [">", "is above"], ["<=", "is at most"], ["<", "is below"], ...EQUAL, ...BLANKS],
  date: [["<", "is before"], [">=", "is on or after"], ...BLANKS],
};
const VINTAGES = [["", "Work it out"], "month", "quarter", "year"];
const CLOSED_EARLY = [["", "Good, unless most are"], ["good", "Good"], ["exclude", "Left out"]];

export async function outcomesView(id) {
  const [loans, datasets] = await Promise.all([get(`/datasets/${id}`), get("/datasets")]);
  const [typed, linked] = [draft(`outcomes ${id}`, { rules: [{ kind: "bad" }] }), draft(`statements ${id}`)];
  const picker = datasetPicker("Statements", datasets, () => sourceControl(linked), { none: "None: each loan has a status", but: id });

  return () => {
    const statements = linked.source && answer(`/datasets/${linked.source}`);
    const tie = statements && link(loans, statements, linked, ["opening", "statement"]);
    const rules = typed.rules.map((own, at) => rule(own, at, own.kind === "leave_out" || !linked.source ? loans : statements, linked.source));
    const options = optionsFor(loans, typed, linked.source);

    function start() {
      const settings = Object.fromEntries(options.map(([name, { value }]) => [name, value.trim() || null]));
      for (const { kind, condition } of rules) (settings[kind] ??= []).push(condition());
      if (!settings.bad) throw new Error("Add a rule that says which loans are bad.");
      const job = { dataset: id, name: `${stemOf(loans)} with outcomes` };
      if (!linked.source) return startJob("/outcomes", { ...job, settings: { ...settings, key: settings.key && [settings.key] } });
      const { rowTime, ...terms } = tie.terms();
      return startJob("/outcomes", { ...job, settings: { ...settings, time_column: rowTime }, history: { statements: terms } });
    }

    const line = ({ controls, further }, at) => h("div.rule", {},
      actions(controls, button("Remove", () => typed.rules.splice(at, 1), "small", `Remove rule ${at + 1}`)),
      further.map((part) => actions(part)),
      button("And…", () => (typed.rules[at].also ??= []).push({}), "small", `Add a condition to rule ${at + 1}`),
    );
    return [
      heading("Define the target", ["Labels each loan of ", datasetLink(id, datasets), " good or bad, and makes a new dataset of those."]),
      card("Where the outcomes are", picker(), tie && fields(tie.controls)),
      form(start,
        card("Rules",
          hint(linked.source ? "A loan is bad, or else indeterminate, if any statement in its window says so. " : "Bad comes before indeterminate. ",
            "Indeterminate loans are left out. Without a rule for good, all others are good."),
          rules.map(line),
          button("Add a rule", () => typed.rules.push({ kind: "bad", column: typed.rules.at(-1)?.column })),
        ),
        card("Time and names", fields(options.map(([name, control, shown, help]) =>
          field(label(name), Array.isArray(shown) ? select(shown, control) : input({ ...control, placeholder: shown }), help),
        ))),
        h("button.primary", {}, "Label the loans"),
      ),
    ];
  };
}

// Each has its name, its control's properties, its choices or its placeholder, and any help.
function optionsFor(loans, typed, hasStatements) {
  const columns = [["", "None"], ...loans.columns.map(({ name }) => name)];
  const own = hasStatements
    ? [
      ["as_of", "The last statement", "Later statements are passed over."],
      ["closed_early", CLOSED_EARLY],
      ["gap", "Work it out, or such as 90d", "Write “any” if the table lists only defaults."],
    ]
    : [["as_of", "Such as 2024-12-31", "The date of the statuses, if you give a window."], ["time_column", columns], ["key", columns]];
  const all = [["window", "Such as 1y or 18m", "How long each loan is watched. Younger loans are left out."], ...own, ["vintage", VINTAGES], ["target", "bad", "The name of the new column."]];
  return all.map(([name, ...rest]) => [name, bind(typed, name, name === "time_column" ? timeOf(loans) : ""), ...rest]);
}

// The `controls` of one rule about that table, those of its `further` comparisons, and the `condition` that they show.
function rule(own, at, table, hasStatements) {
  const title = `rule ${at + 1}`;
  const kinds = Object.entries(CLASSES).map(([kind, text]) => [kind, text, kind === "closed" && !hasStatements]);
  const partOf = (place) => `condition ${place + 2} of ${title}`;
  const [first, others] = [comparison(own, title, table), (own.also ?? []).map((part, place) => comparison(part, partOf(place), table))];
  return {
    kind: own.kind,
    controls: [select(kinds, { ...bind(own, "kind"), "aria-label": `Class of ${title}` }), "if", first.controls],
    further: others.map(({ controls }, place) => ["and", controls, button("Remove", () => own.also.splice(place, 1), "small", `Remove ${partOf(place)}`)]),
    condition: () => [first, ...others].map(({ condition }) => condition()).join(" and "),
  };
}

function comparison(own, title, table) {
  const names = table?.columns.map(({ name }) => name) ?? [];
  const facts = names.includes(own.column) && answer(`/datasets/${table.id}/levels`, { column: own.column });
  const relation = bind(own, "relation", facts ? RELATIONS[facts.kind][0][0] : "");
  const valued = facts && !relation.value.startsWith("is ");
  const named = (part) => ({ "aria-label": `${part} of ${title}` });
  const column = { value: own.column ?? "", set: (name) => Object.assign(own, { column: name, relation: undefined, value: undefined }) };

  function condition() {
    if (own.column && !names.includes(own.column)) throw new Error(`${table?.name ?? "The table"} has no column ${own.column}, which ${title} reads.`);
    if (!facts || (valued && !own.value)) throw new Error(`Finish ${title}, or remove it.`);
    const value = valued && (facts.kind === "number" ? numberIn(own.value) : JSON.stringify(own.value));
    return `${inFormula(own.column)} ${relation.value}${valued ? ` ${value}` : ""}`;
  }

  function valueControl() {
    const control = { ...bind(own, "value"), ...named("Value") };
    if (facts.kind !== "category") return input({ ...control, type: facts.kind === "date" ? "date" : "text", class: facts.kind === "date" ? "" : "short" });
    return select([["", "Choose a value"], ...facts.levels.map(([level, rows]) => [level, `${level} (${figure(rows)})`])], control);
  }

  const controls = [
    select([["", "Choose a column"], ...names], { ...column, ...named("Column") }),
    facts && select(RELATIONS[facts.kind], { ...relation, ...named("Test") }),
    valued && valueControl(),
  ];
  return { controls, condition };
}

const inFormula = (name) => (/^[A-Za-z_]\w*$/.test(name) && !/^(and|or|is|not|missing|in|by|class)$/.test(name) ? name : JSON.stringify(name));

// For a dataset that outcomes or a reject inference made.
export function madeCard({ path, dataset: { made, name }, datasets }) {
  const section = made?.details.section ?? made?.details.comparison;
  if (!section) return null;
  const [first, ...others] = section.grids;
  const labelled = made.kind === "outcomes";
  const again = h("a.button", { href: `#/${labelled ? "outcomes" : "datasets"}/${made.dataset}` }, labelled ? "Define it anew" : "The accepted alone");
  return card(labelled ? "How the target was made" : "How the declined got their outcomes",
    notes(section),
    h(labelled ? "div.plots" : "div.stack", {}, grid(first), section.charts.map(chart)),
    others.length > 0 && folded(labelled ? "Vintages and roll rates" : "By score band", false, others.map(grid)),
    actions(
      button("Download the rows", () => download(`${path}/download`, { format: "csv" }, name)),
      labelled && button("Download those left out", () => download(`${path}/excluded`, { format: "csv" }, `${name} left out`)),
      datasets.some(({ id }) => id === made.dataset) && again,
    ),
  );
}
