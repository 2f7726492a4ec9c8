// The interface's words and numbers, in English or French.

import { MESSAGES } from "./messages.js";
import { chosen } from "./state.js";
import { STRINGS } from "./strings.js";

export const LANGUAGES = ["en", "fr"];

const PLURALS = Object.fromEntries(LANGUAGES.map((code) => [code, new Intl.PluralRules(code)]));

export const language = () => chosen("lang", navigator.language.startsWith("fr") ? ["fr", "en"] : LANGUAGES);

/** A message. {0} is its first value, and {0|word|words} that number with the form that suits it. */
export const t = (key, ...values) => worded(STRINGS[key], values);

function worded(texts, values) {
  const text = texts[LANGUAGES.indexOf(language())];
  const spaced = text.replace(/ (?=[:;?!%»])|(?<=«) /g, "\u00a0");
  return spaced.replace(/\{(\d)(?:\|([^|]*)\|([^}]*))?\}/g, (_, i, one, many) => {
    if (one === undefined) return `\u2068${values[i]}\u2069`; // so that Arabic does not reorder the sentence
    return `${number(values[i])}\u00a0${PLURALS[language()].select(values[i]) === "one" ? one : many}`;
  });
}

/** The same, for a message that there may not be. */
export const maybe = (key, ...values) => key in STRINGS && t(key, ...values);

/** What the library said, as [text, language]. A message that the page does not know stays in English. */
export function translated(message) {
  for (const [template, texts] of Object.entries(MESSAGES)) {
    const pattern = template.replace(/[.()]/g, "\\$&").replace(/\{\d\}/g, "(.*?)");
    const values = message.match(new RegExp(`^${pattern}$`, "s"))?.slice(1);
    const localised = (value) => (/^\d{1,3}(,\d{3})+$/.test(value) ? number(value.replaceAll(",", "")) : value);
    if (values) return [worded(texts, values.map(localised)), language()];
  }
  return [message.replaceAll("`", ""), "en"];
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

export function languageName(code) {
  if (code === "und") return t("noLanguage");
  return new Intl.DisplayNames(language(), { type: "language" }).of(code);
}
