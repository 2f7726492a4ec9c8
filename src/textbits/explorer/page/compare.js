// Groups side by side: two of them word by word and against chance, and each against the rest.

import { ask } from "./api.js";
import { dashed, labelledDots } from "./charts.js";
import { isFollowed, keyTip, select, toWord, toolbar, wordLink } from "./controls.js";
import { corpus, fieldName, groupName, groupingName, groupings, isOrdered, parsed, usefulFields } from "./corpus.js";
import { h } from "./dom.js";
import { rounded, t } from "./i18n.js";
import { roving } from "./input.js";
import { notice, panel, titled } from "./panel.js";
import { chosen } from "./state.js";
import {
  BLUE,
  GREY,
  MARGIN,
  ORANGE,
  RED,
  axes,
  extent,
  figure,
  fitted,
  floor,
  line,
  rect,
  scale,
  text,
  textWidth,
  tick,
} from "./svg.js";
import { figures, table } from "./table.js";

const MOST_GROUPS = 200;
const FAR = 2; // the log ratio from which even a grey word has its label
const COLOUR = { a: BLUE, b: ORANGE };

export async function compare() {
  if (corpus.summary.documents === 1) return notice("oneText");
  const by = chosen("by", groupings());
  const command = h("code", {}, "textbits explore PATH --metadata table.csv");
  if (!by) return notice("noGroups", null, h("p", {}, t("noFieldsHelp")), command);
  const groups = (await ask("groups", { by, k: MOST_GROUPS })).result.table.filter((row) => row.words);
  const grouping = select(t("groupBy"), "by", by, groupings(), groupingName, { a: null, b: null, unit: null });
  if (groups.length < 2) return [toolbar(grouping), notice("oneGroup")];

  const values = groups.map((row) => row.group);
  const largestFirst = groups.toSorted((x, y) => y.words - x.words).map((row) => row.group);
  const a = chosen("a", largestFirst);
  const others = [...(values.length > 2 ? [null] : []), ...values.filter((value) => value !== a)];
  const b = chosen("b", others);
  const units = [null, ...usefulFields().filter((field) => field !== parsed(by)[0] && !isOrdered(field))];
  const unit = chosen("unit", units);
  const nameOf = (value) => (value === null ? t("theRest") : groupName(by, value));
  const unitName = (field) => (field ? t("wholeUnits", fieldName(field)) : t("usualUnits"));
  const controls = toolbar(
    grouping,
    select(t("group"), "a", a, values, nameOf),
    select(t("against"), "b", b, others, nameOf),
    units.length > 1 && select(t("shuffle"), "unit", unit, units, unitName),
  );
  const names = { a: nameOf(a), b: nameOf(b) };
  const question = { name: "comparison", given: { by, a, b, unit, k: 60 }, download: { k: null } };
  const pair = panel({ title: t("versus", names.a, names.b), controls, wide: true, ...question }, (found) => {
    const beside = h("div", {}, finding(found), baseline(found), terms(found.table, names));
    return h("div.split.figure-first", {}, scatter(found, names), beside);
  });
  return [pair, eachGroup(by, groups)];
}

function finding({ js, significant, baseline: { mean, p_value, permutations, unit, units } }) {
  const p = `${p_value === 1 / (permutations + 1) ? "≤" : "="}\u00a0${rounded(p_value, 2)}`;
  const shuffled = t({ document: "nDocuments", block: "nBlocks" }[unit] ?? "nGroups", units, fieldName(unit));
  return [
    h("h3.verdict", {}, t(significant ? "differ" : "alike")),
    h("p.help", {}, t("apart", rounded(js), rounded(mean), shuffled, p), " ", significant && t("caveat")),
  ];
}

