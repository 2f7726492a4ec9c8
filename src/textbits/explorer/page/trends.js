// Terms from group to group or along a text, and the words that keep them company.

import { chosenRow, filtered, narrowed } from "./api.js";
import { bars, lines } from "./charts.js";
import { invitation } from "./contexts.js";
import { more, onlyDocument, select, termChooser, toolbar, unspacedNote, wordLink } from "./controls.js";
import { corpus, groupName, groupingName, groupings, isOrdered, narrowedTo } from "./corpus.js";
import { h } from "./dom.js";
import { number, percent, t } from "./i18n.js";
import { note, notice, panel, titled } from "./panel.js";
import { chosen, href, term, terms, whole } from "./state.js";
import { COLOURS, figure } from "./svg.js";
import { figures, table } from "./table.js";

const [ALONG_DOCUMENT, ALONG_CORPUS] = [":document", ":corpus"];
const PARTS = 20;
const LONG_DOCUMENT = 500; // words, from which it has a trend of its own
const MOST_GROUPS = 500;

export async function trends() {
  if (!term()) return invitation("noTrend");
  const row = await chosenRow();
  return [trend(row && row.words >= LONG_DOCUMENT), collocates()];
}

function trend(hasLongDocument) {
  const names = {
    [ALONG_DOCUMENT]: "alongDocument",
    [ALONG_CORPUS]: corpus.summary.documents > 1 ? "alongCorpus" : "alongText",
  };
  const wayName = (way) => (Object.hasOwn(names, way) ? t(names[way]) : groupingName(way));
  const ordered = groupings().toSorted((a, b) => isOrdered(b) - isOrdered(a));
  const ways = [...(hasLongDocument ? [ALONG_DOCUMENT] : []), ...ordered, ALONG_CORPUS];
  const way = chosen("by", ways);
  const by = [ALONG_DOCUMENT, ALONG_CORPUS].includes(way) ? null : way;
  const axis = wayName(way);
  const given = { terms: terms(), by, parts: by ? null : PARTS };
  const scope = way === ALONG_DOCUMENT ? { document: whole("doc") } : filtered();
  const controls = toolbar(select(t("across"), "by", way, ways, wayName));

  const question = { name: "trends", given, scope, download: {} };
  const book = way === ALONG_DOCUMENT ? whole("doc") : !by && corpus.summary.documents === 1 ? 0 : null;
  return panel({ ...titled("trendOf", terms().join(", ")), controls, ...question }, (all) => {
    if (!all.some((row) => row.count)) return notice("noMatch", terms().join(", "));
    const rows = all.slice(0, MOST_GROUPS * terms().length);
    const groups = [...new Set(rows.map((row) => row.group))];
    const nameOf = (group) => (by ? groupName(by, group) : percent(group / groups.length));
    function leadsTo({ term, group }) {
      if (book === null)
        return href({ view: "contexts", term, only: null, ...(by && { where: narrowedTo(by, group) }) });
      const uses = (end) => rows.reduce((sum, row) => sum + (row.term === term && row.group < end ? row.count : 0), 0);
      return href({ view: "reader", doc: book, term, after: uses(group) / (uses(Infinity) || 1) });
    }
    const point = (row) => ({
      value: row.per_million,
      tip: t("trendTip", row.term, nameOf(row.group), row.count, row.words),
      href: row.count ? leadsTo(row) : null,
    });
    const series = terms().map((name, i) => ({
      name,
      colour: COLOURS[i % COLOURS.length],
      points: rows.filter((row) => row.term === name).map(point),
    }));
    const places = groups.every(Number.isFinite) ? groups : [...groups.keys()];
    const draw = (width) =>
      groups.length > 2 && (!by || isOrdered(by))
        ? lines(width, groups.map(nameOf), places, series, axis, t("perMillionWords"))
        : bars(width, groups.map(nameOf), series, t("perMillionWords"));
    const columns = [
      { key: "group", label: by ? axis : t("upTo"), cell: (row) => h("bdi", {}, nameOf(row.group)) },
      { key: "term", label: t("term"), cell: (row) => h("a.word", { href: leadsTo(row), dir: "auto" }, row.term) },
      figures("count"),
      figures("per_million", 1),
      figures("words"),
    ];
    const rest = rows.length < all.length && note(t("firstValues", MOST_GROUPS));
    return [
      figure("trends", t("view_trends"), draw),
      rest,
      unspacedNote(terms().join()),
      table("trends", columns, rows, { height: "short" }),
    ];
  });
}

function collocates() {
  const MEASURES = ["logdice", "g2", "pmi"];
  const WINDOWS = [1, 2, 3, 5, 10];
  const [measure, window, k] = [chosen("measure", MEASURES), chosen("window", [5, ...WINDOWS]), whole("rows", 40)];
  const controls = toolbar(
    termChooser(),
    select(t("rankBy"), "measure", measure, MEASURES, t),
    select(t("window"), "window", window, WINDOWS, (n) => `± ${t("nWords", n)}`),
    onlyDocument(),
  );
  const columns = [
    { key: "term", label: t("word"), cell: (row) => wordLink(row.term) },
    figures(measure, 1, { bar: true }),
    figures("count"),
    figures("expected", 1, { cell: (row) => (row.expected < 0.05 ? `< ${number(0.1, 1)}` : number(row.expected, 1)) }),
  ];
  const given = { term: term(), measure, window, k };
  const question = { name: "collocates", given, scope: narrowed(), download: { k: null } };
  return panel({ ...titled("collocatesOf", term()), controls, ...question }, (rows) =>
    rows.length
      ? [table("collocates", columns, rows, { height: "tall" }), more(rows.length, k)]
      : notice("noCollocates"),
  );
}
