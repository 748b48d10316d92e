// Choosing where to approve, on the curve of the bad rate or of the profit.

import { get, startJob } from "./api.js";
import { acting, button, card, draft, field, figure, fill, h, hint, notices, percent, tile } from "./dom.js";
import { rowsPicker } from "./reviews.js";

export async function cutoffTab(model, path, datasets) {
  const typed = draft(`cutoff ${model.id}`);
  const [gain, loss] = ["gain", "loss"].map((name) => typed.bind(name, h("input", { placeholder: "An amount, or a column", onchange: acting(load) })));
  const body = h("div.stack");
  const rows = rowsPicker(model, datasets, load);
  let turn = 0;

  async function load() {
    const [mine, stakes] = [++turn, gain.value && loss.value ? { gain: gain.value.trim(), loss: loss.value.trim() } : {}];
    const save = async ({ cutoff }) => {
      await startJob(`${path}/edit`, { dataset: rows.query().dataset, history: rows.histories(), cutoff: { score: cutoff, ...stakes } });
      typed.clear();
    };
    const found = await get(`${path}/cutoffs`, { ...rows.query(), ...stakes }).catch((error) => ({ notes: [error.message] }));
    if (mine === turn) fill(body, notices(found.notes), found.curve && chooser(found, typed, save));
  }

  if (datasets.length) await load();
  const fields = h("div.fields", {}, rows.fields, field("A good loan earns", gain), field("A bad loan costs", loss));
  return card("Cut-off", hint("Approving more lets more bad loans in. With a gain and a loss, the profit shows too."), fields, rows.another, body);
}

function chooser({ curve: all, points, chosen }, typed, save) {
  const curve = all.filter((row) => row.cutoff !== null);
  const nearest = (rate) => curve.reduce((best, row, at) => (Math.abs(row.approval_rate - rate) < Math.abs(curve[best].approval_rate - rate) ? at : best), 0);
  const slider = h("input", { type: "range", min: 0, max: curve.length - 1, oninput: () => show(slider.valueAsNumber) });
  const tiles = h("div.tiles", { "aria-live": "polite" });
  const best = curve.findIndex((row) => row.note === "most profit");
  const pick = (rate) => show(nearest(rate));
  const plots = [plot(curve, "bad_rate", "Bad rate of the approved", percent, pick)];
  if (curve[0].profit !== null) plots.push(plot(curve, "profit", "Profit for each applicant", (value) => figure(value, 2), pick));

  function show(at) {
    const row = curve[at];
    slider.value = at;
    slider.setAttribute("aria-valuetext", `${percent(row.approval_rate)} approved`);
    typed.set("rate", row.approval_rate);
    for (const { mark } of plots) mark(row);
    fill(tiles,
      tile(points ? "Approve from points" : "Approve up to probability", String(row.cutoff)),
      tile("Approved", percent(row.approval_rate)),
      tile("Bad rate, approved", percent(row.bad_rate)),
      row.declined_bad_rate !== null && tile("Bad rate, declined", percent(row.declined_bad_rate)),
      row.profit !== null && tile("Profit for each applicant", figure(row.profit, 2)),
    );
  }

  show(nearest(typed.get("rate") ?? chosen?.approval_rate ?? 0.8));
  return [
    h("div.plots", {}, plots.map(({ element }) => element)),
    field("Share to approve", slider),
    tiles,
    h("div.actions", {}, button("Save as a new version", () => save(curve[slider.valueAsNumber]), "primary"), best >= 0 && button("Go to the most profit", () => show(best))),
  ];
}

function shape(name, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return element;
}

function roundTicks(low, high) {
  const rough = (high - low || 1) / 5;
  const step = [1, 2, 5, 10].map((digit) => digit * 10 ** Math.floor(Math.log10(rough))).find((size) => size >= rough);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, at) => (first + at) * step);
}

// One measure by the approval rate. `pick` gets the rate under the pointer.
function plot(curve, measure, title, written, pick) {
  const [left, right, top, bottom] = [56, 400, 10, 190];
  const values = curve.map((row) => row[measure]);
  const ticks = roundTicks(Math.min(0, ...values), Math.max(0, ...values));
  const [low, high] = [ticks[0], ticks.at(-1)];
  const x = (rate) => left + rate * (right - left);
  const y = (value) => bottom - ((value - low) / (high - low || 1)) * (bottom - top);
  const [rule, dot] = [shape("line", { class: "chosen", y1: top, y2: bottom }), shape("circle", { r: 5 })];
  const svg = shape("svg", { viewBox: "0 0 420 230", role: "img", "aria-label": `${title}, by the share approved` });
  const steps = [0, 0.25, 0.5, 0.75, 1];
  svg.append(
    ...ticks.flatMap((value) => [
      shape("line", { x1: left, x2: right, y1: y(value), y2: y(value) }),
      shape("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, written(value)),
    ]),
    ...steps.map((rate) => shape("text", { x: x(rate), y: bottom + 16, "text-anchor": "middle" }, `${100 * rate}%`)),
    shape("text", { x: x(0.5), y: bottom + 34, "text-anchor": "middle" }, "Share approved"),
    shape("polyline", { points: curve.map((row) => `${x(row.approval_rate)},${y(row[measure])}`).join(" ") }),
    rule,
    dot,
  );
  svg.onpointerdown = svg.onpointermove = ({ buttons, clientX, clientY }) => {
    if (buttons) pick((new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse()).x - left) / (right - left));
  };

  function mark(row) {
    for (const [element, key] of [[rule, "x1"], [rule, "x2"], [dot, "cx"]]) element.setAttribute(key, x(row.approval_rate));
    dot.setAttribute("cy", y(row[measure]));
  }

  return { element: h("figure", {}, h("figcaption", {}, title), svg), mark };
}