function scatter({ sides, commonest, leading: bySide }, names) {
  const leading = bySide.flat().sort((p, q) => q.robust_bits - p.robust_bits);
  const isLeading = new Set(leading.map((row) => row.term));
  const rows = [...leading, ...commonest.filter((row) => !isLeading.has(row.term))];
  const rate = (count, side) => (1e6 * Math.max(count, 0.5)) / side.total; // 0 has no place on a log scale
  const [low, high] = extent(rows.flatMap((row) => [rate(row.count_a, sides[0]), rate(row.count_b, sides[1])]));
  const domain = [low / 2.2, high * 1.6];
  return figure("scatter", t("versus", names.a, names.b), (width) => {
    const height = Math.min(width, 640);
    const x = scale(domain, [MARGIN.left, width - MARGIN.right], { log: true });
    const y = scale(domain, [height - MARGIN.bottom, MARGIN.top], { log: true });
    const points = rows.map((row) => ({
      x: x(rate(row.count_b, sides[1])),
      y: y(rate(row.count_a, sides[0])),
      label: (isLeading.has(row.term) || isFollowed(row.term) || Math.abs(row.log_ratio) > FAR) && row.term,
      colour: isLeading.has(row.term) ? COLOUR[row.side] : GREY,
      current: isFollowed(row.term),
      href: toWord(row.term),
      tip: t("sidesTip", row.term, row.count_a, names.a, row.count_b, names.b),
    }));
    const [above, below] = [names.a, names.b].map((name) => fitted(t("moreIn", name), width / 2 - 60));
    const bold = (side) => ({ fill: COLOUR[side], "font-weight": 600, "font-size": 13 });
    const taken = [
      [x.from, y.to, x.from + textWidth(above, 15) + 12, y.to + 16],
      [x.to - textWidth(below, 15) - 12, y.from - 26, x.to, y.from],
    ];
    const [xTitle, yTitle] = [names.b, names.a].map((name) => t("perMillionIn", fitted(name, width / 2)));
    const corners = [
      text(x.from + 10, y.to + 4, above, "start", bold("a")),
      text(x.to - 8, y.from - 14, below, "end", bold("b")),
    ];
    const dots = labelledDots(points, x, y, { radius: 2.5, taken });
    return [height, [axes(x, y, xTitle, yTitle), dashed(x.from, y.from, x.to, y.to), corners, dots]];
  });
}

/** The shuffles as a histogram, and the real distance beside them. */
function baseline({ js, shuffles }) {
  return figure("chance", t("baseline"), (width) => {
    const [low, high] = extent([js, ...shuffles]);
    const margin = (high - low) * 0.08;
    const x = scale([Math.max(low - margin, 0), high + margin], [18, width - 18], { ticks: 4 });
    const bins = Map.groupBy(shuffles, (value) => Math.floor(x(value) / 7));
    const y = scale([0, Math.max(...[...bins.values()].map((bin) => bin.length))], [84, 34]);

    const anchor = (place) => (place > width * 0.75 ? "end" : place < width * 0.25 ? "start" : "middle");
    const middle = x(shuffles.toSorted((p, q) => p - q)[shuffles.length >> 1]);
    const beside = x(js) < middle ? [Math.max(middle, x(js) + 6), "start"] : [Math.min(middle + 30, x(js) - 6), "end"];
    const marks = [
      [...bins].map(([bin, { length }]) => rect(bin * 7, y(length), 6, y.from - y(length), "#b4bac3", { rx: 0 })),
      floor(x, y),
      x.ticks.map((value) => tick(x(value), y.from + 11, rounded(value))),
      tick(width / 2, y.from + 29, t("baseline")),
      tick(Math.max(beside[0], beside[1] === "end" ? textWidth(t("shuffles")) : 0), 25, t("shuffles"), beside[1]),
      line(x(js), 16, x(js), y.from, RED, { "stroke-width": 2 }),
      text(x(js), 7, t("observed"), anchor(x(js)), { fill: RED, "font-weight": 600 }),
    ];
    return [124, marks];
  });
}

function terms(rows, names) {
  const columns = [
    { key: "term", label: t("word"), cell: (row) => wordLink(row.term, { "data-side": row.side }) },
    ...["a", "b"].map((side) => figures(`count_${side}`, 0, { label: names[side] })),
    figures("log_ratio", 1),
  ];
  return table("comparison", columns, rows, { height: "medium" });
}

function eachGroup(by, groups) {
  const MINIMA = groups.every((row) => row.documents > 1) ? [2, 1, 3] : [1, 2, 3];
  const least = chosen("least", MINIMA);
  const controls = toolbar(select(t("foundIn"), "least", least, [1, 2, 3], (n) => t("nDocuments", n)));
  const question = { name: "keyness", given: { by, min_documents: least, k: 12 }, download: { k: 200 } };
  return panel({ ...titled("eachGroup"), controls, wide: true, ...question }, (rows) => {
    if (!rows.length) return notice("noKeyWords");
    const link = (row) => wordLink(row.term, { "data-tip": keyTip(row) });
    const entry = ([group, own]) =>
      h("div", {}, h("dt", {}, h("bdi", {}, groupName(by, group))), h("dd", {}, own.map(link)));
    return roving(h("dl.keywords", {}, [...Map.groupBy(rows, (row) => row.group)].slice(0, MOST_GROUPS).map(entry)));
  });
}
