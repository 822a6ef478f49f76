// Elements, tables and charts. All text goes in as text, never as markup.
"use strict";

// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c8c8c"];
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
  const isTiny = value !== 0 && Math.abs(value) < 10 ** -decimals / 2 && decimals > 2;
  return isTiny ? value.toExponential(0) : value.toFixed(decimals);
}

// A column is {name, title, decimals}, and a row has a value for each name. Empty columns are left out.
function table(rows, columns) {
  const filled = columns.filter(({name}) => rows.some(row => isKnown(row[name])));
  const cell = (tag, {decimals}, text) => element(tag, {className: decimals === undefined ? "" : "number"}, text);
  return element("table", {},
    element("thead", {}, element("tr", {}, ...filled.map(column => cell("th", column, column.title)))),
    element("tbody", {}, ...rows.map(row =>
      element("tr", {}, ...filled.map(column => cell("td", column, formatted(row[column.name], column.decimals)))))));
}

// `rows` are the true classes and `columns` the predicted ones.
function confusionTable(rows, columns, countOf) {
  const isNumbered = columns.length > 4;  // Names would not fit.
  return element("table", {className: "matrix"},
    element("tr", {}, element("th"), ...columns.map((name, i) => element("th", {title: name}, isNumbered ? i + 1 : name))),
    ...rows.map((row, i) => {
      const total = columns.reduce((sum, column) => sum + countOf(row, column), 0);
      return element("tr", {}, element("th", {title: row}, isNumbered ? `${i + 1} ${row}` : row), ...columns.map(column => {
        const share = countOf(row, column) / Math.max(total, 1);
        const cell = element("td", {}, countOf(row, column));
        cell.style.background = `rgb(0 114 178 / ${share})`;
        if (share > 0.5) cell.style.color = "white";
        return cell;
      }));
    }));
}

function seriesStyle(i) {
  const colour = COLOURS[i % COLOURS.length];
  return {borderColor: colour, backgroundColor: colour, borderWidth: 2, pointStyle: SHAPES[i % SHAPES.length]};
}

// Draws each dataset's `errors`, and a dashed line at {x} or {y}.
Chart.register({id: "guides", afterDatasetsDraw(chart, _, {x, y}) {
  const {ctx, chartArea: area, scales} = chart;
  const stroke = (dash, ...lines) => {
    ctx.save();
    Object.assign(ctx, {strokeStyle: Chart.defaults.color, lineWidth: 1.2});
    ctx.setLineDash(dash);
    ctx.stroke(new Path2D(lines.map(([x1, y1, x2, y2]) => `M${x1} ${y1}L${x2} ${y2}`).join("")));
    ctx.restore();
  };
  if (isKnown(y) && y <= scales.y.max) stroke([5, 4], [area.left, scales.y.getPixelForValue(y), area.right, scales.y.getPixelForValue(y)]);
  if (isKnown(x)) stroke([5, 4], [scales.x.getPixelForValue(x), area.top, scales.x.getPixelForValue(x), area.bottom]);
  chart.data.datasets.forEach(({data, errors}, d) => errors?.forEach((error, i) => {
    if (!error || !chart.isDatasetVisible(d)) return;
    const at = chart.getDatasetMeta(d).data[i].x;
    const [top, bottom] = [error, -error].map(offset => scales.y.getPixelForValue(data[i] + offset));
    stroke([], [at, top, at, bottom], [at - 3, top, at + 3, top], [at - 3, bottom, at + 3, bottom]);
  }));
}});

// `x` and `y` are Chart.js scales, each with a `title`.
function drawChart(parent, type, data, {x, y, title, legendTitle, guides = {}, hasLegend = true, hasPointLegend = type !== "bar", plugins = []}) {
  const canvas = element("canvas");
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", `${y.title} by ${x.title}`);
  parent.append(element("div", {className: "chart"}, canvas));
  const shown = text => ({display: Boolean(text), text});
  return new Chart(canvas, {type, data, plugins, options: {
    animation: false, maintainAspectRatio: false,
    plugins: {guides, title: shown(title), legend: {
      display: hasLegend, title: shown(legendTitle), labels: {usePointStyle: hasPointLegend, boxWidth: 12, filter: item => Boolean(item.text)}}},
    scales: {x: {grid: {display: false}, ticks: {maxRotation: 0}, ...x, title: shown(x.title)}, y: {...y, title: shown(y.title)}}}});
}
