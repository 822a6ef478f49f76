#include <fmt/ranges.h>

#include <map>
#include <set>

#include "review/pages/pages.h"

namespace boldloop {
namespace {

bool is_complete(const pb::RunReport& run) { return run.summary().outcome() == "complete"; }

// The day is left out while there is one.
std::string run_name(const pb::SessionReport& report, const pb::RunReport& run) {
  if (report.runs(0).day() == report.runs().rbegin()->day())
    return std::to_string(run.summary().run());
  return fmt::format("{}, day {}", run.summary().run(), run.day());
}

void add_learning(const pb::SessionReport& report, pb::Page& page) {
  Figure figure(page, "Learning",
                report.arm() == "blinded"
                    ? "Scores and feedback are withheld until the sessions are unblinded."
                    : "No complete run was scored.");
  figure.begin_table("learning", {{"run", "Run"}, {"type", "Type of run"}, {"score", "Score", 2}},
                     "Numbers");
  for (const pb::RunReport& run : report.runs()) {
    if (is_complete(run) && run.has_score())
      figure.add_row({run_name(report, run), run.summary().run_type(), run.score()});
  }
  if (figure->rows().empty()) return;
  figure->set_note(fmt::format(
      "The score is {}, in task blocks, always by {}.{}", report.signal(), report.frozen_model(),
      report.has_score_per_run()
          ? fmt::format(" It changed by {:.2g} for each feedback run.", report.score_per_run())
          : ""));
  figure.add_chart({"lines", "run", "score", "type"});
}

void add_runs(const pb::SessionReport& report, pb::Page& page) {
  Figure figure(page, "Runs",
                "Accuracy is the share of labelled volumes that were decoded correctly, by the "
                "model in use.");
  figure.begin_table("runs", {{"run", "Run"},
                              {"type", "Type"},
                              {"outcome", "Outcome"},
                              {"volumes", "Volumes", 0},
                              {"withheld_percent", "Withheld, %", 1},
                              {"accuracy", "Accuracy", 2},
                              {"score", "Score", 2},
                              {"feedback", "Feedback", 2},
                              {"rewarded_percent", "Rewarded, %", 0},
                              {"latency_ms", "Latency, ms", 1},
                              {"to_display_ms", "To display, ms", 0}});
  for (const pb::RunReport& run : report.runs()) {
    const pb::RunSummary& summary = run.summary();
    const pb::Stretch& whole = run.whole();
    figure.add_row(
        {run_name(report, run), summary.run_type(), summary.outcome(), summary.volumes(),
         100 * whole.withheld_share(), known_if(summary.has_accuracy(), summary.accuracy()),
         known_if(run.has_score(), run.score()), known_if(whole.has_feedback(), whole.feedback()),
         known_if(whole.has_reward_share(), 100 * whole.reward_share()),
         known_if(summary.latency_ms().median() > 0, summary.latency_ms().median()),
         known_if(summary.has_acquisition_to_display_ms(),
                  summary.acquisition_to_display_ms().median())});
  }
  figure.add_chart({"bars", "run", "accuracy"});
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
                      {"feedback", "Feedback", 2}},
                     "Every block");
  for (int number = 0; const pb::RunReport& run : report.runs()) {
    for (const pb::Stretch& block : run.blocks()) {
      figure.add_row({++number, run_name(report, run), block.name(), block.volumes(),
                      known_if(block.has_accuracy(), block.accuracy()),
                      known_if(block.has_score(), block.score()),
                      known_if(block.has_feedback(), block.feedback())});
    }
  }
  figure.add_chart({"bars", "block", "accuracy", "name"});
  figure.add_chart({"lines", "block", "score", "name"});
}

