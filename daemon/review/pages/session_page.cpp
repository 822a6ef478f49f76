#include <fmt/ranges.h>

#include <map>
#include <set>

#include "base/text.h"
#include "review/pages/pages.h"
#include "session/words.h"

namespace boldloop {
namespace {

bool is_complete(const pb::RunReport& run) {
  return outcome_of(run.summary()) == Outcome::kComplete;
}

// The day is left out while there is one.
std::string run_name(const pb::SessionReport& report, const pb::RunReport& run) {
  if (report.runs(0).day() == report.runs().rbegin()->day())
    return std::to_string(run.summary().run());
  return fmt::format("{}, day {}", run.summary().run(), run.day());
}

void add_row_of(const pb::RunReport& run, const std::vector<Cell>& cells, Figure& figure) {
  figure.add_row(cells);
  if (!is_complete(run)) figure.mute_row(run.summary().outcome());
}

std::string phase_name(const pb::SessionReport& report, const pb::RunReport& run) {
  if (run.phase() == 0) return "";
  const pb::Phase& phase = report.phases(static_cast<int>(run.phase()) - 1);
  const std::string aim = fmt::format("{}, {}{}", phase.target(), phase.unit(),
                                      phase.is_decrease() ? ", to be lowered" : "");
  return report.phases_size() == 1
             ? "Target: " + aim
             : fmt::format("Phase {}: {}, {} arm", phase.number(), aim, phase.arm());
}

std::string learning_note(const pb::SessionReport& report) {
  if (report.phases().empty()) return "No complete run was scored.";
  if (report.arm() == "blinded")
    return "Scores and feedback are withheld until the sessions are unblinded.";
  if (report.phases_size() > 1)
    return "The score is the participant's own signal in task blocks. The target, the signal, its "
           "direction or the arm changed, so the runs fall into phases, whose scores cannot be "
           "compared.";
  const pb::Phase& phase = report.phases(0);
  return fmt::format(
      "The score is {} in task blocks, always by {}.{}{}", phase.signal(), phase.frozen_model(),
      phase.is_decrease() ? " The participant was to lower it." : "",
      phase.has_score_per_run()
          ? fmt::format(" It changed by {:+.2g} with each feedback run.", phase.score_per_run())
          : "");
}

std::string score_title(const pb::SessionReport& report) {
  return report.phases_size() == 1 ? "Score, " + report.phases(0).unit() : "Score";
}

void add_phases(const pb::SessionReport& report, pb::Page& page) {
  if (report.phases_size() < 2) return;
  Figure figure(page, "", "");
  figure.begin_table("phases", {{"phase", "Phase", 0},
                                {"target", "Target"},
                                {"signal", "Signal"},
                                {"aim", "To be"},
                                {"arm", "Arm"},
                                {"frozen_model", "Scored by"},
                                {"score_per_run", "Change per feedback run", 3}});
  for (const pb::Phase& phase : report.phases())
    figure.add_row({phase.number(), phase.target(), phase.signal(),
                    phase.is_decrease() ? "lowered" : "raised", phase.arm(), phase.frozen_model(),
                    known_if(phase.has_score_per_run(), phase.score_per_run())});
}

void add_learning(const pb::SessionReport& report, pb::Page& page) {
  Figure figure(page, "Learning", learning_note(report));
  figure.begin_table("learning",
                     {{"run", "Run"},
                      {"type", "Type of run"},
                      {"score", score_title(report), 2},
                      {"phase", "Phase"}},
                     "Numbers");
  for (const pb::RunReport& run : report.runs()) {
    if (is_complete(run) && run.has_score())
      figure.add_row(
          {run_name(report, run), run.summary().run_type(), run.score(), phase_name(report, run)});
  }
  figure.add_chart({"lines", "run", "score", "type", "phase"});
}

// Unless the models had different numbers of classes.
std::optional<double> chance_of(const pb::SessionReport& report) {
  std::set<int> counts;
  for (const pb::DayModel& model : report.models()) counts.insert(model.news().classes_size());
  return counts.size() == 1 && *counts.begin() > 0 ? std::optional(1.0 / *counts.begin())
                                                   : std::nullopt;
}

void add_runs(const pb::SessionReport& report, pb::Page& page) {
  Figure figure(page, "Runs", "");
  figure.begin_table("runs", {{"run", "Run"},
                              {"type", "Type"},
                              {"outcome", "Outcome"},
                              {"phase", "Phase", 0},
                              {"volumes", "Volumes", 0},
                              {"withheld_percent", "Withheld, %", 1},
                              {"accuracy", "Accuracy", 2},
                              {"correlation", "Correlation", 2},
                              {"error", "Error", 2},
                              {"score", "Score", 2},
                              {"feedback", "Feedback", 2},
                              {"rewarded_percent", "Rewarded, %", 0},
                              {"latency_ms", "Latency, ms", 1},
                              {"to_display_ms", "To display, ms", 0}});
  for (const pb::RunReport& run : report.runs()) {
    const pb::RunSummary& summary = run.summary();
    const pb::Stretch& whole = run.whole();
    add_row_of(
        run,
        {run_name(report, run), summary.run_type(), summary.outcome(),
         known_if(report.phases_size() > 1 && run.phase() > 0, run.phase()), summary.volumes(),
         100 * whole.withheld_share(), known_if(summary.has_accuracy(), summary.accuracy()),
         known_if(summary.has_correlation(), summary.correlation()),
         known_if(summary.has_error(), summary.error()), known_if(run.has_score(), run.score()),
         known_if(whole.has_feedback(), whole.feedback()),
         known_if(whole.has_reward_share(), 100 * whole.reward_share()),
         known_if(summary.latency_ms().median() > 0, summary.latency_ms().median()),
         known_if(summary.has_acquisition_to_display_ms(),
                  summary.acquisition_to_display_ms().median())},
        figure);
  }
  std::string note;
  if (std::ranges::any_of(report.runs(),
                          [](const auto& run) { return run.summary().has_accuracy(); }))
    note = fmt::format(
        "Accuracy is the share of labelled volumes that the model in use decoded correctly; one "
        "with no prediction counts as an error.{} ",
        chance_of(report) ? " The dashed line is chance." : "");
  if (std::ranges::any_of(report.runs(),
                          [](const auto& run) { return run.whole().has_feedback(); }))
    note +=
        "The score is of task blocks, while feedback and rewards are of every value that was "
        "sent. ";
  if (!figure->muted().empty())
    note += "Runs that do not count are grey on this page, and are in no average or slope.";
  if (std::ranges::any_of(report.runs(),
                          [](const auto& run) { return run.summary().has_correlation(); }))
    note +=
        " The correlation and the root mean square error are of the estimates against the events' "
        "values.";
  figure->set_note(trim(note));
  figure.add_chart({"bars", "run", "correlation"});
  figure.add_chart({.kind = "bars", .x = "run", .y = "accuracy", .level = chance_of(report)});
}

void add_blocks(const pb::SessionReport& report, pb::Page& page) {
  Figure figure(page, "Blocks", "In the order in which they were scanned.");
  figure.begin_table("blocks",
                     {{"block", "Block", 0},
                      {"run", "Run"},
                      {"name", "Name"},
                      {"volumes", "Volumes", 0},
                      {"accuracy", "Accuracy", 2},
                      {"score", "Score", 2},
                      {"feedback", "Feedback", 2},
                      {"outcome", "The run's outcome"},
                      {"phase", "Phase"}},
                     "Every block");
  for (int number = 0; const pb::RunReport& run : report.runs()) {
    for (const pb::Stretch& block : run.blocks()) {
      add_row_of(run,
                 {++number, run_name(report, run), block.name(), block.volumes(),
                  known_if(block.has_accuracy(), block.accuracy()),
                  known_if(block.has_score(), block.score()),
                  known_if(block.has_feedback(), block.feedback()), run.summary().outcome(),
                  phase_name(report, run)},
                 figure);
    }
  }
  figure.add_chart({.kind = "bars",
                    .x = "block",
                    .y = "accuracy",
                    .series = "name",
                    .section = "run",
                    .level = chance_of(report)});
  figure.add_chart({.kind = "lines",
                    .x = "block",
                    .y = "score",
                    .series = "name",
                    .panel = "phase",
                    .section = "run"});
}

void add_models(const pb::SessionReport& report, pb::Page& page) {
  if (report.models().empty()) return;
  Figure figure(page, "Models", "");
  figure.begin_table("models", {{"day", "Day", 0},
                                {"model", "Model", 0},
                                {"origin", "Origin"},
                                {"classes", "Classes"},
                                {"accuracy", "Cross-validated accuracy", 2},
                                {"target", "Target"},
                                {"correlation", "Cross-validated correlation", 2},
                                {"error", "Error", 2},
                                {"warnings", "Warnings"}});
  for (const pb::DayModel& model : report.models()) {
    const pb::ModelNews& news = model.news();
    figure.add_row({model.day(), news.model(),
                    news.runs().empty()
                        ? news.origin()
                        : fmt::format("trained on runs {}", fmt::join(news.runs(), ", ")),
                    fmt::to_string(fmt::join(news.classes(), ", ")),
                    known_if(news.has_accuracy(), news.accuracy()), news.target(),
                    known_if(news.has_correlation(), news.correlation()),
                    known_if(news.has_error(), news.error()),
                    fmt::to_string(fmt::join(news.warnings(), " "))});
  }
}

void add_motion(const pb::SessionReport& report, pb::Page& page) {
  Figure figure(page, "Head motion", "");
  figure.begin_table("motion",
                     {{"day", "Day", 0},
                      {"run", "Run"},
                      {"volume", "Volume, from 0", 0},
                      {"displacement_mm", "Framewise displacement, mm", 2},
                      {"outcome", "The run's outcome"},
                      {"place", "Place in the chart", 0}},
                     "Every volume");
  std::vector<std::string> unmeasured;
  for (unsigned start = 0; const pb::RunReport& run : report.runs()) {
    if (!run.has_motion_correction()) unmeasured.push_back(run_name(report, run));
    for (int i = 0; i < run.displacements_mm_size(); ++i)
      add_row_of(
          run,
          {run.day(), run_name(report, run), run.displaced_volumes(i), run.displacements_mm(i),
           run.summary().outcome(), start + run.displaced_volumes(i)},
          figure);
    if (!run.displacements_mm().empty()) start += run.summary().volumes();
  }
  if (!unmeasured.empty())
    figure->set_note(fmt::format("It was not measured{}, since motion correction was off.",
                                 std::ssize(unmeasured) == report.runs_size()
                                     ? ""
                                     : fmt::format(" in run {}", fmt::join(unmeasured, "; "))));
  figure.add_chart({.kind = "trace", .x = "place", .y = "displacement_mm", .section = "run"});
}

void add_conditions(const pb::SessionReport& report, pb::Page& page) {
  struct Sums {
    double volumes = 0, withheld = 0, measured = 0, displacement_mm = 0;
  };
  std::map<std::tuple<unsigned, RunType, std::string>, Sums> conditions;
  for (const pb::RunReport& run : report.runs()) {
    if (!is_complete(run)) continue;
    for (const pb::Stretch& condition : run.conditions()) {
      Sums& sums =
          conditions[{run.day(), run_type_named(run.summary().run_type()), condition.name()}];
      sums.volumes += condition.volumes();
      sums.withheld += condition.volumes() * condition.withheld_share();
      sums.measured += condition.has_displacement_mm() ? condition.volumes() : 0;
      sums.displacement_mm += condition.volumes() * condition.displacement_mm();
    }
  }
  if (conditions.empty()) return;
  Figure figure(page, "Withheld volumes", "By condition, in complete runs.");
  figure.begin_table("conditions", {{"day", "Day", 0},
                                    {"type", "Type of run"},
                                    {"condition", "Condition"},
                                    {"volumes", "Volumes", 0},
                                    {"displacement_mm", "Framewise displacement, mm", 2},
                                    {"withheld_percent", "Withheld, %", 1}});
  for (const auto& [key, sums] : conditions) {
    const auto& [day, type, name] = key;
    figure.add_row({day, name_of(type), name, sums.volumes,
                    known_if(sums.measured > 0, sums.displacement_mm / sums.measured),
                    100 * sums.withheld / sums.volumes});
  }
}

// Bins that widen with the latency, so that one slow volume does not flatten the rest.
void add_latency(const pb::SessionReport& report, pb::Page& page) {
  constexpr double kBinsInDecade = 10;
  std::map<int, int> counts;
  for (const pb::RunReport& run : report.runs()) {
    for (const float latency_ms : run.latencies_ms())
      ++counts[static_cast<int>(
          std::ceil(kBinsInDecade * std::log10(std::max(latency_ms, 0.01F))))];
  }
  if (counts.empty()) return;
  Figure figure(
      page, "Latency",
      "From a volume's arrival until its result was sent, in all runs. The scale is logarithmic.");
  figure.begin_table("latency", {{"up_to_ms", "Latency up to, ms", 2}, {"volumes", "Volumes", 0}},
                     "Numbers");
  for (int bin = counts.begin()->first, last = counts.rbegin()->first; bin <= last; ++bin)
    figure.add_row({std::pow(10, bin / kBinsInDecade), counts[bin]});
  figure.add_chart({"bars", "up_to_ms", "volumes"});
}

void add_methods(const pb::SessionReport& report, pb::Page& page) {
  if (report.methods().empty()) return;
  Figure(page, "Methods", "")->set_prose(report.methods());
  Figure checklist(
      page, "CRED-nf checklist",
      "The items of Ros et al. 2020 that software can answer. The others are the study team's.");
  checklist.begin_table("checklist",
                        {{"item", "Item"}, {"subject", "Subject"}, {"answer", "Answer"}});
  for (const pb::ChecklistItem& item : report.checklist())
    checklist.add_row({item.number(), item.title(), item.answer()});
}

}  // namespace

pb::Page session_page(const pb::SessionReport& report) {
  pb::Page page;
  page.set_title(report.participant().empty() ? "Neurofeedback report"
                                              : "Participant " + report.participant());
  page.set_note("No run has been recorded.");
  if (report.runs().empty()) return page;
  std::set<unsigned> days;
  for (const pb::RunReport& run : report.runs()) days.insert(run.day());
  page.set_note(fmt::format(
      "Day{} {}. Complete runs: {} of {}. Arm: {}.{}", days.size() > 1 ? "s" : "",
      fmt::join(days, ", "), std::ranges::count_if(report.runs(), is_complete), report.runs_size(),
      report.arm(),
      report.phases_size() == 1 ? fmt::format(" Target: {}.", report.phases(0).target()) : ""));
  for (const auto add : {add_learning, add_phases, add_runs, add_blocks, add_models, add_motion,
                         add_conditions, add_latency, add_methods})
    add(report, page);
  return page;
}

}  // namespace boldloop
