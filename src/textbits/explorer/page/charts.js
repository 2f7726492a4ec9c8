// The kinds of figure that several views draw. Each gives [height, marks] for a width.

import { rounded } from "./i18n.js";
import {
  GREY,
  INK,
  MARGIN,
  MARK,
  axes,
  circle,
  fitted,
  legend,
  line,
  mark,
  path,
  rect,
  scale,
  text,
  textWidth,
  tick,
} from "./svg.js";

const HALO = { stroke: "#fff", "stroke-width": 3, "stroke-linejoin": "round", "paint-order": "stroke" };

const highest = (series) => Math.max(...series.flatMap(({ points }) => points.map(({ value }) => value)));

/** Each of the `series` has a name, a colour, and a point per label: value, tip and href. */
export function bars(width, labels, series, title) {
  const [top, key] = legend(series[0].name ? series : [], width);
  const thick = series.length > 1 ? 10 : 15;
  const step = thick * series.length + 8;
  const left = Math.min(Math.max(...labels.map((label) => textWidth(label))) + 12, width * 0.36);

  const x = scale([0, highest(series)], [left, width - 52]);
  const rows = labels.map((label, i) => [
    text(left - 8, top + (i + 0.5) * step, fitted(label, left - 10), "end"),
    series.map(({ colour, points }, n) => {
      const [y, end] = [top + i * step + 4 + n * thick, x(points[i].value)];
      const value = tick(end + 5, y + thick / 2 - 1, rounded(points[i].value), "start", series.length > 1 ? 10 : 11);
      return mark(points[i], rect(left, y, Math.max(end - left, 1), thick - 1, colour), value);
    }),
  ]);
  const bottom = top + labels.length * step;
  return [bottom + 24, [key, rows, text(left, bottom + 13, title, "start", { fill: GREY })]];
}

/** The same series as lines. `places` are the labels' positions along the axis. */
export function lines(width, labels, places, series, xTitle, yTitle) {
  const [top, key] = legend(series, width);
  const height = top + 320;

  const room = Math.max(...labels.map((label) => textWidth(label, 11))) + 10;
  const along = scale([places[0], places.at(-1)], [MARGIN.left + room / 2, width - room / 2]);
  const y = scale([0, highest(series) * 1.08], [height - MARGIN.bottom, top + MARGIN.top]);
  let free = 0;
  const names = labels.map((label, i) => {
    if (along(places[i]) < free) return null;
    free = along(places[i]) + room;
    return tick(along(places[i]), y.from + 13, label);
  });
  const curves = series.map(({ colour, points }) => {
    const spots = points.map(({ value }, i) => [along(places[i]), y(value)]);
    const target = (spot) => circle(...spot, 10, colour, { "fill-opacity": 0 });
    const dot = (spot, i) =>
      mark(points[i], target(spot), circle(...spot, spots.length > 40 ? 2.5 : 4, colour, { stroke: "#fff" }));
    return [path(`M${spots.join("L")}`, colour, 2), spots.map(dot)];
  });
  return [height, [key, axes({ from: MARGIN.left, to: width, ticks: [] }, y, xTitle, yTitle), names, curves]];
}

/**
 * Dots at `x` and `y` in pixels, with a label beside each for which there is room. Earlier points
 * choose first. `taken` are boxes that no label may cover: [left, top, right, bottom].
 */
export function labelledDots(points, xScale, yScale, { radius = 3, taken = [] } = {}) {
  const ranked = points.toSorted((a, b) => !!b.current - !!a.current);
  const around = ({ x, y }) => [x - radius, y - radius, x + radius, y + radius];
  const boxes = [...taken, ...ranked.filter(({ label }) => label).map(around)];
  const isInside = ([left, top, right, bottom]) =>
    left >= xScale.from && right <= xScale.to && top >= yScale.to - 8 && bottom <= yScale.from;
  const isFree = (a) => boxes.every((b) => a[0] >= b[2] || a[2] <= b[0] || a[1] >= b[3] || a[3] <= b[1]);

  function labelOf({ x, y, label, colour, current }) {
    const shown = fitted(label, 150);
    const [w, gap] = [textWidth(shown) + 4, radius + 1];
    const corners = [
      [x + gap, y - 7],
      [x - gap - w, y - 7],
      [x - w / 2, y - gap - 14],
      [x - w / 2, y + gap],
      [x + gap - 2, y - 15],
      [x + gap - 2, y + 1],
      [x - gap - w + 2, y - 15],
      [x - gap - w + 2, y + 1],
    ];
    const places = corners.map(([left, top]) => [left, top, left + w, top + 14]).filter(isInside);
    const box = places.find(isFree) ?? (current && places[0]);
    if (!box) return null;
    boxes.push(box);
    return [
      current && rect(box[0], box[1] - 1, w, 16, MARK),
      text(box[0] + 2, box[1] + 7, shown, "start", current ? {} : { fill: colour, ...HALO }),
    ];
  }

  const marks = ranked.map((point) => {
    const look = point.current ? { r: radius + 1.5, stroke: INK } : { "fill-opacity": point.label ? 0.8 : 0.2 };
    return mark(point, circle(point.x, point.y, radius, point.colour, look), point.label && labelOf(point));
  });
  return marks.reverse(); // the first are painted last, on top
}

export const dashed = (x1, y1, x2, y2) => line(x1, y1, x2, y2, GREY, { "stroke-dasharray": "4 4" });
