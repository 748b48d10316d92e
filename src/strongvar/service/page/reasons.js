// The words and the code with which each reason goes into a letter.

import { download, get } from "./api.js";
import { fileStem } from "./reviews.js";
import { draftOf, signing } from "./saving.js";
import { bind } from "./state.js";
import { actions, button, card, form, h, hint, input, table } from "./ui.js";

export async function reasonsTab({ model, path, family }) {
  const [{ reasons }, kept] = await Promise.all([get(`${path}/tables`), draftOf(model, "reasons")]);
  const signed = signing(model, kept, family);
  const saved = ({ input: name, reason, code }) => ({ reason: reason === name ? "" : reason, code });
  const control = (row, part) => bind(kept, `${part} of ${row.input}`, saved(row)[part]);
  const changed = () => reasons.some((row) => ["reason", "code"].some((part) => control(row, part).value.trim() !== saved(row)[part]));

  function save() {
    if (!changed()) throw new Error("No words or codes are changed yet.");
    const given = reasons.map((row) => [row.input, ["reason", "code"].map((part) => [part, control(row, part).value.trim()]).filter(([, text]) => text)]);
    const wording = Object.fromEntries(given.filter(([, parts]) => parts.length).map(([name, parts]) => [name, Object.fromEntries(parts)]));
    return signed.save({ changes: { wording } });
  }

  function keep() {
    if (changed()) throw new Error("The table would lack what you typed. Save that as a new version first.");
    return download(`${path}/export`, { format: "reasons" }, `${fileStem(model)} reasons`);
  }

  const line = (row) => [
    h(row.reason && !reasons.some(({ input: other }) => [" in [", " is "].some((word) => row.input.startsWith(other + word))) ? "b" : "span.indented", {}, row.input),
    input({ ...control(row, "reason"), class: "wide", placeholder: row.reason ? row.input : "As its variable", "aria-label": `Words for ${row.input}` }),
    input({ ...control(row, "code"), class: "short", "aria-label": `Code for ${row.input}` }),
  ];
  return () => card("Reasons for a letter",
    hint("Give each reason the words that an applicant will read, and a code. One bin can have words of its own."),
    form(save,
      h("div.columns", {}, table(["Reason", "Words", "Code"], reasons.map(line), "flowing")),
      signed.fields(),
      actions(h("button.primary", {}, "Save as a new version"), button("Download as a table", keep)),
    ),
  );
}
