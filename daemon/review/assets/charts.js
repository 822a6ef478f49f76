// Elements, tables and charts. All text goes in as text, never as markup.
"use strict";

// Okabe and Ito's colours, which colour-blind readers can tell apart. Grey is kept for what does not count.
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#111111", "#c9bd1a"];
const SHAPES = ["circle", "rect", "triangle", "rectRot"];

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const isKnown = value => value !== undefined && value !== null && value !== "";

function formatted(value, decimals) {
  if (!isKnown(value)) return "–";
  if (decimals === undefined) return value;
  const isTiny = Math.abs(value) < 10 ** -decimals / 2;
  return isTiny && value !== 0 && decimals > 2 ? value.toExponential(0) : (isTiny ? 0 : value).toFixed(decimals);
}

// A column is {name, title, decimals}, and a row has a value for each name. Empty columns are left out.
// A row may be `muted` or `marked`.
function table(rows, columns) {
  const filled = columns.filter(({name}) => rows.some(row => isKnown(row[name])));
  const cell = (tag, {decimals}, text) => element(tag, {className: decimals !== undefined ? "number" : text.length < 12 ? "short" : ""}, text);
  const line = row => element("tr", {className: row.muted ? "muted" : row.marked ? "marked" : "", title: row.marked ?? ""},
    ...filled.map(column => cell("td", column, formatted(row[column.name], column.decimals))));
  return element("table", {},
    element("thead", {hidden: filled.every(({title}) => !title)}, element("tr", {}, ...filled.map(column => cell("th", column, column.title)))),
    element("tbody", {}, ...rows.map(line)));
}

// A row for each true class, and a column for each predicted one.
function confusionTable(names, countOf) {
  const isCrowded = names.length * Math.max(...names.map(name => name.length)) > 30;
  const heading = name => element("th", {}, element("span", {}, name));
  return element("table", {className: isCrowded ? "matrix crowded" : "matrix"},
    element("thead", {}, element("tr", {}, element("th"), ...names.map(heading))),
    element("tbody", {}, ...names.map(row => {
      const total = names.reduce((sum, column) => sum + countOf(row, column), 0);
      return element("tr", {}, heading(row), ...names.map(column => {
        const share = countOf(row, column) / Math.max(total, 1);
        const cell = element("td", {}, countOf(row, column));
        cell.style.background = `rgb(0 114 178 / ${share})`;
        if (share > 0.6) cell.style.color = "white";
        return cell;
      }));
    })));
}

// Past the list, steps of the golden angle never come back to one hue.
function colourOf(i) {
  if (i < COLOURS.length) return COLOURS[i];
  return Chart.helpers.color(`hsl(${Math.round((275 + 137.5 * (i - COLOURS.length)) % 360)}, 55%, ${[42, 66, 54][i % 3]}%)`).hexString();
}

function seriesStyle(i) {
  return {borderColor: colourOf(i), backgroundColor: colourOf(i), borderWidth: 2, pointStyle: SHAPES[i % SHAPES.length]};
}

// Draws each dataset's `errors` and `stars`, a dashed line at {x} or {y}, and thin ones at {borders}.
Chart.register({id: "guides", afterDatasetsDraw(chart, _, {x, y, borders}) {
  const {ctx, chartArea: area, scales} = chart;
  const stroke = (style, ...lines) => {
    ctx.save();
    Object.assign(ctx, {strokeStyle: Chart.defaults.color, lineWidth: style.width ?? 1.2});
    ctx.setLineDash(style.dash ?? []);
    ctx.stroke(new Path2D(lines.map(([x1, y1, x2, y2]) => `M${x1} ${y1}L${x2} ${y2}`).join("")));
    ctx.restore();
  };
  const upright = at => [scales.x.getPixelForValue(at), area.top, scales.x.getPixelForValue(at), area.bottom];
  if (isKnown(y) && y <= scales.y.max) stroke({dash: [5, 4]}, [area.left, scales.y.getPixelForValue(y), area.right, scales.y.getPixelForValue(y)]);
  if (isKnown(x)) stroke({dash: [6, 4], width: 2}, upright(x));
  if (borders) stroke({width: 0.3}, ...borders.map(upright));
  chart.data.datasets.forEach(({data, errors, stars}, d) => errors && chart.isDatasetVisible(d) && data.forEach((value, i) => {
    const at = chart.getDatasetMeta(d).data[i].x, error = errors[i] ?? 0;
    const [top, bottom] = [error, -error].map(offset => scales.y.getPixelForValue(value + offset));
    if (error) stroke({}, [at, top, at, bottom], [at - 3, top, at + 3, top], [at - 3, bottom, at + 3, bottom]);
    if (!stars[i]) return;
    ctx.save();
    Object.assign(ctx, {fillStyle: "black", font: "16px sans-serif", textAlign: "center"}).fillText("★", at, top - 3);
    ctx.restore();
  }));
}});

// Chart.js would draw a series' sign like its first point, which may be hollow.
const generateLabels = chart => Chart.defaults.plugins.legend.labels.generateLabels(chart)
  .map(item => ({...item, fillStyle: chart.data.datasets[item.datasetIndex].backgroundColor}));

// `x` and `y` are Chart.js scales, each with a `title`. Without a `size`, the chart fills its parent.
function drawChart(parent, type, data, {x, y, size, guides = {}, hasLegend = true, hasPointLegend = type !== "bar", plugins = []}) {
  const canvas = element("canvas", {...size, role: "img", ariaLabel: `${y.title} by ${x.title}`});
  parent.append(element("div", {className: "chart"}, canvas));
  const shown = text => ({display: Boolean(text), text});
  // One of fixed size is drawn finely once, and then scaled like a picture, to any screen or paper.
  const sizing = size ? {responsive: false, devicePixelRatio: 3, layout: {padding: {top: 20, right: 8}}} : {};
  return new Chart(canvas, {type, data, plugins, options: {
    ...sizing, animation: false, maintainAspectRatio: false,
    plugins: {guides, legend: {display: hasLegend, position: "bottom",
      labels: {usePointStyle: hasPointLegend, boxWidth: hasPointLegend ? 8 : 12, boxHeight: hasPointLegend ? 8 : 12, generateLabels, filter: item => Boolean(item.text)}}},
    scales: {x: {grid: {display: false}, ticks: {maxRotation: 0}, ...x, title: shown(x.title)}, y: {...y, title: shown(y.title)}}}});
}
