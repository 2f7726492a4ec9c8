// Links and controls. Each only changes the address, and the page is then drawn from that.

import { documentName, mainLanguage, spelled } from "./corpus.js";
import { h } from "./dom.js";
import { t } from "./i18n.js";
import { get, go, href, term, terms, whole } from "./state.js";

/** The attributes of an element that holds the corpus's own text. */
export const ownText = () => ({ dir: "auto", lang: mainLanguage() });

export const toWord = (word) => href({ view: "contexts", q: spelled(word), term: null });
export const toDocument = (number, at = null) => href({ view: "reader", doc: number, at });
export const isFollowed = (word) => terms().some((each) => each.toLowerCase() === spelled(word));

export const wordLink = (word, attributes) =>
  h("a.word", { href: toWord(word), class: isFollowed(word) && "current", ...ownText(), ...attributes }, spelled(word));

export function documentLink(row) {
  const current = row["@number"] === whole("doc") && "current";
  return h(
    "a.document",
    { href: toDocument(row["@number"]), class: current, title: row.id, dir: "auto" },
    documentName(row),
  );
}

export const toolbar = (...controls) => h("div.toolbar", {}, controls);

/** A menu for one key. `options` are pairs of a value and its label; `also` is what else changes. */
export function select(label, key, value, options, also = {}) {
  const onchange = (event) => go({ [key]: event.target.value, ...also });
  const items = options.map(([each, text]) => h("option", { value: each ?? "", selected: each === value }, text));
  return h("label.control", {}, h("span", {}, label), h("select", { id: key, onchange }, items));
}

/** The same as a row of buttons, for few options. */
export function segments(label, key, value, options, also = {}) {
  const button = ([each, text], i) => {
    const onclick = () => go({ [key]: each, ...also });
    return h("button", { id: `${key}-${i}`, "aria-pressed": String(each === value), dir: "auto", onclick }, text);
  };
  const buttons = h("div.segments", { role: "group", "aria-label": label }, options.map(button));
  return h("div.control", {}, h("span", {}, label), buttons);
}

export function checkbox(label, key) {
  const onchange = (event) => go({ [key]: event.target.checked ? 1 : null });
  return h("label.check", {}, h("input", { id: key, type: "checkbox", checked: !!get(key), onchange }), label);
}

/** A box whose text is applied by Enter, or on leaving it. */
export function textBox(label, key, placeholder) {
  const onchange = (event) => go({ [key]: event.target.value.trim() });
  const box = h("input", { id: key, type: "text", dir: "auto", value: get(key, ""), placeholder, onchange });
  return h("label.control", {}, h("span", {}, label), box);
}

export const onlyDocument = () => whole("doc") != null && checkbox(t("onlyDocument"), "only");

export const termChooser = () =>
  terms().length > 1 &&
  segments(
    t("term"),
    "term",
    term(),
    terms().map((each) => [each, each]),
  );

/** A button that doubles the rows, if there may be more than are shown. */
export const more = (shown, wanted, total = Infinity, key = "rows") =>
  shown >= wanted &&
  shown < total &&
  h("button.more", { id: key, onclick: () => go({ [key]: 2 * wanted }) }, t("more"));
