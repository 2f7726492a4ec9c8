// Words and phrases, with their frequencies, bits and dispersion.

import { narrowed } from "./api.js";
import { labelledDots } from "./charts.js";
import { checkbox, isFollowed, more, onlyDocument, segments, textBox, toWord, toolbar, wordLink } from "./controls.js";
import { spelled } from "./corpus.js";
import { h } from "./dom.js";
import { number, t } from "./i18n.js";
import { notice, panel, titled } from "./panel.js";
import { chosen, get, whole } from "./state.js";
import { BLUE, MARGIN, axes, extent, figure, scale } from "./svg.js";
import { figures, table } from "./table.js";

export function words(summary) {
  const [order, k] = [chosen("order", [1, 2, 3]), whole("rows", 100)];
  const controls = toolbar(
    segments(t("length"), "order", order, [1, 2, 3], (n) => t("nWords", n), { rows: null }),
    textBox(t("containing"), "containing", t("containingExample")),
    checkbox(t("functionWords"), "all"),
    onlyDocument(),
  );
  const given = { order, k, containing: get("containing"), stop_words: !!get("all") };
  const question = { name: "words", given, scope: narrowed(), download: { k: null } };
  const spreads = summary.documents > 1 && !("document" in narrowed());
  const columns = [
    { key: "term", label: t(order > 1 ? "phrase" : "word"), cell: (row) => wordLink(row.term) },
    figures("count", 0, { bar: true }),
    figures("per_million"),
    figures("bits", 1),
    ...(spreads ? [figures("documents"), figures("dispersion", 2)] : []),
  ];
  return panel({ ...titled("wordList"), controls, wide: true, ...question }, (rows) => {
    if (!rows.length) return notice("noWords");
    const list = h("div", {}, table("words", columns, rows, { height: "tall" }), more(rows.length, k));
    return spreads ? h("div.split.table-first", {}, list, spread(rows.slice(0, 400))) : list;
  });
}

function spread(rows) {
  return figure("words", t("wordList"), (width) => {
    const height = Math.min(width, 540);
    const [low, high] = extent(rows.map((row) => row.per_million));
    const x = scale([low / 1.15, high * 1.15], [MARGIN.left, width - MARGIN.right], { log: true });
    const [even, uneven] = extent(rows.map((row) => row.dispersion));
    const y = scale([Math.max(even - 0.03, 0), uneven + 0.02], [height - MARGIN.bottom, MARGIN.top]);
    const points = rows.map((row) => ({
      x: x(row.per_million),
      y: y(row.dispersion),
      label: spelled(row.term),
      colour: BLUE,
      current: isFollowed(row.term),
      href: toWord(row.term),
      tip: t("wordTip", row.term, row.count, row.documents, number(row.dispersion, 2)),
    }));
    return [height, [axes(x, y, t("perMillionWords"), t("dispersionAxis")), labelledDots(points, x, y)]];
  });
}
