// What the corpus is, what it is about, and its documents.

import { bars } from "./charts.js";
import { cloud, documentLink, more, select, toolbar } from "./controls.js";
import {
  corpus,
  fieldName,
  groupName,
  groupingName,
  groupings,
  isNumeric,
  namingFields,
  narrowedTo,
  titleField,
  usefulFields,
} from "./corpus.js";
import { h } from "./dom.js";
import { languageName, number, percent, rounded, t } from "./i18n.js";
import { roving } from "./input.js";
import { libraryNote, note, notice, panel, titled } from "./panel.js";
import { chosen, href, whole } from "./state.js";
import { BLUE, figure } from "./svg.js";
import { measures, sorting, table } from "./table.js";

const MOST_BARS = 60;

export const overview = () => [summary(), about(), makeUp(), documents()];

function summary() {
  const fact = (value, label, hint) => h("div", { "data-tip": hint }, h("dt", {}, label), h("dd", {}, value));
  return panel({ title: t("summary"), name: "summary", wide: true }, (found) => {
    const [[first, count], ...others] = Object.entries(found.languages);
    const rest = others.slice(0, 8).map(([code, n]) => `${languageName(code)} ${percent(n / found.documents)}`);
    const share = others.length ? t("languageShare", percent(count / found.documents), others.length) : t("@language");
    const facts = [
      fact(number(found.documents), t(found.documents === 1 ? "document" : "documents")),
      fact(number(found.words), t("words")),
      fact(number(found.vocabulary), t("vocabulary"), t("vocabularyHint")),
      fact(number(found.entropy, 2), t("bitsPerWord"), t("entropyHint")),
      fact(languageName(first), share, rest.join(", ") || null),
    ];
    return [roving(h("dl.facts", {}, facts)), corpus.notes.map(libraryNote)];
  });
}

function about() {
  const tipOf = (row) => t("aboutTip", rounded(row.per_million), rounded(row.language_per_million));
  const question = { name: "about", download: {}, wide: !groupings().length };
  return panel({ ...titled("about"), ...question }, (rows) =>
    rows.length ? cloud(rows, "weight", tipOf) : notice("noSubjects"),
  );
}

function makeUp() {
  const by = chosen("by", groupings());
  if (!by) return null;
  const controls = toolbar(select(t("wordsBy"), "by", by, groupings(), groupingName));
  const question = { name: "groups", given: { by, k: MOST_BARS }, download: { k: null } };
  return panel({ title: t("makeUp"), controls, ...question }, ({ table: rows }) => {
    if (!rows.length) return notice("noValues");
    const points = rows.map(({ group, documents, words }) => ({
      value: words,
      tip: t("groupTip", groupName(by, group), documents, words),
      href: href({ where: narrowedTo(by, group) }),
    }));
    const labels = rows.map(({ group }) => groupName(by, group));
    const chart = figure("groups", t("makeUp"), (width) => bars(width, labels, [{ colour: BLUE, points }], t("words")));
    return [h("div.scroller.short", {}, chart), rows.length === MOST_BARS && note(t("firstValues", MOST_BARS))];
  });
}

function documents() {
  const taken = ["id", "mtld", "yule_k", ...measures().map(({ key }) => key)];
  const fields = usefulFields()
    .filter((field) => field !== "@file" && !taken.includes(field))
    .slice(0, 5);
  const columns = [
    { key: titleField() ?? "id", label: t("document"), cell: documentLink },
    ...fields.map((key) => ({
      key,
      label: fieldName(key),
      numeric: isNumeric(key),
      cell: (row) => h("bdi", {}, groupName(key, row[key])),
    })),
    ...measures(),
  ];
  const { key: sort, descending } = sorting("documents", columns) ?? { key: "@number", descending: false };
  const k = whole("rows", 100);
  const given = { fields: [...namingFields(), ...fields], sort, descending, k };
  return panel({ title: t("documents"), name: "documents", given, download: { k: null }, wide: true }, (found) => [
    table("documents", columns, found.table, { inOrder: true }),
    more(found.table.length, k, found.total),
  ]);
}
