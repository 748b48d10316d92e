// A model in service: the drift of its traffic, and new versions from further rows.

import { call, get, go, send } from "./api.js";
import { badge, button, card, count, figure, fill, h, hint, percent, table, when } from "./dom.js";
import { dropZone } from "./upload.js";

const STATUS = { stable: "good", watch: "doubtful", shifted: "failed" };

export async function monitorTab(model, path) {
  const [drift, models, datasets] = await Promise.all([get(`${path}/drift`), get("/models"), get("/datasets")]);
  const versions = models.filter((other) => other.family === model.family).reverse();
  const rows = versions.map(({ id, version, rows, created }) => [h("a", { href: `#/models/${id}` }, `Version ${version}`), h("code", {}, id), when(created), figure(rows)]);
  return [
    driftCard(drift, path),
    refitCard(model, path, datasets.find((dataset) => dataset.id === model.dataset)),
    card("Versions", table(["Version", "Id", "Made", "#Rows"], rows)),
  ];
}

function driftCard({ rows, scores, variables }, path) {
  if (!rows) return card("Drift", hint("No program has sent records to this model yet. Those that you try here, and files that you score, do not count."));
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
  return card("Drift", h("div.spread", {}, summary, reset), table(["Score or variable", "#PSI", "Status"], measures));
}

function refitCard(model, path, dataset) {
  const refit = button("Refit", async () => go(`/jobs/${(await send("POST", `${path}/refit`, { dataset: dataset?.id })).id}`), "primary");
  const [status, zone] = [h("div.spread"), h("div")];

  function draw(now) {
    dataset = now;
    const text = dataset ? `${dataset.name} has ${count(dataset.rows, "row")}; this version learned from ${figure(model.rows)}.` : "This model's dataset was deleted. Add a file of labelled rows to refit on.";
    fill(status, h("p", {}, text), dataset && refit);
    fill(zone, dropZone(dataset ? `/datasets/${dataset.id}/rows` : "/datasets", draw));
  }

  draw(dataset);
  return card("Refit", hint("Add newly labelled rows, then refit. The variables stay, and their tables move as far as the rows warrant, in a new version. This one goes on serving."), zone, status);
}
