// The interface's words and numbers, in English or French.

import { COUNTED, MESSAGES, PLACES } from "./messages.js";
import { chosen } from "./state.js";
import { STRINGS } from "./strings.js";

export const LANGUAGES = ["en", "fr"];

const PLURALS = Object.fromEntries(LANGUAGES.map((code) => [code, new Intl.PluralRules(code)]));

export const language = () => chosen("lang", navigator.language.startsWith("fr") ? ["fr", "en"] : LANGUAGES);

/** A message. {0} is its first value, and {0|word|words} that number with the form that suits it. */
export const t = (key, ...values) => worded(STRINGS[key][LANGUAGES.indexOf(language())], values);

/** The text, in which no line may break between French punctuation and its word. */
export const unbroken = (text) => text.replace(/ (?=[:;?!%»])|(?<=«) /g, "\u00a0");

function worded(text, values) {
  return unbroken(text).replace(/\{(\d)(?:\|([^|]*)\|([^}]*))?\}/g, (_, i, one, many) => {
    if (one === undefined) return `\u2068${values[i]}\u2069`; // so that Arabic does not reorder the sentence
    return `${number(values[i])}\u00a0${PLURALS[language()].select(values[i]) === "one" ? one : many}`;
  });
}

/** The same, for a message that there may not be. */
export const maybe = (key, ...values) => key in STRINGS && t(key, ...values);

/** What the library said, as [text, language]. A message that the page does not know stays in English. */
export function translated(message) {
  const [, what, count, example] = message.match(/^(.*?): ([\d,]+) \((.*)\)\.$/s) ?? [];
  const counted = what && reworded(COUNTED, what);
  const known = counted
    ? t("counted", counted, localised(count), reworded(PLACES, example) ?? localised(example))
    : reworded(MESSAGES, message);
  return known ? [known, language()] : [message.replaceAll("`", ""), "en"];
}

/** The page's own wording of a message, if one of the templates fits it. */
function reworded(templates, message) {
  for (const [template, [french, english = template]] of Object.entries(templates)) {
    const pattern = template.replace(/[.()|]/g, "\\$&").replace(/\{\d\}/g, "(.*?)");
    const values = message.match(new RegExp(`^${pattern}$`, "s"))?.slice(1);
    const part = (value) => (templates === PLACES && reworded(PLACES, value)) || localised(value);
    if (values) return worded(language() === "fr" ? french : english, values.map(part)).replaceAll("`", "");
  }
}

/** A number or some strings, from the way that Python writes it. */
function localised(value) {
  if (/^\d{1,3}(,\d{3})+$/.test(value)) return number(value.replaceAll(",", ""));
  return value.replace(/(?<=^|['"], )('[^']*'|"[^"]*")(?=$|, ['"])/g, (string) => t("quoted", string.slice(1, -1)));
}

const formats = new Map();

function formatted(value, options) {
  const key = JSON.stringify([language(), options]);
  if (!formats.has(key)) formats.set(key, new Intl.NumberFormat(language(), options));
  return value == null ? "–" : formats.get(key).format(value);
}

export const number = (value, digits = 0) =>
  formatted(value, { minimumFractionDigits: digits, maximumFractionDigits: digits });
export const rounded = (value, digits = 3) => formatted(value, { maximumSignificantDigits: digits });
export const percent = (share) => formatted(share, { style: "percent" });

const collator = new Intl.Collator(undefined, { numeric: true });

/** The order of two numbers, or else of two texts. */
export const compare = (a, b) => (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b));

export function languageName(code) {
  if (code === "und") return t("noLanguage");
  return new Intl.DisplayNames(language(), { type: "language" }).of(code);
}
