// Changing a model by hand. Each change is tried at once for its cost, and all are saved together as a new version.

import { get, send, startJob } from "./api.js";
import { binsEditor } from "./bins.js";
import { acting, alertWith, button, card, draft, entry, field, figure, fill, h, hint, percent, redraw, select, signed, table } from "./dom.js";

const BLANKS = [["", "As fitted"], ["neutral", "Neutral: as the average row"], ["capped", "No better than neutral"], ["worst", "As the worst bin"]];
const DIRECTIONS = [["0", "Free"], ["1", "Rises with it"], ["-1", "Falls with it"]];

const bare = (text) => text.replace(/[\s"]/g, "");

export function costTable(edits) {
  const rates = edits.some((edit) => "approval_rate_before" in edit) ? { approval_rate: "#Approved", bad_rate: "#Bad rate" } : {};
  const moved = (edit, rate) => (`${rate}_before` in edit ? `${percent(edit[`${rate}_before`])} to ${percent(edit[`${rate}_after`])}` : "");
  const cost = ({ metric, sample, before, after, reach }) =>
    before === undefined ? ["", "", ""] : [`${metric}, ${sample}`, figure(after), `${signed(after - before)} ± ${figure(reach)}`];
  const rows = edits.map((edit) => [edit.edit, ...cost(edit), ...Object.keys(rates).map((rate) => moved(edit, rate))]);
  return table(["Change", "Measured by", "#After", "#Difference", ...Object.values(rates)], rows, "flowing");
}

export async function editTab(model, path, datasets) {
  if (!datasets.some(({ id }) => id === model.dataset)) return hint("An edit needs the rows of the fit, and that dataset was deleted. Refit on a file first.");
  const [fitted, scales] = await Promise.all([get(`${path}/tables`), get(`${path}/scales`)]);
  const kept = draft(`edit ${model.id}`);
  // Each state that the service accepted, the latest last. The first is the model as it is.
  const states = [{ changes: {}, ...fitted, edits: [] }];
  const now = () => states.at(-1);
  const [costs, list, editor, whole] = [h("div.stack", { "aria-live": "polite" }), h("div"), h("div.stack"), h("div")];
  let [chosen, turn] = [kept.get("variable"), Promise.resolve()];

  // `alter` gets a copy of the changes so far. What the service refuses is undone on the screen.
  function change(alter) {
    page.setAttribute("aria-busy", "true");
    const mine = (turn = turn.then(async () => {
      const changes = structuredClone(now().changes);
      alter(changes);
      for (const [name, value] of Object.entries(changes)) if (!value || !Object.keys(value).length) delete changes[name];
      try {
        const empty = !Object.keys(changes).length;
        states.push(empty ? states[0] : { changes, ...(await send("POST", `${path}/edit/preview`, { changes })) });
        alertWith(null);
      } catch (error) {
        alertWith(error.message);
      }
      if (turn === mine) draw();
    }));
    return mine;
  }

  function draw() {
    const { changes, variables, edits } = now();
    const variable = variables.find(({ name }) => name === chosen) ?? variables.find(({ name }) => bare(name) === bare(chosen ?? "")) ?? variables[0];
    chosen = variable?.name; // A change may reorder them.
    page.removeAttribute("aria-busy");
    kept.set("changes", changes);
    fill(costs, edits.length ? costTable(edits.toReversed()) : hint("Nothing is changed yet. Each change shows its cost on held-out rows here."));
    actions.hidden = states.length === 1;
    redraw(list, variables.map(({ name }) => h(name === variable.name ? "button.row.current" : "button.row", {
      type: "button",
      "aria-label": `Variable ${name}`,
      onclick: () => draw(kept.set("variable", (chosen = name))),
    }, name)));
    redraw(editor, variable && variableEditor(variable, model, entry(scales, variable.name), change));
    const onchange = ({ target: { value } }) => change((next) => (next.blanks = value));
    redraw(whole, field("Missing values and special codes", select(BLANKS, changes.blanks ?? "", { onchange }), "An applicant can leave an answer out."));
  }

  const formula = h("input", { placeholder: "debt / income", required: true });
  const adding = h("form", { onsubmit: acting(async () => {
    const text = (chosen = formula.value.trim());
    await change((next) => (next.add = [...(next.add ?? []), text]));
    if (now().changes.add?.includes(text)) formula.value = "";
  }) }, field("Add a column or a formula", formula), h("button", {}, "Add"));
  const actions = h("div.actions", {},
    button("Save as a new version", async () => {
      await turn;
      if (!document.getElementById("alert").hidden) return; // A change was refused just now, and the user should see that.
      await startJob(`${path}/edit`, { changes: now().changes });
      kept.clear();
    }, "primary"),
    button("Undo", () => turn.then(() => draw(states.length > 1 && states.pop()))),
  );
  const page = h("div.page", {},
    h("div.editing", {}, card("Variables", list, adding, whole), card(null, editor)),
    h("section.card.docked", {}, h("div.spread", {}, h("h2", {}, "Your changes"), actions), costs),
  );
  const earlier = kept.get("changes") ?? {};
  if (Object.keys(earlier).length) await change((next) => Object.assign(next, earlier));
  else draw();
  return page;
}

function variableEditor(variable, model, scale, change) {
  const { name, sentence, direction, cuts } = variable;
  const put = (changes, part, value) => (changes[part] = { ...changes[part], [name]: value });
  const drop = button("Drop this variable", () => change((changes) => {
    for (const part of ["bins", "points", "monotone"]) delete changes[part]?.[name];
    const others = changes.add?.filter((text) => bare(text) !== bare(name));
    if (others?.length < changes.add?.length) changes.add = others;
    else changes.drop = [...(changes.drop ?? []), name];
  }));
  const onchange = ({ target: { value } }) => change((changes) => put(changes, "monotone", Number(value)));
  const rebin = (bins) => change((changes) => {
    put(changes, "bins", bins);
    delete changes.points?.[name];
  });
  const setPoints = (label, value) => change((changes) => put(changes, "points", { ...entry(changes.points, name), [label]: value }));
  const way = model.outcome.classes.length ? "The risk" : "The prediction";
  return [
    h("div.spread", {}, h("h2", {}, name), drop),
    hint(sentence),
    binsEditor(variable, scale, model.kind === "scorecard", rebin, setPoints),
    cuts && model.outcome.classes.length <= 2 && h("div.fields", {}, field(way, select(DIRECTIONS, String(direction), { onchange }))),
  ];
}
