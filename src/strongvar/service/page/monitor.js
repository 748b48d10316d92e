// A model in service: the drift of a file or of its traffic, and new versions from further rows.

import { call, get, go, startJob } from "./api.js";
import { badge, button, card, count, entry, field, figure, fill, h, hint, notices, percent, select, table, when } from "./dom.js";
import { fileStem, refill, reviewForm, rowsPicker } from "./reviews.js";
import { moreRows, newDataset } from "./upload.js";
import { headline } from "./words.js";

const STATUS = { stable: "good", watch: "doubtful", shifted: "failed" };

export async function monitorTab(model, path, datasets) {
  const [drift, models] = await Promise.all([get(`${path}/drift`), get("/models")]);
  const rows = models.filter((other) => other.family === model.family).reverse().map((other) => [
    h("a", { href: `#/models/${other.id}` }, `Version ${other.version}`),
    when(other.created),
    figure(other.rows),
    headline(other),
    other.id !== model.id && h("a", { href: `#/compare/${model.id}/${other.id}` }, "Side by side"),
  ]);
  return [
    await fileCard(model, path, datasets),
    driftCard(drift, path),
    refitCard(model, path, datasets.find((dataset) => dataset.id === model.dataset)),
    card("Versions", table(["Version", "Made", "#Rows", "#On unseen rows", ""], rows)),
  ];
}

async function fileCard(model, path, datasets) {
  const time = select([]);
  const dated = (columns) => columns.filter(({ kind, role }) => kind === "date" || role === "time_column").map(({ name }) => name);
  const rows = rowsPicker(model, datasets, (columns) => refill(time, [["", "No periods"], ...dated(columns)]), "Check another file");
  await rows.load();
  const query = () => ({ ...rows.query(), time_column: time.value || null });
  return card("Check a file",
    hint(`How far its rows lie from the training rows. If it has the column ${model.settings.target}, also how well the model did on them.`),
    reviewForm({ action: "Check", title: "Monitoring", path: `${path}/monitoring`, stem: fileStem(model), query },
      h("div.fields", {}, rows.fields, field("Periods by", time)),
      rows.another,
    ),
  );
}

function driftCard({ rows, scores, variables }, path) {
  if (!rows) return card("Drift of the traffic", hint("No program has sent records to this model yet. Those that you try here, and files that you score, do not count."));
  const measures = [...scores, ...variables.sort((a, b) => b.psi - a.psi)].map(({ name, psi, status, bands }) => [
    h("details", {}, h("summary", {}, name), table(["Band", "#Training", "#Now"], bands.map((band) => [band.band, percent(band.training), percent(band.now)]))),
    figure(psi, 3),
    badge(status, STATUS[status] ?? "muted"),
  ]);
  const reset = button("Start counting anew", async () => {
    if (!confirm("Forget the traffic counted so far?")) return;
    await call("DELETE", `${path}/drift`);
    go(`${path}/monitor`);
  });
  const summary = hint(`${count(rows, "record")} scored so far, compared with the training rows by the population stability index.`);
  return card("Drift of the traffic", h("div.spread", {}, summary, reset), table(["Score or variable", "#PSI", "Status"], measures));
}

function refitCard(model, path, dataset) {
  const refit = button("Refit", () => startJob(`${path}/refit`, { dataset: dataset.id }), "primary");
  const [status, zone] = [h("div.stack"), h("div")];

  function draw(now) {
    dataset = now;
    const text = dataset ? `${dataset.name} has ${count(dataset.rows, "row")}; this version learned from ${figure(model.rows)}.` : "This model's dataset was deleted. Add a file of labelled rows to refit on.";
    const conflicts = dataset ? disagreements(model, dataset) : [];
    fill(status, notices(conflicts), h("div.spread", {}, h("p", {}, text), dataset && !conflicts.length && refit));
    fill(zone, dataset ? moreRows(dataset.id, draw) : newDataset(draw));
  }

  draw(dataset);
  return card("Refit", hint("Add newly labelled rows, then refit. The variables stay, and their tables move as far as the rows warrant, in a new version. This one goes on serving."), zone, status);
}

// A refit reads the columns as the model does, so it cannot follow corrections that were made since.
function disagreements({ columns, settings: fitted }, { settings }) {
  return columns.flatMap(({ name, special }) => {
    const newly = (list) => settings[list]?.includes(name) && !fitted[list]?.includes(name);
    if (newly("exclude") || newly("protected")) return [`The dataset now leaves out ${name}, which this model reads: drop it under Edit, or fit anew.`];
    const recoded = entry(settings.special, name)?.some((code) => typeof code === "number" && !special.includes(code));
    return recoded || ["categorical", "numeric", "text"].some(newly) ? [`The dataset now reads ${name} otherwise than this model does: undo that, or fit anew.`] : [];
  });
}
