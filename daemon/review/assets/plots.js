// Draws one panel of a Chart of proto/page.proto.
Object.assign(Chart.defaults, {color: "#39424e"});
Object.assign(Chart.defaults.font, {size: 13, family: "system-ui, sans-serif"});
const LETTER_PIXELS = 7.5;

const distinct = (rows, key) => [...new Set(rows.map(key))];

// Each is {label, rows, style}. Rows that do not count make a grey series of their own.
function seriesOf(rows, chart, names) {
  const counting = Map.groupBy(rows.filter(row => !row.muted), row => row[chart.series]);
  const grey = {borderColor: "#b9bfc7", backgroundColor: "#b9bfc7", pointStyle: "crossRot"};
  return [...names.map((label, i) => ({label, rows: counting.get(label), style: seriesStyle(i)})).filter(({rows}) => rows),
    ...[...Map.groupBy(rows.filter(row => row.muted), row => row.muted)].map(([label, rows]) => ({label, rows, style: grey, isMuted: true}))];
}

// Labels are broken between words to fit their share of the width, and slanted if one word is too long.
function fittedTicks(labels, width) {
  const room = Math.floor((width - 70) / labels.length / LETTER_PIXELS) - 1;
  const lines = labels.map(label => String(label).match(new RegExp(`\\S.{0,${Math.max(room - 1, 0)}}(?=\\s|$)|\\S+`, "g")) ?? [""]);
  const fits = lines.flat().every(line => line.length <= room);
  return {callback: (_, i) => fits ? lines[i] : labels[i], autoSkip: !fits && labels.length > width / 18, maxRotation: fits ? 0 : 90};
}

function scalingPlot(rows, {x, y, series, mark}, classes) {
  const point = row => ({x: row[x], y: row[y]});
  const boundary = rows.filter(row => !row[series]).flatMap((row, i) => i % 2 ? [point(row), {x: NaN, y: NaN}] : [point(row)]);
  return {type: "scatter", hasPointLegend: false, datasets: [
    {data: boundary, showLine: true, pointRadius: 0, borderColor: "#1c2430", borderWidth: 1.5},
    ...seriesOf(rows, {series}, classes).map(({label, rows: own, style}) => ({...style, label, data: own.map(point), borderWidth: 1, pointRadius: 3,
      pointBackgroundColor: own.map(row => row[mark] === "no" ? "white" : style.borderColor)}))]};
}

function histogramPlot(rows, chart) {
  return {type: "bar", datasets: [{...seriesStyle(0), borderWidth: 0, data: rows.map(row => ({x: row[chart.x], y: row[chart.y]})), maxBarThickness: 20}],
    x: {type: "linear", offset: false, min: 0, max: 1.02, ticks: {includeBounds: false}}, guides: {x: chart.level}};
}

// An axis that names each stretch at its middle.
function sectionAxis(rows, chart, width) {
  const sections = [...Map.groupBy(rows, row => row[chart.section])].map(([name, own]) => ({name, from: own[0][chart.x] - 0.5, to: own.at(-1)[chart.x] + 0.5}));
  const pixelsOf = ({from, to}) => (width - 70) * (to - from) / (sections.at(-1).to - sections[0].from);
  const named = sections.filter(each => pixelsOf(each) > 14), narrowest = Math.min(...named.map(pixelsOf));
  const fitted = fittedTicks(named.map(({name}) => name), 70 + narrowest * named.length), ticks = {...fitted, autoSkip: false, minRotation: fitted.maxRotation};
  return {borders: sections.slice(1).map(({from}) => from), x: {type: "linear", offset: false, min: sections[0].from, max: sections.at(-1).to, ticks,
    afterBuildTicks: axis => axis.ticks = named.map(({from, to}) => ({value: (from + to) / 2}))}};
}

