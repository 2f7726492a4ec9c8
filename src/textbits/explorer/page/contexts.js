// Each use of a term, between the words around it.

import { ask, narrowed } from "./api.js";
import { isChosen, more, onlyDocument, segments, termChooser, toDocument, toolbar, unspacedNote } from "./controls.js";
import { documentName, mainLanguage, namingFields, queryFor } from "./corpus.js";
import { h } from "./dom.js";
import { t } from "./i18n.js";
import { roving } from "./input.js";
import { notice, panel } from "./panel.js";
import { chosen, href, term, whole } from "./state.js";

const SORTS = [null, "left", "match", "right"];
const RIGHT_TO_LEFT = /^\P{L}*[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;
const WRAP_IN_CHINESE = /(?<=\p{sc=Han})\r?\n(?=\p{sc=Han})/gu;

export function contexts() {
  if (!term()) return invitation("noTerm");
  const [sort, k] = [chosen("sort", SORTS), whole("rows", 100)];
  const sorts = segments(t("sortBy"), "sort", sort, SORTS, (each) => t(`sort_${each}`));
  const controls = toolbar(termChooser(), sorts, onlyDocument());
  const given = { term: term(), sort, fields: namingFields(), k };
  const question = { name: "contexts", given, scope: narrowed(), download: { k: null } };
  return panel({ title: t("contextsOf", term()), controls, wide: true, ...question }, ({ total, documents, table }) => {
    if (!total) return notice("noMatch", term());
    const toTrends = h("a", { href: href({ view: "trends" }) }, t("toTrends"));
    return [
      h("p.finding", {}, t("matches", total, documents), " ", toTrends),
      unspacedNote(term()),
      roving(h("div.lines", {}, table.map(contextLine))),
      more(table.length, k, total),
    ];
  });
}

function contextLine(row) {
  const dir = RIGHT_TO_LEFT.test(row.match + row.left + row.right) ? "rtl" : "ltr";
  const side = (name) =>
    h(`span.${name}`, {}, h("span", {}, row[name].replace(WRAP_IN_CHINESE, "").replace(/\s+/g, " ")));
  const source = h(
    "span.source",
    { class: isChosen(row) && "current", title: row.id },
    h("bdi", {}, documentName(row)),
  );
  const words = h("span.context", { dir, lang: mainLanguage() }, side("left"), h("mark", {}, row.match), side("right"));
  return h("a", { href: toDocument(row["@number"], row.start) }, source, words);
}

/** The empty state of a view that needs a term: the query language, by examples from the corpus. */
export async function invitation(key) {
  const lists = await Promise.all([
    ask("about"),
    ask("words", { order: 1, k: 10, containing: null, stop_words: false }),
  ]);
  const words = new Set(lists.flatMap(({ result }) => result.map((row) => queryFor(row.term))));
  const longer = [...words].sort((a, b) => Math.min(b.length, 4) - Math.min(a.length, 4));
  const [a = "mer", b = a, c = a] = longer;
  const start = [...a].slice(0, 4).join("");
  const examples = {
    word: a,
    prefix: `${start}*`,
    either: `${b}|${c}`,
    phrase: `* ${a}`,
    near: `${b}~`,
    regex: `/${start}.{0,3}/`,
    several: `${a}, ${b}`,
  };
  const row = ([kind, q]) => [
    h("dt", {}, h("a", { href: href({ q }), dir: "auto" }, q)),
    h("dd", {}, t(`query_${kind}`)),
  ];
  return notice(key, null, h("p", {}, t("invitation")), h("dl.syntax", {}, Object.entries(examples).map(row)));
}
