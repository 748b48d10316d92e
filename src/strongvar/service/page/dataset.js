// The second step: how the columns were understood, corrections, the target and the method.

import { get, remove, send, startJob } from "./api.js";
import { columnsCard } from "./columns.js";
import { alertWith, button, card, count, fill, h, heading, notices, redraw, released, when } from "./dom.js";
import { eventsCard } from "./events.js";
import { filesCard } from "./files.js";
import { methodCard } from "./method.js";
import { targetFields } from "./target.js";

export async function datasetView(id) {
  const path = `/datasets/${id}`;
  let [dataset, methods, datasets, models] = await Promise.all([path, "/methods", "/datasets", "/models"].map((list) => get(list)));
  const [target, warnings] = [h("div"), h("div")];
  // Corrections that the service refused, by their control's name. They stay on the screen, and stop a job.
  const refused = new Map();
  const columns = columnsCard(correct, refused);
  let saved = Promise.resolve();

  // Corrections take turns, since each is worked out from the settings that the last one left.
  function correct(changesTo, control) {
    page.setAttribute("aria-busy", "true");
    const mine = (saved = saved.then(async () => {
      await released();
      try {
        dataset = await send("PATCH", path, changesTo(dataset.settings));
        refused.delete(control);
        if (!refused.size) alertWith(null);
      } catch (error) {
        refused.set(control, error.message);
        alertWith(`${control}: ${error.message}`);
      }
      if (saved === mine) draw();
    }));
  }

  function draw() {
    page.removeAttribute("aria-busy");
    redraw(target, targetFields(dataset, correct));
    fill(warnings, notices(dataset.notices));
    columns.draw(dataset);
  }

  async function start(kind, settings, name) {
    await saved;
    for (const [control, message] of refused) throw new Error(`${control}: ${message}. Correct or undo that first.`);
    if (dataset.settings.target === undefined) throw new Error("First choose the column to predict.");
    const faulty = dataset.columns.find((column) => column.problem);
    if (faulty) throw new Error(`First correct ${faulty.name}: ${faulty.problem}`);
    if (events.unfinished()) throw new Error("A table of events is chosen, but not added: add it, or choose none.");
    await startJob("/jobs", { dataset: dataset.id, kind, settings, name });
  }

  const events = eventsCard(() => dataset, datasets, correct);
  const files = dataset.parts.length > 1 ? ` from ${dataset.parts.length} files` : "";
  const summary = `${count(dataset.rows, "row")}${files}, ${count(dataset.columns.length, "column")}, added ${when(dataset.created)}`;
  const page = h("div.page", {},
    heading(dataset.name, summary, button("Delete", () => remove(path, "Delete this dataset? Its models stay, but can no longer be edited on it."))),
    card("What to predict", target),
    warnings,
    columns.element,
    filesCard(() => dataset),
    events.element,
    methodCard(dataset, methods, models, start),
  );
  draw();
  return page;
}
