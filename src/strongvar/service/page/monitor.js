// A model in service: the drift of a file or of its traffic, and new versions from further rows.

import { call, get, go, startJob } from "./api.js";
import { isLeftOut } from "./corrections.js";
import { count, entry, figure, percent } from "./format.js";
import { columnChoice, fileStem, reviewForm, rowsPicker } from "./reviews.js";
import { draftOf } from "./saving.js";
import { bind } from "./state.js";
import { badge, button, card, field, fields, folded, h, hint, notices, table } from "./ui.js";
import { moreRows, newDataset } from "./upload.js";
import { versionsCard } from "./versions.js";

const STATUS = { stable: "good", watch: "doubtful", shifted: "failed" };

export async function monitorTab({ model, path, datasets, family }) {
  const [drift, file, refit] = await Promise.all([get(`${path}/drift`), fileCard(model, path, datasets), refitCard(model, path, datasets)]);
  return () => [file(), driftCard(drift, path), refit(), versionsCard(model, family, datasets)];
}

async function fileCard(model, path, datasets) {
  const kept = await draftOf(model, "monitor");
  const rows = rowsPicker(model, datasets, kept, "Check another file");
  const query = () => ({ ...rows.query(), time_column: kept.time || null, id_column: kept.id || null });
  const review = reviewForm({ action: "Check", title: "Monitoring", path: `${path}/monitoring`, stem: fileStem(model), kept, query });
  return () => card("Check a file",
    hint(`How far its rows lie from the training rows. If it has the column ${model.settings.target}, also how well the model did on them.`),
    review(
      fields(
        rows.fields(),
        field("Periods by", columnChoice(rows.columns(), bind(kept, "time"), "No periods", ({ kind, role }) => kind === "date" || role === "time_column")),
        model.grades.length > 0 && field("Moves between grades, by the id", columnChoice(rows.columns(), bind(kept, "id"), "None")),
      ),
      rows.another(),
    ),
  );
}

function driftCard({ rows, scores, variables }, path) {
  if (!rows) return card("Drift of the traffic", hint("No program has sent records to this model yet. Those that you try here, and files that you score, do not count."));
  const measures = [...scores, ...variables.toSorted((a, b) => b.psi - a.psi)].map(({ name, psi, status, bands }) => [
    folded(name, false, table(["Band", "#Training", "#Now"], bands.map((band) => [band.band, percent(band.training), percent(band.now)]))),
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

async function refitCard(model, path, datasets) {
  const kept = await draftOf(model, "refit", { dataset: model.dataset });
  const own = () => datasets.find(({ id }) => id === kept.dataset);

  function taken(dataset) {
    kept.dataset = dataset.id;
    if (own()) Object.assign(own(), dataset);
    else datasets.push(dataset);
    zone = moreRows(dataset.id, taken);
  }

  let zone = own() ? moreRows(kept.dataset, taken) : newDataset(taken);
  return () => {
    const dataset = own();
    const text = dataset ? `${dataset.name} has ${count(dataset.rows, "row")}; this version learned from ${figure(model.rows)}.` : "This model's dataset was deleted. Add a file of labelled rows to refit on.";
    const conflicts = dataset ? disagreements(model, dataset) : [];
    return card("Refit",
      hint("Add newly labelled rows, then refit. The variables stay, and their tables move as far as the rows warrant, in a new version. This one goes on serving."),
      h("div", {}, zone()),
      notices(conflicts),
      h("div.spread", {}, h("p", {}, text), dataset && !conflicts.length && button("Refit", () => startJob(`${path}/refit`, { dataset: dataset.id }), "primary")),
    );
  };
}

// A refit reads the columns as the model does, so it cannot follow corrections that were made since.
function disagreements({ columns, settings: fitted }, { settings }) {
  return columns.flatMap(({ name, special }) => {
    const newly = (list) => settings[list]?.includes(name) && !fitted[list]?.includes(name);
    if (isLeftOut(name, settings) && !isLeftOut(name, fitted)) return [`The dataset now leaves out ${name}, which this model reads: drop it under Edit, or fit anew.`];
    const recoded = entry(settings.special, name)?.some((code) => typeof code === "number" && !special.includes(code));
    return recoded || ["categorical", "numeric", "text"].some(newly) ? [`The dataset now reads ${name} otherwise than this model does: undo that, or fit anew.`] : [];
  });
}
