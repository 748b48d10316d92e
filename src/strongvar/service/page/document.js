// The model's documentation as a Word file, with the modeller's own notes.

import { call, download, inquiry, save } from "./api.js";
import { fileStem } from "./reviews.js";
import { bind, draft } from "./state.js";
import { actions, button, card, field, h, hint, input, notices } from "./ui.js";
import { titleOf } from "./words.js";

export async function documentCard({ model, path, datasets }) {
  // Notes are written over several versions, so all of those share them.
  const kept = draft(`notes ${model.family}`);
  const state = { open: Boolean(kept.text), warning: null };

  async function write(notes) {
    state.warning = await download(`${path}/document`, {}, fileStem(model), { notes, title: titleOf(model) });
  }

  async function read({ target }) {
    const [file] = target.files;
    const text = file && (await file.text());
    target.value = "";
    if (file && (!kept.text || confirm(`Replace the notes here with those of ${file.name}?`))) kept.text = text;
  }

  return () => {
    if (!datasets.some(({ id }) => id === model.dataset)) return hint("The Word document needs the rows of the fit, and that dataset was deleted.");
    if (!state.open) return h("div.spread", {}, hint("The report's figures with your own text, to finish and sign."), button("Write the Word document", () => (state.open = true)));
    const empty = inquiry(`${path}/document/notes`, {}, async (address) => (await call("GET", address)).text());
    const notes = bind(kept, "text", empty.value);
    return card("The Word document",
      field("Notes", input({ ...notes, tag: "textarea", rows: 14, disabled: !kept.text && empty.value === undefined }), "Write under each line that starts with #. The service does not keep the notes: download them before you close this tab."),
      actions(
        button("Download the Word document", () => write(notes.value), "primary"),
        button("Download the notes", () => save(new Blob([notes.value]), "notes.md")),
        h("label.check", {}, "Or read notes from", h("input", { type: "file", "aria-label": "File of notes", onchange: read })),
      ),
      notices([empty.error, state.warning].filter(Boolean)),
    );
  };
}
