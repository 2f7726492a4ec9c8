// What the corpus is, what it is about, and its documents.

import { bars } from "./charts.js";
import { documentLink, more, select, toolbar, wordLink } from "./controls.js";
import {
  conditionsFor,
  corpus,
  fieldName,
  groupName,
  groupingName,
  groupings,
  isNumeric,
  namingFields,
  titleField,
  usefulFields,
} from "./corpus.js";
import { h, roving } from "./dom.js";
import { languageName, number, percent, rounded, t } from "./i18n.js";
import { notice, panel } from "./panel.js";
import { chosen, conditions, href, whole } from "./state.js";
import { BLUE, figure } from "./svg.js";
import { figures, sorting, table } from "./table.js";

const MOST_BARS = 60;

export const measures = () => [
  figures("words", 0, { bar: true }),
  figures("vocabulary"),
  figures("sentences"),
  figures("entropy", 2),
  figures("mattr", 3),
  figures("lix", 1),
];

export const overview = () => [summary(), about(), makeUp(), documents()];

function summary() {
  const fact = (value, label, hint) => h("div", { "data-tip": hint }, h("dt", {}, label), h("dd", {}, value));
  return panel({ title: t("summary"), name: "summary", wide: true }, (found) => {
    const [[first, count], ...others] = Object.entries(found.languages);
    const rest = others.slice(0, 8).map(([code, n]) => `${languageName(code)} ${percent(n / found.documents)}`);
    const share = others.length ? t("languageShare", percent(count / found.documents), others.length) : t("@language");
    return [
      h(
        "dl.facts",
        {},
        fact(number(found.documents), t("documents")),
        fact(number(found.words), t("words")),
        fact(number(found.vocabulary), t("vocabulary"), t("vocabularyHint")),
        fact(number(found.entropy, 2), t("bitsPerWord"), t("entropyHint")),
        fact(languageName(first), share, rest.join(", ") || null),
      ),
      corpus.notes.map((note) => h("p.note", { lang: "en" }, note)),
    ];
  });
}

export function cloud(rows, weightOf, tipOf, largest = 2.3) {
  const most = Math.max(...rows.map(weightOf));
  const size = (row) => ({ "font-size": `${0.8 + (largest - 0.8) * (weightOf(row) / most) ** 0.8}rem` });
  return roving(
    h(
      "p.cloud",
      { dir: "auto" },
      rows.map((row) => wordLink(row.term, { dir: null, style: size(row), "data-tip": tipOf(row) })),
    ),
  );
}

function about() {
  const tipOf = (row) => t("aboutTip", rounded(row.per_million), rounded(row.language_per_million));
  return panel(
    { title: t("about"), help: t("aboutHelp"), name: "about", download: {}, wide: !groupings().length },
    (rows) =>
      rows.length ? cloud(rows, (row) => row.weight, tipOf) : notice(t("noSubjects"), h("p", {}, t("noSubjectsHelp"))),
  );
}

function makeUp() {
  const by = chosen("by", groupings());
  if (!by) return null;
  const controls = toolbar(
    select(
      t("wordsBy"),
      "by",
      by,
      groupings().map((each) => [each, groupingName(each)]),
    ),
  );
  const question = { name: "groups", given: { by, k: MOST_BARS }, download: { k: null } };
  return panel({ title: t("makeUp"), controls, ...question }, ({ table: rows }) => {
    if (!rows.length) return notice(t("noValues"));
    const points = rows.map(({ group, documents, words }) => ({
      value: words,
      tip: t("groupTip", groupName(by, group), documents, words),
      href: href({ where: [...new Set([...conditions(), ...conditionsFor(by, group)])] }),
    }));
    const labels = rows.map(({ group }) => groupName(by, group));
    const chart = figure("groups", t("makeUp"), (width) => bars(width, labels, [{ colour: BLUE, points }], t("words")));
    return [
      h("div.scroller.short", {}, chart),
      rows.length === MOST_BARS && h("p.note", {}, t("firstValues", MOST_BARS)),
    ];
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
  const { key: sort, descending } = sorting(
    "documents",
    columns.map(({ key }) => key),
  ) ?? { key: "@number", descending: false };
  const k = whole("rows", 100);
  const given = { fields: [...namingFields(), ...fields], sort, descending, k };
  return panel({ title: t("documents"), name: "documents", given, download: { k: null }, wide: true }, (found) => [
    table("documents", columns, found.table, { inOrder: true }),
    more(found.table.length, k, found.total),
  ]);
}
