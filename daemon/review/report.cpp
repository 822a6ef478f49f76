#include "review/report.h"

#include <fmt/ranges.h>
#include <tbb/parallel_for.h>

#include "base/error.h"
#include "base/text.h"
#include "review/checklist.h"
#include "review/run_figures.h"

namespace boldloop {
namespace {

void check_days(const std::vector<History>& days) {
  const std::string& participant = days.front().opening().participant();
  for (std::size_t d = 1; d < days.size(); ++d) {
    if (fold_case(days[d].opening().participant()) != fold_case(participant))
      throw InputError(R"(the sessions are of "{}" and of "{}". Give one participant's.)",
                       participant, days[d].opening().participant());
    if (days[d].day == days[d - 1].day)
      throw InputError(
          "two of the sessions are day {}. Give each day once; session.previous makes a session "
          "the next day.",
          days[d].day);
  }
}

// The first kept run of each phase. Its model scores them all, since later models would mix the
// decoder's gains with the participant's.
std::vector<const RunSetup*> phase_starts(const std::vector<RunSetup>& setups) {
  std::vector<const RunSetup*> starts;
  for (const RunSetup& setup : setups) {
    if (setup.is_scored() && setup.run->is_kept() &&
        std::ranges::none_of(starts, [&](const RunSetup* start) { return setup.is_like(*start); }))
      starts.push_back(&setup);
  }
  return starts;
}

// By least squares.
std::optional<double> learning_slope(const pb::SessionReport& report, unsigned phase) {
  std::vector<double> scores;
  for (const pb::RunReport& run : report.runs()) {
    if (run.phase() == phase && run.has_score() &&
        run_type_named(run.summary().run_type()) == RunType::kFeedback &&
        outcome_of(run.summary()) == Outcome::kComplete)
      scores.push_back(run.score());
  }
  if (scores.size() < 2) return std::nullopt;
  const auto count = std::ssize(scores);
  const Eigen::VectorXd order =
      Eigen::VectorXd::LinSpaced(count, 0, static_cast<double>(count - 1)).array() -
      (static_cast<double>(count - 1) / 2);
  return order.dot(Eigen::VectorXd::Map(scores.data(), count)) / order.squaredNorm();
}

std::string scorer_of(const RunSetup& start) {
  if (start.kind().basis == Basis::kScript) return "the script's recorded answers";
  return start.kind().needs_training()
             ? fmt::format("model {} of day {}", start.run->begin.model(), start.day->day)
             : fmt::format("the settings of day {}", start.day->day);
}

void add_phase(const RunSetup& start, pb::SessionReport& report) {
  pb::Phase& phase = *report.add_phases();
  phase.set_number(report.phases_size());
  phase.set_signal(std::string(start.kind().meaning));
  phase.set_unit(std::string(start.kind().unit));
  phase.set_target(start.target);
  phase.set_is_decrease(start.trains_decrease());
  phase.set_arm(start.arm);
  phase.set_frozen_model(scorer_of(start));
  if (const auto slope = learning_slope(report, phase.number())) phase.set_score_per_run(*slope);
}

void sum_up_phases(pb::SessionReport& report) {
  std::vector<std::string> arms;
  for (const pb::RunReport& run : report.runs()) {
    if (run.phase() == 0) continue;
    const std::string& arm = report.phases(static_cast<int>(run.phase()) - 1).arm();
    if (arms.empty() || arms.back() != arm) arms.push_back(arm);
  }
  if (!arms.empty()) report.set_arm(fmt::to_string(fmt::join(arms, ", then ")));
  if (report.phases_size() != 1) return;
  const pb::Phase& phase = report.phases(0);
  report.set_signal(phase.signal());
  report.set_frozen_model(phase.frozen_model());
  if (phase.has_score_per_run()) report.set_score_per_run(phase.score_per_run());
}

void add_day_models(const History& day, pb::SessionReport& report) {
  for (const auto& [number, model] : day.models) {
    if (!is_trained(model->record.model().news())) continue;
    pb::DayModel& listed = *report.add_models();
    listed.set_day(day.day);
    *listed.mutable_news() = model->record.model().news();
  }
}

}  // namespace

pb::SessionReport make_report(const std::vector<History>& days) {
  check_days(days);
  const bool is_blind = std::ranges::any_of(days, &History::is_blind);
  pb::SessionReport report;
  report.set_participant(days.front().opening().participant());
  report.set_arm(Blind(is_blind).arm_name(days.back().opening().arm()));
  for (const History& day : days) add_day_models(day, report);

  const std::vector<RunSetup> setups = setups_of(days);
  const std::vector<const RunSetup*> starts = phase_starts(setups);
  while (std::cmp_less(report.runs_size(), setups.size())) report.add_runs();
  tbb::parallel_for(0, report.runs_size(), [&](int i) {
    const auto start = std::ranges::find_if(
        starts, [&](const RunSetup* each) { return setups[i].is_like(*each); });
    const bool has_phase = start != starts.end();
    pb::RunReport& run = *report.mutable_runs(i) =
        run_figures(setups[i], has_phase && !is_blind ? *start : nullptr);
    if (has_phase) run.set_phase(1 + (start - starts.begin()));
  });
  for (const RunSetup* start : starts) add_phase(*start, report);
  sum_up_phases(report);

  const Methods methods(setups);
  report.set_methods(methods.paragraph());
  if (!report.methods().empty()) fill_checklist(days.back(), methods, report);
  return report;
}

}  // namespace boldloop
