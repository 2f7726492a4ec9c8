// One document, a page at a time, with the term marked.

import { ask, documentRow } from "./api.js";
import { cloud, keyTip, ownText, termChooser, toQuery, toolbar } from "./controls.js";
import { corpus, documentName, fieldName, groupName, repeatsFile } from "./corpus.js";
import { h, s } from "./dom.js";
import { percent, t, unbroken } from "./i18n.js";
import { roving } from "./input.js";
import { notice, panel, titled } from "./panel.js";
import { get, go, href, term, whole } from "./state.js";
import { measures } from "./table.js";

const AFTER_ELISION = /(?<=^(?:[cdjlmnst]|\p{L}*qu)['’])/iu;
const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });

export async function reader() {
  const document = whole("doc", corpus.summary.documents === 1 ? 0 : null);
  if (document === null) {
    return notice("noDocument", null, h("a.button", { href: href({ view: null }) }, t("seeDocuments")));
  }
  const row = await documentRow(document);
  const at = whole("at") ?? (await matchAfter(document, get("after")));
  const question = { name: "passage", given: { document, at: at ?? 0, term: term() }, scope: {} };
  const [title, controls] = [h("bdi", {}, documentName(row)), termChooser() && toolbar(termChooser())];
  const text = panel({ title, help: t("readerHelp"), controls, ...question }, (page) =>
    page.length ? [position(page, at), pageText(page, at, row["@language"]), turning(page)] : notice("emptyDocument"),
  );
  return [text, h("aside", {}, facts(document), corpus.summary.documents > 1 && row.words > 0 && ownWords(document))];
}

/** Where the match starts that a trend leads to: the one after this share of them all. */
async function matchAfter(document, share) {
  if (share === null) return null;
  const { matches } = (await ask("passage", { document, at: 0, term: term() }, {})).result;
  return matches[Math.round(share * matches.length)] ?? matches.at(-1) ?? null;
}

const step = (id, at) => h("button", { id, disabled: at == null, onclick: () => go({ at }) }, t(id));

/** Where the page lies in the document, among the matches. */
function position({ start, end, length, matches }, at) {
  const places = new Set(matches.map((match) => Math.round((1000 * match) / length)));
  const strip = s(
    "svg",
    { viewBox: "0 0 1000 10", preserveAspectRatio: "none", "aria-hidden": "true" },
    s("path", { d: [...places].map((x) => `M${x} 2v6`).join("") }),
  );
  const onchange = (event) => go({ at: Math.round(event.target.value * length) });
  const range = { type: "range", min: 0, max: 1, step: "any", value: (at ?? start) / length };
  const slider = h("input", { id: "at", ...range, "aria-label": t("position"), onchange });
  const here = matches.indexOf(at);
  const found = here < 0 ? t("matchesHere", matches.length, term()) : t("nthMatch", here + 1, matches.length, term());
  const before = matches.findLast((match) => match < (at ?? start));
  const after = matches.find((match) => match > (at ?? start - 1));
  return h(
    "div.position",
    {},
    (start > 0 || end < length) && h("div.strip", {}, strip, slider),
    term() && h("div.turning", {}, step("previousMatch", before), h("span", {}, found), step("nextMatch", after)),
  );
}

/** The text, with an element for each word. An elided word, as in "l’amour", has its own. */
function withWords(text) {
  const words = (segment) => segment.split(AFTER_ELISION).map((word) => h("span", {}, word));
  return [...segmenter.segment(text)].flatMap(({ segment, isWordLike }) => (isWordLike ? words(segment) : segment));
}

function pageText({ pieces }, at, language) {
  const paragraphs = [h("p", ownText(language))];
  // In a file whose lines are wrapped, only a blank line ends a paragraph.
  const all = pieces.map((piece) => piece.text).join("");
  const lines = all.split("\n");
  const wrapped = lines.length > 8 && lines.every((line) => line.length <= 90) && lines.some((line) => !line.trim());
  for (const { start, text, is_match } of pieces) {
    if (is_match) paragraphs.at(-1).append(h("mark", { class: start === at && "current" }, text));
    else
      text.split(wrapped ? /\n\s*\n/ : /\n\s*/).forEach((part, i) => {
        if (i) paragraphs.push(h("p", ownText(language)));
        paragraphs.at(-1).append(...withWords(unbroken(part)));
      });
  }
  function onclick({ target }) {
    if (target.matches("span, mark") && getSelection().isCollapsed) location.hash = toQuery(target.textContent);
  }
  return roving(h("article", { class: wrapped && "wrapped", onclick }, paragraphs), "span, mark");
}

function turning({ start, end, length }) {
  const [back, on] = [step("previousPage", start ? start - 1 : null), step("nextPage", end < length ? end : null)];
  return (start > 0 || end < length) && h("div.turning", {}, back, h("span", {}, percent(end / length)), on);
}

function facts(document) {
  const fields = Object.keys(corpus.fields).filter((field) => field !== "@folder" && !repeatsFile(field));
  const fact = (label, value, hint) => [h("dt", { "data-tip": hint }, label), h("dd", {}, h("bdi", {}, value))];
  return panel({ title: t("document"), name: "document", given: { document }, scope: {}, download: {} }, ([row]) => {
    const given = fields.map((field) => fact(fieldName(field), groupName(field, row[`field.${field}`] ?? row[field])));
    const measured = measures().map(({ label, cell, hint }) => fact(label, cell(row), hint));
    return roving(h("dl.record", {}, given, measured));
  });
}

function ownWords(number) {
  const question = { name: "document_words", given: { number }, scope: {}, download: {} };
  return panel({ ...titled("ownWords"), ...question }, (rows) => cloud(rows, "bits", keyTip, 1.6));
}
