// The charts over a run's time.
Object.assign(Chart.defaults, {color: "#9aa7b6", borderColor: "#2c3541"});
Chart.defaults.font.size = 11;
// The same hues, with the brightest first, for a dark room.
COLOURS.splice(0, Infinity, "#56b4e9", "#e69f00", "#2ec499", "#cc79a7", "#f0e442", "#ff7a45", "#7f8cff", "#b0b0b0");

const STAGES = ["receive", "unpack", "motion", "smooth", "resample", "baseline", "classify"];
const SOUND = ["ok", "training", "transfer", "unplanned", "warmup", "pending", "discarded", "stopped"];
const isWithheld = volume => !SOUND.includes(volume.status);
const isTimed = volume => volume.motion.length > 0 && volume.status !== "warmup";

// The model's classes first, so that a class has one colour in its trace and in the schedule.
function namesIn(run) {
  const spellings = new Map();
  for (const name of [...run.classes, ...run.events.map(event => event.name).sort()]) {
    if (!spellings.has(name.toLowerCase())) spellings.set(name.toLowerCase(), name);
  }
  return [...spellings.values()];
}

// Shades each event where it labels volumes, and marks those that were withheld.
const schedulePlugin = {id: "schedule", beforeDatasetsDraw({ctx, chartArea: area, scales: {x}, run, hasNames}) {
  if (!run) return;
  const at = seconds => Math.min(Math.max(x.getPixelForValue(seconds), area.left), area.right);
  const names = run.names.map(name => name.toLowerCase());
  ctx.save();
  for (const {onset_s, duration_s, name} of run.events) {
    const left = at(onset_s + run.lag_s), width = Math.max(at(onset_s + duration_s + run.lag_s) - left, 1);
    const colour = colourOf(names.indexOf(name.toLowerCase()));
    ctx.fillStyle = `${colour}2a`;
    ctx.fillRect(left, area.top, width, area.height);
    ctx.fillStyle = colour;
    if (hasNames && ctx.measureText(name).width < width) ctx.fillText(name, left + 2, area.top - 3);
  }
  ctx.fillStyle = "#ff7a45";
  for (const {time_s} of run.predictions.filter(isWithheld)) ctx.fillRect(at(time_s) - 1.5, area.bottom - 7, 3, 7);
  ctx.restore();
}};

class Trace {
  // `series(run)` lists {label, value(volume), ...style}.
  constructor(parent, y, series, {type = "scatter", hasTime = true, hasNames = false, right, isWanted = () => true} = {}) {
    Object.assign(this, {series, isWanted});
    const fixedWidth = scale => scale.width = 52;  // So that time lines up in all charts.
    this.chart = drawChart(byId(parent), type, {datasets: []}, {
      x: {type: "linear", min: 0, offset: false, stacked: type === "bar", title: hasTime ? "Time, s" : "", ticks: {display: hasTime, includeBounds: false}},
      y: {...y, afterFit: fixedWidth}, plugins: type === "bar" ? [] : [schedulePlugin]});
    const {options} = this.chart;
    options.plugins.legend = {position: "bottom", labels: {boxWidth: 6, boxHeight: 6, padding: 5, filter: item => Boolean(item.text)}};
    options.plugins.tooltip = {enabled: false};
    options.layout = {padding: {top: hasNames ? 14 : 2, right: right || type === "bar" ? 0 : 52}};
    options.scales.x.title.padding = 0;
    if (right) options.scales.right = {position: "right", grid: {display: false}, afterFit: fixedWidth, ...right};
    this.chart.hasNames = hasNames;
  }

  draw(run) {
    const {chart} = this, volumes = run.predictions;
    chart.canvas.parentNode.hidden = !this.isWanted(run);
    if (!this.isWanted(run)) return;
    // Objects are kept, so that a series that was clicked away stays away.
    // An event may have a line's name, but each object can serve only once.
    const unused = [...chart.data.datasets];
    const take = label => unused.some(old => old.label === label) ? unused.splice(unused.findIndex(old => old.label === label), 1)[0] : {};
    chart.data.datasets = this.series(run).map(({value, ...style}, i) => Object.assign(
      style.label ? take(style.label) : {}, seriesStyle(i),
      {showLine: true, pointRadius: 0, borderWidth: 1.5, parsing: chart.config.type === "bar" && undefined,
        data: volumes.map(volume => ({x: volume.time_s, y: value(volume) ?? NaN}))}, style));
    chart.options.scales.x.max = Math.max(run.expected_volumes, volumes.length, 10) * (run.tr_s || 1);
    chart.run = run;
    chart.update();
    // Long names make a tall legend, which must not take the plot's room.
    if (chart.hasNames) chart.canvas.parentNode.style.minHeight = `${Math.ceil(chart.legend.height / 20) * 20 + 140}px`;
  }
}

