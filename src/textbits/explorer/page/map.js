// The documents as a tree and a map, by how alike their words are.

import { ask } from "./api.js";
import { labelledDots } from "./charts.js";
import { isChosen, select, toDocument, toolbar } from "./controls.js";
import { documentName, groupName, groupingName, groupings, isOrdered, namingFields, narrowedTo } from "./corpus.js";
import { h, s } from "./dom.js";
import { compare, percent, t } from "./i18n.js";
import { notice, panel, titled } from "./panel.js";
import { chosen, href } from "./state.js";
import {
  BLUE,
  COLOURS,
  GREY,
  MARK,
  RED,
  RULE,
  blend,
  circle,
  extent,
  figure,
  fitted,
  legend,
  line,
  mark,
  path,
  rect,
  scale,
  text,
  textWidth,
  upright,
} from "./svg.js";

const MEASURES = ["cosine-delta", "burrows-delta", "jensen-shannon"];
const MOST_LEAVES = 500;
const MOST_IN_LEGEND = 30;
const SEQUENCE = [BLUE, "#1b8a5a", "#a87000", RED];

export async function map(summary) {
  if (summary.documents < 3) return notice("tooFew");
  const ways = [...(summary.documents <= MOST_LEAVES ? [null] : []), ...groupings()];
  const tooMany = notice("tooMany", MOST_LEAVES);
  if (!ways.length) return tooMany;
  const [by, measure] = [chosen("by", ways), chosen("measure", MEASURES)];
  const colors = [...new Set([...groupings(), "@language"])].filter((each) => each !== "@file");
  const color = chosen("color", colors);
  const nameOf = (each) => (each ? groupingName(each) : t("documents"));
  const controls = toolbar(
    ways.length > 1 && select(t("show"), "by", by, ways, nameOf),
    !by && select(t("colourBy"), "color", color, colors, nameOf),
    select(t("distance"), "measure", measure, MEASURES, t),
  );
  if (by && (await ask("groups", { by, k: MOST_LEAVES + 1 })).result.table.length > MOST_LEAVES)
    return [controls, tooMany];
  const question = by
    ? { name: "group_distances", given: { measure, by } }
    : { name: "document_distances", given: { measure, color, fields: namingFields() } };
  return panel({ ...titled("mapTitle"), controls, wide: true, download: {}, ...question }, (found) => {
    const [leaves, key] = by ? [groupLeaves(found, by), []] : documentLeaves(found, color);
    return h("div.split.tree-first", {}, tree(found.tree, leaves), h("div.sticky", {}, textMap(found, leaves, key)));
  });
}

const groupLeaves = ({ table }, by) =>
  table.map(({ id, neighbour }) => ({
    label: groupName(by, id),
    colour: BLUE,
    href: href({ view: null, where: narrowedTo(by, id) }),
    tip: t("nearest", groupName(by, id), groupName(by, neighbour)),
  }));

/** The leaves, and the legend of their colours. */
function documentLeaves({ documents, colors, table }, color) {
  const values = [...new Set(colors)].filter((value) => value != null).sort(compare);
  // Past the palette, the hue goes round by the golden angle.
  const distinct = (i) => COLOURS[i] ?? `hsl(${Math.round(i * 137.5) % 360}, 62%, ${i % 2 ? 24 : 36}%)`;
  const colours = new Map(
    values.map((value, i) => [value, isOrdered(color) ? blend(SEQUENCE, i / (values.length - 1 || 1)) : distinct(i)]),
  );
  const names = new Map(documents.map((row) => [row.id, documentName(row)]));
  const leaves = documents.map((row, i) => {
    const [label, group] = [documentName(row), values.length > 1 && groupName(color, colors[i])];
    return {
      label,
      group: group !== label && group,
      colour: colours.get(colors[i]) ?? GREY,
      current: isChosen(row),
      href: toDocument(row["@number"]),
      tip: t("nearest", group ? `${label} (${group})` : label, names.get(table[i].neighbour)),
    };
  });
  const every = isOrdered(color) ? Math.ceil(values.length / 10) : 1;
  const listed = values.filter((_, i) => i % every === 0);
  const key = listed.length > 1 && listed.length <= MOST_IN_LEGEND ? listed : [];
  return [leaves, key.map((value) => ({ name: groupName(color, value), colour: colours.get(value) }))];
}

/** `joins` is SciPy's linkage: row i joins two earlier nodes, at a height, into node n + i. */
function tree(joins, leaves) {
  const ROW = 19;
  return figure("tree", t("tree"), (width) => {
    const wanted = Math.max(...leaves.map(({ label, group }) => textWidth(group ? `${label}  ${group}` : label)));
    const room = Math.min(wanted + 30, width * 0.66);
    const x = scale([0, joins.at(-1)[2]], [width - room, 4]);
    const marks = [];
    let rows = 0;

    function leaf({ label, group, colour, current, ...link }, y) {
      const after = group ? fitted(group, Math.max(room * 0.4, room - 22 - textWidth(label))) : "";
      const shown = fitted(label, room - 21 - textWidth(after));
      return mark(
        link,
        current && rect(x.from + 7, y - 9, textWidth(shown) + 6, 18, MARK),
        circle(x.from, y, 3.5, colour),
        text(x.from + 10, y, shown),
        after && text(x.from + 18 + textWidth(shown), y, after, "start", { fill: colour, "font-size": 11 }),
      );
    }

    // A branch keeps a group's colour for as long as it holds no other.
    function drawn(node) {
      if (node < leaves.length) {
        const y = ++rows * ROW - ROW / 2;
        marks.push(leaf(leaves[node], y));
        return { x: x.from, y, colour: leaves[node].colour };
      }
      const [first, second, height] = joins[node - leaves.length];
      const [a, b] = [drawn(first), drawn(second)];
      const here = { x: x(height), y: (a.y + b.y) / 2, colour: a.colour === b.colour ? a.colour : "#a3a8b0" };
      for (const end of [a, b]) marks.unshift(path(`M${here.x} ${here.y}V${end.y}H${end.x}`, end.colour, 1.3));
      return here;
    }

    drawn(leaves.length + joins.length - 1);
    return [rows * ROW, marks];
  });
}

function textMap({ places, shares }, leaves, key) {
  return figure("map", t("map"), (width) => {
    const [below, keyMarks] = legend(key, width - 24);
    const height = Math.min(width * 0.85, 520);
    function along(axis, pixels) {
      const [low, high] = extent(places.map((place) => place[axis] ?? 0));
      const margin = (high - low) * 0.07 || 1;
      return scale([low - margin, high + margin], pixels);
    }
    const [x, y] = [along(0, [24, width - 1]), along(1, [height - 24, 1])];
    const points = leaves.map((leaf, i) => ({ ...leaf, x: x(places[i][0]), y: y(places[i][1] ?? 0) }));
    const title = (axis) => t("axis", axis + 1, percent(shares[axis] ?? 0));
    const marks = [
      rect(x.from, y.to, x.to - x.from, y.from - y.to, "none", { stroke: RULE }),
      line(x(0), y.from, x(0), y.to),
      line(x.from, y(0), x.to, y(0)),
      text((x.from + x.to) / 2, height - 10, title(0), "middle", { fill: GREY }),
      upright(height / 2, title(1)),
      labelledDots(points, x, { from: y.from, to: y.to + 9 }, { radius: 4.5 }),
      s("g", { transform: `translate(24 ${height + 8})` }, keyMarks),
    ];
    return [height + below + 8, marks];
  });
}
