// The address holds all the state, after its #. So Back, reload and bookmarks work.

// What follows the user from view to view. Every other key belongs to one view.
const CARRIED = ["lang", "q", "term", "where", "doc", "only"];

let [hash, parsed] = [];

function parameters() {
  if (hash !== location.hash) [hash, parsed] = [location.hash, new URLSearchParams(location.hash.slice(1))];
  return parsed;
}

export const get = (key, usual = null) => parameters().get(key) ?? usual;
export const conditions = () => parameters().getAll("where");

/** A key's value, if it is one of the choices, or else the first of those. */
export const chosen = (key, choices) => choices.find((choice) => String(choice) === get(key)) ?? choices[0];

export function whole(key, usual = null) {
  return /^\d{1,12}$/.test(get(key, "")) ? Number(get(key)) : usual;
}

/** The words or patterns that are being followed. Commas separate them, outside numbers and /patterns/. */
export function terms() {
  const parts = get("q", "").match(/(?:\/[^/\s]+\/|\d,\d|[^,，،])+/g) ?? [];
  return [...new Set(parts.map((part) => part.trim()).filter(Boolean))];
}

/** The one term of a view that shows no more. */
export const term = () => chosen("term", terms()) ?? null;

/** The address after some changes. Null removes a key, and a list repeats it. */
export function href(changes) {
  const next = new URLSearchParams(parameters());
  if ("view" in changes) for (const key of [...next.keys()]) if (!CARRIED.includes(key)) next.delete(key);
  for (const [key, value] of Object.entries(changes)) {
    next.delete(key);
    for (const each of [value].flat()) if (each != null && each !== "") next.append(key, each);
  }
  return `#${next}`;
}

export function go(changes) {
  location.hash = href(changes);
}
