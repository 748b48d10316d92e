// A model's draft: what was chosen on its tabs and not yet saved, and saving a part of that as a new version.

import { get, go, send } from "./api.js";
import { bind, draft } from "./state.js";
import { check, field, fields, hint, input } from "./ui.js";
import { eventOf } from "./words.js";

// One tab's part of the draft. It is kept until the job that saves it is done, so that a failure loses nothing.
export async function draftOf(model, tab, defaults = {}) {
  const whole = draft(`model ${model.id}`);
  const job = whole[tab]?.job && (await get(`/jobs/${whole[tab].job}`).catch(() => null));
  return (whole[tab] = { ...defaults, ...(job?.state !== "done" && whole[tab]), job: job?.state === "done" ? null : job?.id });
}

// Who changes the model and why, and `save`, which signs a request with them. `kept` is the tab's draft.
export function signing(model, kept, family) {
  const user = draft("user");
  const later = family.at(-1).id !== model.id && hint(`Version ${family.at(-1).version} is later. What you save here starts from version ${model.version}, and lacks the changes since.`);
  return {
    fields: () => [later, fields(field("Author", input({ ...bind(user, "author"), placeholder: "For the model's log" })), field("Reason for the change", input(bind(kept, "why"))))],
    async save(form) {
      const job = await send("POST", `/models/${model.id}/edit`, { ...form, author: user.author?.trim() || null, reason: kept.why?.trim() || null });
      kept.job = job.id;
      go(`/jobs/${job.id}`);
    },
  };
}

// Where most rows have the event, the service asks whether that is the bad outcome before it cuts or grades.
export const confirmed = (model, kept) => (kept.confirmed ? { pos_label: model.outcome.event } : {});
export const confirmation = (model, kept, refusal) => (kept.confirmed || refusal?.includes("`pos_label`")) && check(`${eventOf(model)} is the bad outcome`, bind(kept, "confirmed"));
