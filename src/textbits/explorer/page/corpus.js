// What the page knows of the whole corpus: its fields, and how to name its documents and groups.

import { ask } from "./api.js";
import { languageName, t } from "./i18n.js";
import { conditions } from "./state.js";

const MOST = 0.75; // of a field's values

export const corpus = { name: "", fields: {}, summary: null, spellings: null, notes: [] };

export async function meet(name) {
  const answers = await Promise.all(["fields", "summary", "spellings"].map((panel) => ask(panel, {}, {})));
  const [fields, summary, { words }] = answers.map(({ result }) => result);
  for (const field of Object.values(fields)) Object.assign(field, measured(field));
  Object.assign(corpus, { name, fields, summary, spellings: new Map(Object.entries(words)) });
}

/** A field's kind and range. A few odd values, as "1851-1853" among years, do not change its kind. */
function measured({ values, last }) {
  const all = [...new Set([...values.map((row) => row.group), ...last])];
  const numbers = all.filter((value) => typeof value === "number" || /^(0|-?[1-9]\d*)(\.\d+)?$/.test(value));
  const dates = all.filter((value) => /^\d{4}-\d\d(?!\d)/.test(value));
  const isMost = (some) => some.length > MOST * all.length;
  if (isMost(numbers)) return { kind: "number", range: [Math.min(...numbers), Math.max(...numbers)] };
  const [kind, ordered] = isMost(dates) ? ["date", dates] : ["text", all];
  return { kind, range: [ordered[0], ordered.at(-1)] };
}

export const isNumeric = (field) => corpus.fields[field]?.kind === "number";
const isDate = (field) => corpus.fields[field]?.kind === "date";
export const range = (field) => corpus.fields[field]?.range ?? [];
export const mainLanguage = () => Object.keys(corpus.summary.languages)[0];
export const titleField = () => Object.keys(corpus.fields).find((name) => /^tit(le|re)$/i.test(name));

/** Is this the column by which the metadata names the files? */
export const repeatsFile = (field) =>
  /^(file|path|fichier)/i.test(field) && corpus.fields["@file"]?.size >= corpus.fields[field].size;

/** The fields that a row needs for `documentLink`. */
export const namingFields = () => ["@number", titleField()].filter(Boolean);

/** The fields that put documents together, as an author does and a title does not. */
export function usefulFields() {
  const isAuthor = (name) => /^(author|auteur)/i.test(name); // even with one book each
  const groups = (name, size) => size < corpus.fields[name].documents || isAuthor(name) || isOrdered(name);
  const isProse = (name, values) =>
    name !== "@file" && values.map((row) => row.group).join("").length > 40 * values.length;
  return Object.entries(corpus.fields)
    .filter(([name, { size, values }]) => size > 1 && groups(name, size) && !isProse(name, values))
    .map(([name]) => name)
    .filter((name) => name !== titleField() && !repeatsFile(name));
}

/** Each way to group the documents, as the library spells it: "author", "year:10". */
export function groupings() {
  const ways = usefulFields().flatMap((field) => {
    const few = corpus.fields[field].size <= 200;
    return [...bins(field).map((bin) => `${field}:${bin}`), ...(few ? [field] : [])];
  });
  const each = [titleField(), "@file"].find((field) => corpus.fields[field]?.size > 1);
  return [...new Set(each ? [...ways, each] : ways)];
}

function bins(field) {
  if (isDate(field)) return ["year", "month"];
  if (!isNumeric(field) || corpus.fields[field].size <= 8) return [];
  const span = range(field)[1] - range(field)[0];
  const unit = 10 ** Math.floor(Math.log10(span / 2));
  return [unit, 2 * unit, unit / 2].filter((width) => span / width >= 2 && span / width <= 40);
}

/** A grouping's field and its bin, if it has one. */
export function parsed(by) {
  if (Object.hasOwn(corpus.fields, by)) return [by, null];
  const colon = by.lastIndexOf(":");
  return [by.slice(0, colon), Number(by.slice(colon + 1)) || by.slice(colon + 1)];
}

export const isOrdered = (by) => isNumeric(parsed(by)[0]) || isDate(parsed(by)[0]);

export const fieldName = (field) => (["@file", "@folder", "@language"].includes(field) ? t(field) : field);

export function groupingName(by) {
  const [field, bin] = parsed(by);
  if (bin === null) return fieldName(field);
  return typeof bin === "number" ? t("binned", field, bin) : t(`by_${bin}`, field);
}

export function groupName(by, value) {
  const [field, bin] = parsed(by);
  if (value == null) return "–";
  if (field === "@language") return languageName(value);
  if (field === "@file") return shortId(value);
  const wholeNumbers = bin > 1 && range(field).every(Number.isInteger);
  return wholeNumbers ? `${value}–${value + bin - 1}` : String(value);
}

/** A phrase as it is read. Its words come without the apostrophes that French puts between some. */
export const spelled = (phrase) =>
  mainLanguage() === "fr" ? phrase.replace(/(?<=^| )([cdjlmnst]|\p{L}*qu) (?=[aàâeéèêhiîoôœuy])/gu, "$1’") : phrase;

/** The query that finds a listed term. A stem may have to be asked for by one of its words. */
export const queryFor = (term) => spelled(term.replace(/\S+/g, (word) => corpus.spellings.get(word) ?? word));

/** A value as a condition spells it. */
export function quoted(value) {
  if (typeof value !== "string") return String(value);
  if (/^\p{L}[\p{L}\p{N} ._-]*$/u.test(value)) return value;
  const quote = ['"', "'"].find((each) => !value.includes(each)) ?? "";
  return quote + value + quote;
}

/** The filter, narrowed to one group. */
export const narrowedTo = (by, value) => [...new Set([...conditions(), ...conditionsFor(by, value)])];

function conditionsFor(by, value) {
  const [field, bin] = parsed(by);
  if (typeof bin === "number") return [`${field} >= ${value}`, `${field} < ${Number((value + bin).toPrecision(12))}`];
  return [`${field} = ${bin ? value : quoted(value)}`];
}

/** An id without the folder that all files share, and without extensions. */
function shortId(id) {
  const folders = (path) => String(path ?? "").match(/[^/\\]*[/\\]/g) ?? [];
  const [first, last] = range("@file").map(folders);
  const differs = first.findIndex((part, i) => part !== last[i]);
  const folder = first.slice(0, differs < 0 ? first.length : differs).join("");
  if (!String(id).startsWith(folder) || !corpus.fields["@file"]) return String(id);
  return String(id)
    .slice(folder.length)
    .replace(/(\.[a-z][a-z\d]{1,6}){1,2}(?=(:\d+)?$)/, "");
}

/** A row's title or else its id. Parts of one file, such as chapters, keep their numbers. */
export function documentName(row) {
  const title = row[titleField()];
  if (!title) return shortId(row.id);
  const part = corpus.fields[titleField()].size < corpus.summary.documents && String(row.id).match(/:(\d+)$/);
  return part ? `${title} · ${part[1]}` : String(title);
}
