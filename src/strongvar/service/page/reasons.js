// The words and the code with which each reason goes into a letter.

import { download, get, startJob } from "./api.js";
import { acting, button, card, draft, h, hint, table } from "./dom.js";
import { fileStem } from "./reviews.js";

export async function reasonsTab(model, path) {
  const { reasons } = await get(`${path}/tables`);
  const typed = draft(`reasons ${model.id}`);
  const entries = reasons.map(({ input, reason, code }) => ({
    input,
    main: Boolean(reason),
    reason: typed.bind(`reason ${input}`, h("input.wide", {
      value: reason === input ? "" : reason,
      placeholder: reason ? input : "As its variable",
      "aria-label": `Words for ${input}`,
    })),
    code: typed.bind(`code ${input}`, h("input.short", { value: code, "aria-label": `Code for ${input}` })),
  }));
  const onsubmit = acting(async () => {
    const given = entries.map((entry) => [entry.input, ["reason", "code"].map((part) => [part, entry[part].value.trim()]).filter(([, text]) => text)]);
    const wording = Object.fromEntries(given.filter(([, parts]) => parts.length).map(([input, parts]) => [input, Object.fromEntries(parts)]));
    await startJob(`${path}/edit`, { changes: { wording } });
    typed.clear();
  });
  const rows = entries.map(({ input, main, reason, code }) => [h(main ? "b" : "span.indented", {}, input), reason, code]);
  const keep = button("Download as a table", () => download(`${path}/export`, { format: "reasons" }, `${fileStem(model)} reasons`));
  return card("Reasons for a letter",
    hint("Give each reason the words that an applicant will read, and a code. One bin can have words of its own."),
    h("form.columns", { onsubmit }, table(["Reason", "Words", "Code"], rows, "flowing"), h("div.actions", {}, h("button.primary", {}, "Save as a new version"), keep)),
  );
}
