// Links and controls. Each only changes the address, and the page is then drawn from that.

import { documentName, mainLanguage, queryFor, spelled } from "./corpus.js";
import { h } from "./dom.js";
import { rounded, t } from "./i18n.js";
import { roving } from "./input.js";
import { note } from "./panel.js";
import { get, go, href, term, terms, whole } from "./state.js";

const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;

/** The attributes of an element that holds the corpus's own text. */
export const ownText = (lang = mainLanguage()) => ({ dir: "auto", lang });

export const toQuery = (q) => href({ view: "contexts", q, term: null });
export const toWord = (word) => toQuery(queryFor(word));
export const toDocument = (number, at = null) => href({ view: "reader", doc: number, at });
export const isChosen = (row) => row["@number"] === whole("doc");
export const isFollowed = (word) => terms().some((each) => each.toLowerCase() === queryFor(word));

export const wordLink = (word, attributes) =>
  h("a.word", { href: toWord(word), class: isFollowed(word) && "current", ...ownText(), ...attributes }, spelled(word));

export function documentLink(row) {
  const link = { href: toDocument(row["@number"]), class: isChosen(row) && "current", title: row.id, dir: "auto" };
  return h("a.document", link, documentName(row));
}

export const keyTip = (row) => t("keyTip", rounded(row.per_million), rounded(row.rest_per_million));

/** Words, each as large as its value in the column `weight`. */
export function cloud(rows, weight, tipOf, largest = 2.3) {
  const most = Math.max(...rows.map((row) => row[weight]));
  const size = (row) => ({ "font-size": `${0.8 + (largest - 0.8) * (row[weight] / most) ** 0.8}rem` });
  const links = rows.map((row) => wordLink(row.term, { dir: null, style: size(row), "data-tip": tipOf(row) }));
  return roving(h("p.cloud", { dir: "auto" }, links));
}

export const toolbar = (...controls) => h("div.toolbar", {}, controls);

export const labelled = (label, control) => h("label.control", {}, h("span", {}, label), control);

/** A menu of the `values` of one key, each shown by `nameOf`. `also` is what else changes. */
export function select(label, key, value, values, nameOf, also = {}) {
  const onchange = (event) => go({ [key]: event.target.value, ...also });
  const items = values.map((each) => h("option", { value: each ?? "", selected: each === value }, nameOf(each)));
  return labelled(label, h("select", { id: key, onchange }, items));
}

/** The same as a row of buttons, for few values. */
export function segments(label, key, value, values, nameOf = String, also = {}) {
  const button = (each, i) => {
    const onclick = () => go({ [key]: each, ...also });
    return h(
      "button",
      { id: `${key}-${i}`, "aria-pressed": String(each === value), dir: "auto", onclick },
      nameOf(each),
    );
  };
  const buttons = h("div.segments", { role: "group", "aria-label": label }, values.map(button));
  return h("div.control", {}, h("span", {}, label), buttons);
}

export function checkbox(label, key) {
  const onchange = (event) => go({ [key]: event.target.checked ? 1 : null });
  return h("label.check", {}, h("input", { id: key, type: "checkbox", checked: !!get(key), onchange }), label);
}

/** A box whose text is applied by Enter, or on leaving it. */
export function textBox(label, key, placeholder) {
  const onchange = (event) => go({ [key]: event.target.value.trim() });
  return labelled(
    label,
    h("input", { id: key, type: "text", dir: "auto", value: get(key, ""), placeholder, onchange }),
  );
}

/** Why the contexts of a term in such a script outnumber its other counts. */
export const unspacedNote = (query) => UNSPACED.test(query) && !/[*?~/]/.test(query) && note(t("unspaced"));

export const onlyDocument = () => whole("doc") != null && checkbox(t("onlyDocument"), "only");

export const termChooser = () => terms().length > 1 && segments(t("term"), "term", term(), terms());

/** A button that doubles the rows, if there may be more than are shown. */
export const more = (shown, wanted, total = Infinity, key = "rows") =>
  shown >= wanted &&
  shown < total &&
  h("button.more", { id: key, onclick: () => go({ [key]: 2 * wanted }) }, t("more"));
