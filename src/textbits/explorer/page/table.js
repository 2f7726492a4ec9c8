// Sortable tables.

import { h } from "./dom.js";
import { compare, maybe, number } from "./i18n.js";
import { roving } from "./input.js";
import { get, go } from "./state.js";

/** A column of numbers, under its usual heading. With `bar`, each has a bar as long as it is large. */
export const figures = (key, digits = 0, more = {}) => ({
  key,
  label: maybe(key),
  hint: maybe(`${key}Hint`),
  numeric: true,
  cell: (row) => number(row[key], digits),
  ...more,
});

/** What `describe` measures of a document. */
export const measures = () => [
  figures("words", 0, { bar: true }),
  ...Object.entries({ vocabulary: 0, sentences: 0, entropy: 2, mattr: 3, lix: 1 }).map((each) => figures(...each)),
];

/** How the table of this name is sorted: by a column, which a minus in the address reverses. */
export function sorting(name, columns) {
  const [, minus, key] = get(`sort-${name}`, "").match(/^(-?)(.*)$/s);
  return columns.some((column) => column.key === key) ? { key, descending: !!minus } : null;
}

/** `columns` have a key, a label and a `cell` function. Rows that the server sorted are `inOrder`. */
export function table(name, columns, rows, { inOrder, height } = {}) {
  const sort = sorting(name, columns);
  const byColumn = (a, b) => compare(a[sort.key], b[sort.key]) * (sort.descending ? -1 : 1);
  const ordered = sort && !inOrder ? rows.toSorted(byColumn) : rows;

  function heading({ key, label, hint, numeric }, i) {
    const current = sort?.key === key;
    const descending = current ? !sort.descending : numeric;
    const onclick = () => go({ [`sort-${name}`]: (descending ? "-" : "") + key });
    const direction = current && (sort.descending ? "descending" : "ascending");
    const button = h("button", { id: `sort-${name}-${i}`, "data-tip": hint, onclick }, label);
    return h("th", { scope: "col", class: numeric && "numeric", "aria-sort": direction }, button);
  }

  const cells = columns.map(({ key, cell, numeric, bar }) => {
    const largest = bar && rows.reduce((most, row) => Math.max(most, row[key]), 0);
    const length = (row) => ({ "--share": largest ? row[key] / largest : 0 });
    const barred = (row) => h("div.bar", { style: length(row) }, h("span", {}, cell(row)));
    return (row) => h("td", { class: numeric && "numeric" }, bar ? barred(row) : cell(row));
  });
  const cellsOf = (row) => cells.map((cell) => cell(row));
  const lines = ordered.map((row) => h("tr", {}, cellsOf(row)));
  const whole = h("table", {}, h("thead", {}, h("tr", {}, columns.map(heading))), roving(h("tbody", {}, lines)));
  return h("div.scroller", { id: `table-${name}`, class: height }, whole);
}
