// Talking to the service. A token is kept for this tab alone, and travels only in a header.

import { alertWith, screen, waitFor } from "./state.js";

export class TokenNeeded extends Error {}

export const keepToken = (token) => sessionStorage.setItem("token", token);

export async function call(method, path, { query = {}, json, body } = {}) {
  const headers = {};
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  if (json !== undefined) headers["Content-Type"] = "application/json";
  const given = Object.entries(query).flatMap(([name, value]) => [value].flat().map((one) => [name, one]));
  const address = `.${path}?${new URLSearchParams(given.filter(([, value]) => value !== undefined && value !== null))}`;
  const response = await fetch(address, { method, headers, body: body ?? JSON.stringify(json) }).catch(() => {
    throw new Error("The service does not answer. Is it still running?");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: `The service failed (${response.status}).` }));
  throw response.status === 401 ? new TokenNeeded(detail) : Object.assign(new Error(detail), { status: response.status });
}

export const get = async (path, query) => (await call("GET", path, { query })).json();

// For use while drawing. It gives an empty object at first, and later its `value` or `error`. A view asks only once.
export function inquiry(path, query, ask = get) {
  const key = JSON.stringify([path, query]);
  if (!screen.answers.has(key)) {
    const asked = {};
    screen.answers.set(key, asked);
    waitFor(ask(path, query).then((value) => (asked.value = value), (error) => (asked.error = error.message)));
  }
  return screen.answers.get(key);
}

// Its value alone. An error goes to the alert.
export function answer(path, query) {
  const asked = inquiry(path, query);
  if (asked.error && !asked.told) alertWith((asked.told = asked.error));
  return asked.value;
}

export const send = async (method, path, json, query) => (await call(method, path, { json, query })).json();

export async function upload(path, file, options = {}) {
  const { max_upload: limit } = await get("/health");
  // A browser reports a refusal in mid-upload as a broken connection, without its reason.
  if (file.size > limit) throw new Error(`${file.name} is larger than this server's limit of ${limit / 1e6} MB.`);
  const body = file.slice(0, file.size, "application/octet-stream");
  return (await call("POST", path, { query: { ...options, name: file.name }, body })).json();
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Saves it under the ending that the service gives. Gives the service's warning about the file, if it has one.
export async function download(path, query, stem, json) {
  const response = await call(json ? "POST" : "GET", path, { query, json });
  const [ending] = response.headers.get("Content-Disposition").match(/\.\w+(?="?$)/);
  save(await response.blob(), stem.replace(/[^\p{L}\p{N}]+/gu, "_") + ending);
  return JSON.parse(response.headers.get("Strongvar-Warning"));
}

export const startJob = async (path, form) => go(`/jobs/${(await send("POST", path, form)).id}`);

export async function remove(path, question) {
  if (!confirm(question)) return;
  await call("DELETE", path);
  go("/");
}

// Shows that view, anew if it is the present one.
export function go(route) {
  if (location.hash === `#${route}`) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = route;
}