const sparse = (run, field) => run.predictions.filter(field).length < run.predictions.length / 4;

const showsClasses = run => !run.feeds_back_regions && !run.signal_name;
const feedbackDots = run => ({label: "feedback", value: volume => volume.feedback, borderColor: "white", backgroundColor: "white", showLine: false,
  pointStyle: "circle", clip: false, order: -1, pointRadius: run.predictions.length > 400 ? 0.8 : 1.8});
// A swatch for each event's shading.
const eventSwatches = run => run.names.slice(0, 8).map((label, i) => ({label, value: () => null, borderWidth: 0, backgroundColor: `${colourOf(i)}70`}));
// Orange and blue, as on the brain.
const regionLines = run => run.regions.map((name, i) => ({label: `${i + 1}: ${name}`, ...seriesStyle([1, 0][i] ?? i), borderWidth: 1.5,
  value: volume => volume.readouts[`region.${i + 1}`]}));
const FEEDBACK_AXIS = {min: 0, max: 1, title: {display: true, text: "Feedback"}};
const PER_CENT = {title: "Change, %", suggestedMin: -0.5, suggestedMax: 0.5};

const traces = [
  new Trace("decoding", {title: "Probability", min: 0, max: 1, ticks: {stepSize: 0.2}}, run => [
    ...run.names.slice(0, Math.max(run.classes.length, 8)).map(name => ({label: name,
      value: volume => Object.hasOwn(volume.probabilities, name) ? volume.probabilities[name] : null,
      pointRadius: sparse(run, volume => volume.predicted) ? 3 : 0})),
    feedbackDots(run)], {hasNames: true, isWanted: showsClasses}),
  new Trace("decoding", {title: "Signal", grace: "5%"}, run => [
    {label: run.signal_name, value: volume => volume.signal, pointRadius: sparse(run, volume => volume.signal !== undefined) ? 3 : 0},
    ...run.predictions.some(volume => volume.label_value !== undefined) ? [{label: "true value", value: volume => volume.label_value, borderWidth: 3}] : [],
    {...feedbackDots(run), yAxisID: "right"}, ...eventSwatches(run)], {hasNames: true, right: FEEDBACK_AXIS, isWanted: run => Boolean(run.signal_name)}),
  new Trace("decoding", PER_CENT, regionLines, {hasTime: false, isWanted: run => !run.feeds_back_regions && run.regions.length > 0}),
  new Trace("decoding", PER_CENT, run => [...regionLines(run), {...feedbackDots(run), yAxisID: "right"}, ...eventSwatches(run)],
    {hasNames: true, right: FEEDBACK_AXIS, isWanted: run => run.feeds_back_regions}),
  new Trace("quality", {title: "mm, °", suggestedMin: -0.5, suggestedMax: 0.5}, () =>
    ["x", "y", "z", "pitch", "roll", "yaw"].map((label, i) => ({label, ...seriesStyle(i % 3), borderWidth: 1.5, borderDash: i < 3 ? [] : [3, 2],
      backgroundColor: "transparent", value: ({motion}) => motion.length ? motion[i] * (i < 3 ? 1 : 180 / Math.PI) : null})),
  {hasTime: false, isWanted: run => run.has_motion_correction}),
  new Trace("quality", {title: "FD, mm", min: 0, suggestedMax: 0.6}, run => [
    {label: "framewise displacement", value: volume => run.has_motion_correction && volume.motion.length ? volume.framewise_displacement_mm : null},
    {label: "DVARS", yAxisID: "right", value: volume => volume.motion.length ? 100 * volume.dvars : null},
    {label: "withheld", value: () => null, borderColor: "#ff7a45", backgroundColor: "#ff7a45"}],
  {hasTime: false, right: {min: 0, suggestedMax: 3, title: {display: true, text: "DVARS, %"}}}),
  new Trace("latency", {title: "ms", stacked: true, min: 0, suggestedMax: 1}, () => STAGES.map(stage => ({
    label: stage, borderWidth: 0, barPercentage: 1, categoryPercentage: 1,
    value: volume => isTimed(volume) ? volume.latency_ms[stage] : 0})), {type: "bar"})];

function drawTraces(run) {
  run.names ??= namesIn(run);
  traces.at(-1).chart.options.plugins.guides.y = 1000 * run.tr_s || undefined;
  for (const trace of traces) trace.draw(run);
}
