#include "review/report.h"

#include <tbb/parallel_for.h>

#include "base/error.h"
#include "base/text.h"
#include "review/checklist.h"
#include "review/run_figures.h"
#include "session/feedback/kind.h"

namespace boldloop {

namespace {

// The one that gave the first feedback. Later models would mix the decoder's gains with the
// participant's.
std::shared_ptr<const Model> frozen_model(const std::vector<History>& days,
                                          pb::SessionReport& report) {
  for (const History& day : days) {
    for (const RunHistory& run : day.runs) {
      if (!is_scored(run) || !run.is_kept() || run.begin.model() == 0) continue;
      report.set_frozen_model(fmt::format("model {} of day {}", run.begin.model(), day.day));
      return day.model(run.begin.model());
    }
  }
  return nullptr;
}

// By least squares.
void add_learning_slope(pb::SessionReport& report) {
  std::vector<double> scores;
  for (const pb::RunReport& run : report.runs()) {
    if (run.has_score() && run_type_named(run.summary().run_type()) == RunType::kFeedback &&
        outcome_of(run.summary()) == Outcome::kComplete)
      scores.push_back(run.score());
  }
  if (scores.size() < 2) return;
  const auto count = std::ssize(scores);
  const Eigen::VectorXd order =
      Eigen::VectorXd::LinSpaced(count, 0, static_cast<double>(count - 1)).array() -
      (static_cast<double>(count - 1) / 2);
  report.set_score_per_run(order.dot(Eigen::VectorXd::Map(scores.data(), count)) /
                           order.squaredNorm());
}

}  // namespace

pb::SessionReport make_report(const std::vector<History>& days) {
  const History& first = days.front();
  const bool is_blind = std::ranges::any_of(days, &History::is_blind);
  pb::SessionReport report;
  report.set_participant(first.opening().participant());
  report.set_arm(Blind(is_blind).arm_name(days.back().opening().arm()));
  report.set_signal(std::string(feedback_kind(first.startup->settings.feedback.kind).meaning));
  const auto frozen = frozen_model(days, report);
  std::vector<std::pair<const History*, const RunHistory*>> runs;
  for (std::size_t d = 0; d < days.size(); ++d) {
    const History& day = days[d];
    if (fold_case(day.opening().participant()) != fold_case(report.participant()))
      throw InputError(R"(the sessions are of "{}" and of "{}". Give one participant's.)",
                       report.participant(), day.opening().participant());
    if (d > 0 && day.day == days[d - 1].day)
      throw InputError(
          "two of the sessions are day {}. Give each day once; session.previous makes a session "
          "the next day.",
          day.day);
    for (const RunHistory& run : day.runs) {
      runs.emplace_back(&day, &run);
      report.add_runs();
    }
    for (const auto& [number, model] : day.models) {
      if (!model->record.model().news().has_accuracy()) continue;
      pb::DayModel& listed = *report.add_models();
      listed.set_day(day.day);
      *listed.mutable_news() = model->record.model().news();
    }
  }
  tbb::parallel_for(0, static_cast<int>(runs.size()), [&](int i) {
    *report.mutable_runs(i) = run_figures(*runs[i].first, *runs[i].second, first,
                                          is_blind ? nullptr : frozen, Blind(is_blind));
  });
  add_learning_slope(report);
  fill_checklist(days.back(), report);
  return report;
}

}  // namespace boldloop