// Over numbers.
function numberedPlot(rows, chart, names, width) {
  const isTrace = chart.kind === "trace", {x, borders} = chart.section ? sectionAxis(rows, chart, width) : {x: {bounds: "data"}};
  const point = row => ({x: row[chart.x], y: row[chart.y]});
  const points = own => own.flatMap((row, i) => isTrace && i > 0 && row[chart.section] !== own[i - 1][chart.section] ? [{x: row[chart.x], y: NaN}, point(row)] : [point(row)]);
  return {type: chart.kind === "bars" ? "bar" : "scatter", x, guides: {y: chart.level, borders}, hasPointLegend: chart.kind === "lines",
    datasets: seriesOf(rows, chart, names).map(({label, rows: own, style, isMuted}) => ({...style, label, data: points(own), clip: false,
      showLine: isTrace || !isMuted, pointRadius: isTrace ? 0 : rows.length > 60 ? 2.5 : 4, borderWidth: chart.kind === "bars" ? 0 : 1.2,
      grouped: false, barThickness: Math.min(0.8 * (width - 70) / (x.max - x.min), 60)}))};
}

// Over labels. Bars of series that never share a label take its whole width.
function labelledPlot(rows, chart, names, width, labelOf) {
  const labels = distinct(rows, labelOf);
  return {type: chart.kind === "bars" ? "bar" : "line", labels, x: {offset: true, ticks: fittedTicks(labels, width)}, guides: {y: chart.level},
    datasets: seriesOf(rows, chart, names).map(({label, rows: own, style}) => {
      const byLabel = new Map(own.map(row => [labelOf(row), row])), column = key => labels.map(each => byLabel.get(each)?.[key] ?? null);
      return {...style, label, data: column(chart.y), errors: column(chart.error), stars: column("marked"), spanGaps: true, maxBarThickness: 60, clip: false,
        grouped: rows.length > labels.length, borderWidth: chart.kind === "bars" ? 0 : 1.5, pointRadius: labels.length > 60 ? 2 : 4,
        pointBackgroundColor: column(chart.mark).map(mark => mark === "no" ? "white" : style.borderColor)};
    })};
}

function plotOf(rows, chart, names, width, column) {
  if (chart.kind === "scaling") return scalingPlot(rows, chart, names);
  if (chart.kind === "histogram") return histogramPlot(rows, chart);
  const plot = chart.kind === "trace" || chart.section ? numberedPlot(rows, chart, names, width)
    : labelledPlot(rows, chart, names, width, row => formatted(row[chart.x], column(chart.x).decimals));
  return {...plot, y: chart.y.endsWith("accuracy") ? {suggestedMin: chart.kind === "bars" ? 0 : chart.level, max: 1} : {suggestedMin: 0}};
}

// `names` are those of every series, so that each has one colour in all of a figure's charts.
function drawPanel(parent, chart, columns, names, rows, width) {
  const column = name => columns.find(each => each.name === name);
  if (chart.kind === "matrix") {
    const counts = new Map(rows.map(row => [`${row[chart.series]}\n${row[chart.x]}`, row[chart.y]]));
    return parent.append(confusionTable(names, (label, predicted) => counts.get(`${label}\n${predicted}`)));
  }
  const {type, labels, datasets, x, y, ...options} = plotOf(rows, chart, names, width, column);
  if (chart.series.includes(".")) datasets.forEach(each => each.label = `${chart.series} = ${each.label}`);
  const legend = datasets.map(({label}) => label).filter(Boolean), hasLegend = legend.length > (names.length > 1 || !chart.series ? 0 : 1);
  const legendRows = hasLegend ? Math.ceil(1.2 * legend.reduce((sum, name) => sum + 35 + LETTER_PIXELS * String(name).length, 0) / width) : 0;
  drawChart(parent, type, {labels, datasets}, {hasLegend, ...options, size: {width, height: 270 + 24 * legendRows},
    x: {...x, title: column(chart.section || chart.x).title}, y: {...y, title: column(chart.y).title, ticks: column(chart.y).decimals === 0 ? {precision: 0} : {}}});
}
