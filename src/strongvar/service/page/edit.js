// Changing a model by hand. Each change is tried at once for its cost, and all are saved together as a new version.

import { get, send } from "./api.js";
import { binsEditor } from "./bins.js";
import { entry, numberIn } from "./format.js";
import { draftOf, signing } from "./saving.js";
import { alertWith, bind, inTurn } from "./state.js";
import { actions, button, card, field, fields, form, h, hint, input, notices, select } from "./ui.js";
import { costTable } from "./versions.js";

const BLANKS = [["", "As fitted"], ["neutral", "Neutral: as the average row"], ["capped", "No better than neutral"], ["worst", "As the worst bin"]];
const DIRECTIONS = [["0", "Free"], ["1", "Rises with it"], ["-1", "Falls with it"]];
// Pressing Save also ends the typing in a field. A refusal as recent as this has not been read yet.
const UNREAD_MILLISECONDS = 1000;

const bare = (text) => text.replace(/[\s"]/g, "");
const put = (changes, part, name, value) => (changes[part] = { ...changes[part], [name]: value });
const filled = (object) => Object.fromEntries(Object.entries(object).filter(([, value]) => value && Object.keys(value).length));

export async function editTab({ model, path, datasets, family }) {
  if (!datasets.some(({ id }) => id === model.dataset)) return () => hint("An edit needs the rows of the fit, and that dataset was deleted. Refit on a file first.");
  const [fitted, scales] = await Promise.all([get(`${path}/tables`), get(`${path}/scales`)]);
  // Each step has all the `changes` so far, and any `note` on what it cost. The service has accepted every one.
  const kept = await draftOf(model, "edit", { steps: [], variable: "", formula: "" });
  const [signed, queued, bins] = [signing(model, kept, family), inTurn(), binsEditor(model.kind === "scorecard")];
  const previews = new Map([["{}", { ...fitted, edits: [] }]]);
  const changesNow = () => kept.steps.at(-1)?.changes ?? {};
  let refusal = { at: 0 };

  async function preview(changes) {
    const key = JSON.stringify(changes);
    if (!previews.has(key)) previews.set(key, await send("POST", `${path}/edit/preview`, { changes }));
    return previews.get(key);
  }

  // `alter` gets a copy of the changes so far and their variables, and may give a note. A refused change is not kept.
  const change = (alter) => queued(async () => {
    try {
      const draft = structuredClone(changesNow());
      const { note } = (await alter(draft, (await preview(changesNow())).variables)) ?? {};
      await preview(filled(draft));
      if (JSON.stringify(filled(draft)) !== JSON.stringify(changesNow())) kept.steps.push({ changes: filled(draft), note });
      alertWith(null);
    } catch (error) {
      refusal = { at: Date.now(), error };
      alertWith(error.message);
    }
  });

  // Points by hand stay with every bin that is still there.
  const rebin = (name, binsOf) => change(async (changes, variables) => {
    const own = (all) => all.find((variable) => variable.name === name);
    const points = Object.entries(entry(changes.points, name) ?? {});
    put(changes, "bins", name, binsOf(own(variables)));
    if (!points.length) return;
    delete changes.points[name];
    const labels = own((await preview(filled(structuredClone(changes)))).variables).bins.map(({ label }) => label);
    const [staying, gone] = [true, false].map((there) => points.filter(([label]) => labels.includes(label) === there));
    if (staying.length) put(changes, "points", name, Object.fromEntries(staying));
    if (gone.length) return { note: `${name} no longer has ${gone.map(([label, value]) => `the bin ${label}, which you set to ${value}`).join(", or ")}. Undo brings that back.` };
  });

  const drop = (name) => change((changes) => {
    for (const part of ["bins", "points", "monotone"]) delete changes[part]?.[name];
    const others = changes.add?.filter((text) => bare(text) !== bare(name));
    if (others?.length < changes.add?.length) changes.add = others;
    else changes.drop = [...(changes.drop ?? []), name];
  });

  async function add() {
    const text = kept.formula.trim();
    await change((changes) => (changes.add = [...(changes.add ?? []), text]));
    if (changesNow().add?.includes(text)) Object.assign(kept, { formula: "", variable: text });
  }

  const undo = () => queued(async () => {
    await preview(kept.steps.at(-2)?.changes ?? {}).finally(() => kept.steps.pop());
  });

  function save() {
    const pressed = Date.now();
    return queued(() => {
      if (refusal.at > pressed - UNREAD_MILLISECONDS) throw refusal.error;
      return signed.save({ changes: changesNow() });
    });
  }

  function variableEditor(variable) {
    const { name, sentence, direction, cuts } = variable;
    // A change may reorder the variables, and the one that is being edited must stay in view.
    const here = (work) => (...given) => work(((kept.variable = name), name), ...given);
    const setPoints = here((_, label, text) => change((changes) => put(changes, "points", name, { ...entry(changes.points, name), [label]: numberIn(text) })));
    const setWay = here((_, way) => change((changes) => put(changes, "monotone", name, Number(way))));
    return [
      h("div.spread", {}, h("h2", {}, name), button("Drop this variable", () => drop(name))),
      hint(sentence),
      h("div.stack", { key: name }, bins(variable, entry(scales, name), here(rebin), setPoints)),
      cuts && model.outcome.classes.length <= 2 && fields(field(model.outcome.classes.length ? "The risk" : "The prediction", select(DIRECTIONS, { value: String(direction), set: setWay }))),
    ];
  }

  await preview(changesNow()).catch((error) => alertWith(error.message));
  return () => {
    const shown = previews.get(JSON.stringify(changesNow()));
    const { variables, edits } = shown ?? { variables: [], edits: [] };
    const variable = variables.find(({ name }) => name === kept.variable) ?? variables.find(({ name }) => bare(name) === bare(kept.variable)) ?? variables[0];
    const link = ({ name }) => h(name === variable.name ? "button.row.current" : "button.row", { key: name, type: "button", "aria-label": `Variable ${name}`, onclick: () => (kept.variable = name) }, name);
    const blanks = select(BLANKS, { value: changesNow().blanks ?? "", set: (value) => change((changes) => void (changes.blanks = value)) });
    const nothing = shown ? "Nothing is changed yet. Each change shows its cost on held-out rows here." : "Your earlier changes could not be tried again. Reload, or undo them.";
    return h("div.page", {},
      h("div.editing", {},
        card("Variables",
          h("div", {}, variables.map(link)),
          form(add, field("Add a column or a formula", input({ ...bind(kept, "formula"), placeholder: "debt / income", required: true })), h("button", {}, "Add")),
          field("Missing values and special codes", blanks, "An applicant can leave an answer out."),
        ),
        card(null, variable && variableEditor(variable)),
      ),
      card(null, signed.fields()),
      h("section.card.docked", {},
        h("div.spread", {}, h("h2", {}, "Your changes"), actions(edits.length > 0 && button("Save as a new version", save, "primary"), kept.steps.length > 0 && button("Undo", undo))),
        h("div.stack", { "aria-live": "polite" }, notices([kept.steps.at(-1)?.note].filter(Boolean)), edits.length ? costTable(edits.toReversed()) : hint(nothing)),
      ),
    );
  };
}
