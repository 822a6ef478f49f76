#include "session/words.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>

#include "base/error.h"
#include "base/text.h"

namespace boldloop {
namespace {

constexpr std::array kActionNames{"status", "result", "trigger", "marker",   "shown",   "start",
                                  "stop",   "redo",   "exclude", "include",  "retrain", "load",
                                  "accept", "target", "unblind", "shutdown", ""};
constexpr std::array kRunTypeNames{"training", "feedback", "transfer", "unplanned"};
constexpr std::array kOutcomeNames{"complete", "excluded", "running", "aborted"};
constexpr std::array kNoticeNames{"stalled",
                                  "ignored",
                                  "bad_series",
                                  "bad_message",
                                  "late",
                                  "mismatch",
                                  "pace",
                                  "other_head",
                                  "aborted",
                                  "recovered",
                                  "unplanned",
                                  "no_schedule",
                                  "no_model",
                                  "no_feedback",
                                  "baseline",
                                  "bad_plan",
                                  "training_failed",
                                  "corrected",
                                  "triggers",
                                  "no_markers",
                                  "disk_full",
                                  "recording",
                                  "damaged",
                                  "script",
                                  ""};
static_assert(kActionNames.size() == 1 + static_cast<std::size_t>(Action::kUnknown));
static_assert(kNoticeNames.size() == 1 + static_cast<std::size_t>(NoticeKind::kUnknown));

template <typename Word>
Word word_named(const auto& names, std::string_view name) {
  return static_cast<Word>(std::find(names.begin(), names.end() - 1, name) - names.begin());
}

std::string name_among(const auto& names, auto word) {
  return names.at(static_cast<std::size_t>(word));
}

}  // namespace

std::string name_of(Action action) { return name_among(kActionNames, action); }
std::string name_of(RunType type) { return name_among(kRunTypeNames, type); }
std::string name_of(Outcome outcome) { return name_among(kOutcomeNames, outcome); }
std::string name_of(NoticeKind kind) { return name_among(kNoticeNames, kind); }
std::string name_of(pb::Arm arm) { return fold_case(pb::Arm_Name(arm)); }

Action action_of(const pb::ControlRequest& request) {
  return word_named<Action>(kActionNames, request.action());
}

RunType run_type_named(std::string_view name) { return word_named<RunType>(kRunTypeNames, name); }

Outcome outcome_of(const pb::RunSummary& summary) {
  return word_named<Outcome>(kOutcomeNames, summary.outcome());
}

NoticeKind kind_of(const pb::Notice& notice) {
  return word_named<NoticeKind>(kNoticeNames, notice.status());
}

Status status_of(const pb::Prediction& prediction) {
  return word_named<Status>(kStatusNames, prediction.status());
}

pb::Arm arm_named(const std::string& name) {
  pb::Arm arm = pb::REAL;
  if (!pb::Arm_Parse(boost::to_upper_copy(trim(name)), &arm))
    throw InputError("\"{}\" is no arm. Give real, yoked or control.", name);
  return arm;
}

std::string describe_score(const pb::ModelNews& news) {
  return news.has_correlation() ? fmt::format("correlation {:.3f}", news.correlation())
                                : fmt::format("accuracy {:.3f}", news.accuracy());
}

pb::ControlRequest request_to(Action action) {
  pb::ControlRequest request;
  request.set_action(name_of(action));
  return request;
}

}  // namespace boldloop
