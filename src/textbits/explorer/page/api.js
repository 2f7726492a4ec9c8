// Questions to the server. It names its panels in panels.py.

import { conditions, get, whole } from "./state.js";

const REMEMBERED = 40;
const answers = new Map();

/** The library's own message about a question that it cannot answer. */
export class Refusal extends Error {}

async function post(format, name, question) {
  const response = await fetch(`${format}/${name}`, { method: "POST", body: JSON.stringify(question) });
  if (!response.ok) throw new Refusal(await response.text());
  return response;
}

/** The documents that pass the filter. */
export const filtered = () => ({ where: conditions() });

/** The same, unless the user asked for the chosen document alone. */
export const narrowed = () => (get("only") && whole("doc") != null ? { document: whole("doc") } : filtered());

/** A panel's `result`, with its `notes` and `code`. The scope says which texts it is about. */
export function ask(name, given = {}, scope = filtered()) {
  const question = { arguments: given, ...scope };
  const key = JSON.stringify([name, question]);
  if (!answers.has(key)) {
    if (answers.size >= REMEMBERED) answers.delete(answers.keys().next().value);
    const answer = post("json", name, question).then((response) => response.json());
    answers.set(key, answer);
    answer.catch(() => answers.delete(key));
  }
  return answers.get(key);
}

/** A document's measures and fields. */
export const documentRow = async (document) => (await ask("document", { document }, {})).result[0];

/** The same for the chosen document, if there is one. */
export const chosenRow = async () => whole("doc") != null && documentRow(whole("doc"));

export const csv = async (name, given, scope) => (await post("csv", name, { arguments: given, ...scope })).blob();

export const status = async () => (await fetch("status")).json();