void add_models(const pb::SessionReport& report, pb::Page& page) {
  if (report.models().empty()) return;
  Figure figure(page, "Models", "");
  figure.begin_table("models", {{"day", "Day", 0},
                                {"model", "Model", 0},
                                {"origin", "Origin"},
                                {"classes", "Classes"},
                                {"accuracy", "Cross-validated accuracy", 2},
                                {"warnings", "Warnings"}});
  for (const pb::DayModel& model : report.models()) {
    const pb::ModelNews& news = model.news();
    figure.add_row({model.day(), news.model(),
                    news.runs().empty()
                        ? news.origin()
                        : fmt::format("trained on runs {}", fmt::join(news.runs(), ", ")),
                    fmt::to_string(fmt::join(news.classes(), ", ")), news.accuracy(),
                    fmt::to_string(fmt::join(news.warnings(), " "))});
  }
}

void add_motion(const pb::SessionReport& report, pb::Page& page) {
  Figure trace(page, "Motion and withheld volumes", "");
  trace.begin_table("motion",
                    {{"volume", "Volume, over all runs", 0},
                     {"run", "Run"},
                     {"displacement_mm", "Framewise displacement, mm", 2}},
                    "Every volume");
  struct Sums {
    double volumes = 0, displacement_mm = 0, withheld = 0;
  };
  std::map<std::tuple<unsigned, std::string, std::string>, Sums> conditions;
  for (int number = 0; const pb::RunReport& run : report.runs()) {
    for (const float displacement_mm : run.displacements_mm())
      trace.add_row({++number, run_name(report, run), displacement_mm});
    if (!is_complete(run)) continue;
    for (const pb::Stretch& condition : run.conditions()) {
      Sums& sums = conditions[{run.day(), run.summary().run_type(), condition.name()}];
      sums.volumes += condition.volumes();
      sums.displacement_mm += condition.volumes() * condition.displacement_mm();
      sums.withheld += condition.volumes() * condition.withheld_share();
    }
  }
  trace.add_chart({"trace", "volume", "displacement_mm", "run"});
  Figure figure(page, "", "By condition, in complete runs.");
  figure.begin_table("conditions", {{"day", "Day", 0},
                                    {"type", "Type of run"},
                                    {"condition", "Condition"},
                                    {"volumes", "Volumes", 0},
                                    {"displacement_mm", "Framewise displacement, mm", 2},
                                    {"withheld_percent", "Withheld, %", 1}});
  for (const auto& [key, sums] : conditions) {
    const auto& [day, type, name] = key;
    figure.add_row({day, type, name, sums.volumes, sums.displacement_mm / sums.volumes,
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
  Figure figure(page, "Latency",
                "From a volume's arrival until its result was sent. The scale is logarithmic.");
  figure.begin_table("latency", {{"up_to_ms", "Latency up to, ms", 2}, {"volumes", "Volumes", 0}},
                     "Numbers");
  for (int bin = counts.begin()->first, last = counts.rbegin()->first; bin <= last; ++bin)
    figure.add_row({std::pow(10, bin / kBinsInDecade), counts[bin]});
  figure.add_chart({"bars", "up_to_ms", "volumes"});
}

}  // namespace

pb::Page session_page(const pb::SessionReport& report) {
  pb::Page page;
  page.set_title(report.participant().empty() ? "Neurofeedback report"
                                              : "Participant " + report.participant());
  std::set<unsigned> days;
  for (const pb::RunReport& run : report.runs()) days.insert(run.day());
  page.set_note(
      fmt::format("Arm: {}. Days: {}. Runs: {}.", report.arm(), days.size(), report.runs_size()));
  for (const auto add : {add_learning, add_runs, add_blocks, add_models, add_motion, add_latency})
    add(report, page);
  Figure(page, "Methods", "From the last day's settings.")->set_prose(report.methods());
  Figure checklist(
      page, "CRED-nf checklist",
      "The items of Ros et al. 2020 that software can answer. The others are the study team's.");
  checklist.begin_table("checklist",
                        {{"item", "Item"}, {"subject", "Subject"}, {"answer", "Answer"}});
  for (const pb::ChecklistItem& item : report.checklist())
    checklist.add_row({item.number(), item.title(), item.answer()});
  return page;
}

}  // namespace boldloop
