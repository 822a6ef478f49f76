// Lays out `report`, a SessionReport of proto/report.proto.
const main = document.querySelector("main");
const section = (title, note, ...content) =>
  main.append(element("h2", {}, title), ...(note ? [element("p", {className: "note"}, note)] : []), ...content);
const perCent = share => share === undefined ? undefined : 100 * share;

const days = [...new Set(report.runs.map(run => run.day))];
const isBlind = report.arm === "blinded";
document.title = `Neurofeedback report ${report.participant}`;
main.append(element("h1", {}, report.participant ? `Participant ${report.participant}` : "Neurofeedback report"),
  element("p", {className: "note"}, `Arm: ${report.arm}. Days: ${days.length}. Runs: ${report.runs.length}.`));

const scoreOf = row => row.score ?? null;
const yTitle = "Score";
const scored = report.runs.filter(run => run.summary.outcome === "complete" && scoreOf(run) !== null);
const slope = report.score_per_run === undefined ? "" : ` It changed by ${report.score_per_run.toPrecision(2)} for each feedback run.`;
section("Learning", isBlind ? "Scores and feedback are withheld until the sessions are unblinded."
  : scored.length === 0 ? "No complete run was scored."
  : `The score is ${report.signal}, in task blocks, always by ${report.frozen_model}.${slope}`);
if (scored.length > 0) {
  const types = [...new Set(scored.map(run => run.summary.run_type))];
  lineChart(main, {xTitle: "Run", yTitle, labels: scored.map(run => [`Run ${run.summary.run}`, `day ${run.day}`]),
    series: types.map(type => ({name: type, values: scored.map(run => run.summary.run_type === type ? scoreOf(run) : null)}))});
  const byDay = days.map(day => ({name: `day ${day}`, values: scored.filter(run => run.day === day).flatMap(run => run.blocks.map(scoreOf))}))
    .filter(({values}) => values.some(value => value !== null));
  if (byDay.length > 0) {
    lineChart(main, {xTitle: "Block of the day", yTitle, series: byDay,
      labels: Array.from({length: Math.max(...byDay.map(({values}) => values.length))}, (_, i) => i + 1)});
  }
}

const whichRun = [["Day", row => row.day, 0], ["Run", row => row.summary.run, 0]];
const stretches = list => report.runs.flatMap(run => run[list].map((stretch, i) => ({...run, ...stretch, score: stretch.score, number: i + 1})));
section("Runs", "", table(report.runs, [...whichRun,
  ["Type", run => run.summary.run_type], ["Outcome", run => run.summary.outcome],
  ["Volumes", run => run.summary.volumes, 0], ["Withheld, %", run => perCent(run.whole.withheld_share), 1],
  ["Accuracy", run => run.summary.accuracy, 2], ["Score", run => run.score, 2],
  ["Feedback", run => run.whole.feedback, 2], ["Rewarded, %", run => perCent(run.whole.reward_share), 0],
  ["Latency, ms", run => run.summary.latency_ms.median, 1],
  ["To display, ms", run => run.summary.acquisition_to_display_ms?.median, 0]]),
  element("details", {}, element("summary", {}, "Every block"), table(stretches("blocks"), [...whichRun,
    ["Block", block => block.number, 0], ["Name", block => block.name], ["Volumes", block => block.volumes, 0],
    ["Score", block => block.score, 2], ["Feedback", block => block.feedback, 2]])));

if (report.models.length > 0) {
  section("Models", "", table(report.models, [["Day", model => model.day, 0], ["Model", model => model.news.model, 0],
    ["Origin", ({news}) => news.runs.length > 0 ? `trained on runs ${news.runs.join(", ")}` : news.origin],
    ["Classes", model => model.news.classes.join(", ")], ["Cross-validated accuracy", model => model.news.accuracy, 2],
    ["Warnings", model => model.news.warnings.join(" ") || undefined]]));
}

const conditions = new Map();
for (const row of stretches("conditions").filter(row => row.summary.outcome === "complete")) {
  const key = JSON.stringify([row.day, row.summary.run_type, row.name]);
  conditions.set(key, [...(conditions.get(key) ?? []), row]);
}
const volumes = rows => rows.reduce((sum, row) => sum + row.volumes, 0);
const mean = (rows, field) => rows.reduce((sum, row) => sum + row[field] * row.volumes, 0) / volumes(rows);
section("Motion and withheld volumes", "By condition, in complete runs.", table([...conditions.values()], [
  ["Day", ([row]) => row.day, 0], ["Type of run", ([row]) => row.summary.run_type], ["Condition", ([row]) => row.name],
  ["Volumes", volumes, 0], ["Framewise displacement, mm", rows => mean(rows, "displacement_mm"), 2],
  ["Withheld, %", rows => perCent(mean(rows, "withheld_share")), 1]]));

section("Methods", "From the last day's settings.", element("p", {}, report.methods));
section("CRED-nf checklist", "The items of Ros et al. 2020 that software can answer. The others are the study team's.",
  table(report.checklist, [["Item", item => item.number], ["Subject", item => item.title], ["Answer", item => item.answer]]));
