// Asks the service, with the token and in the page's language.

import { _, language } from "./words.js";

const PATIENCE_MS = 8000;

// The service answered, and said no. `reply` is all that it said.
export class Refusal extends Error {
  constructor(status, reply) {
    super(reply.detail ?? reply.status);
    Object.assign(this, { status, reply });
  }
}

// A token is ASCII, and a browser cannot send a header that is not.
export const canBeToken = (text) => /^[ -~]+$/.test(text);

// `body` is sent as JSON, or as it is if it is a file. Parts of `query` that are null are left out.
export async function request(path, { method, query = {}, body, patience = PATIENCE_MS } = {}) {
  const given = Object.entries({ ...query, lang: language }).filter(([, value]) => (value ?? "") !== "");
  const isFile = body instanceof Blob;
  const headers = { "Content-Type": isFile ? "application/octet-stream" : "application/json" };
  if (canBeToken(localStorage.token ?? "")) headers.Authorization = `Bearer ${localStorage.token}`;
  let reply;
  try {
    reply = await fetch(`${path}?${new URLSearchParams(given)}`, {
      method: method ?? (body === undefined ? "GET" : "POST"),
      headers,
      body: isFile ? body : JSON.stringify(body),
      signal: patience ? AbortSignal.timeout(patience) : undefined,
    });
  } catch {
    throw new Error(_("No answer from the service."));
  }
  if (reply.status === 401) dispatchEvent(new Event("token-needed"));
  if (reply.ok) return reply;
  throw new Refusal(reply.status, await reply.json().catch(() => ({ detail: reply.statusText })));
}

export async function ask(path, options) {
  return (await request(path, options)).json();
}
