// Scoring one record by hand. It does not count as traffic.

import { get, send } from "./api.js";
import { acting, bar, card, draft, field, figure, fill, h, hint, percent, signed, table, tile } from "./dom.js";
import { eventOf, plain } from "./words.js";

export async function recordTab(model, path) {
  const levels = new Map(Object.entries(await get(`${path}/levels`)));
  const typed = draft(`record ${model.family}`);
  const entries = model.columns.map(({ name, examples }, at) => ({
    name,
    input: typed.bind(name, h("input", { value: examples[0] ?? "", list: `levels-${at}`, autocomplete: "off" })),
    offered: h("datalist", { id: `levels-${at}` }, (levels.get(name) ?? []).map((value) => h("option", { value }))),
    reading: h("small"),
  }));
  const result = h("div.stack", { "aria-live": "polite" }, hint("The score appears here."));
  const resultCard = card("Result", result);
  let turn = 0;

  function oninput({ target }) {
    turn++;
    fill(entries.find(({ input }) => input === target).reading);
    fill(result, hint("Press Score for this record's result."));
  }

  const onsubmit = acting(async () => {
    const mine = ++turn;
    const found = await send("POST", `${path}/explain`, Object.fromEntries(entries.map(({ name, input }) => [name, input.value.trim() || null])));
    if (mine !== turn) return;
    const readings = new Map(Object.entries(found.readings));
    const doubts = entries.flatMap(({ name, reading }) => {
      const { as, doubt, refused } = readings.get(name);
      const fault = refused ? plain(refused) : doubt;
      reading.className = fault ? "problem" : "";
      fill(reading, refused ? fault : `Read as ${as}${doubt && `: ${doubt}`}`);
      return fault ? [h("li", {}, refused ? `${name}: ${fault}` : `${name} is ${as}: ${doubt}`)] : [];
    });
    fill(result, doubts.length > 0 && h("ul.notices", {}, doubts), found.outputs && [answer(found.outputs, model), lineByLine(found, model)]);
    resultCard.scrollIntoView({ block: resultCard.offsetLeft > form.offsetLeft ? "nearest" : "start" });
  });
  const fields = entries.map(({ name, input, offered, reading }) => h("div", {}, field(name, input), offered, reading));
  const form = h("form", { onsubmit, oninput }, hint("Leave a field empty for a missing value."), h("div.fields.tight", {}, fields), h("button.primary", {}, "Score"));
  return h("div.pair", {}, card("Record", form), resultCard);
}

function answer(outputs, model) {
  const { outcome: { classes, event }, settings: { target }, cutoff } = model;
  const tiles = classes.length > 2
    ? classes.map((name, at) => tile(`Probability that ${eventOf(model, name)}`, percent(Object.values(outputs)[at])))
    : [classes.length ? tile(`Probability that ${eventOf(model)}`, percent(outputs.probability)) : tile(`Predicted ${target}`, figure(outputs.value))];
  if (outputs.points !== undefined) tiles.unshift(tile("Points", figure(outputs.points)));
  if (cutoff !== null) tiles.push(tile(`At the cut-off of ${cutoff}`, outputs.label === event ? "Decline" : "Approve"));
  const reasons = [1, 2, 3, 4].map((at) => [outputs[`reason_${at}`], outputs[`reason_code_${at}`]]).filter(([words]) => words);
  const listed = h("ol.reasons", {}, reasons.map(([words, code]) => h("li", {}, words, code && ` (${code})`)));
  return [h("div.tiles", {}, tiles), reasons.length > 0 && h("div", {}, h("h3", {}, `Reasons that point to ${eventOf(model)}`), listed)];
}

function lineByLine({ base, lines, outputs }, { kind, outcome: { classes } }) {
  const points = kind === "scorecard";
  const values = (line) => (points ? [line.points] : line.contributions);
  const titles = points ? ["#Points"] : classes.length > 2 ? classes.map((name) => `#${name}`) : [classes.length ? "#Log-odds" : "#Effect"];
  const largest = Math.max(...lines.map((line) => Math.abs(values(line)[0])));
  const rows = lines.map((line) => [
    [h("code", {}, line.variable), h("small", {}, line.bin)],
    ...values(line).map((value) => signed(value, 3)),
    titles.length === 1 && bar(values(line)[0], largest, points ? -1 : 1),
  ]);
  const totals = points ? [outputs.points] : base.contributions.map((start, at) => lines.reduce((sum, line) => sum + line.contributions[at], start));
  const edge = (title, numbers) => [h("b", {}, title), ...numbers.map((value) => h("b", {}, figure(value, 3))), ""];
  return table(["Variable and bin", ...titles, ""], [edge("Base", values(base)), ...rows, edge("Total", totals)]);
}
