#include "console/watch.h"

#include <fmt/format.h>

#include "decode/maps.h"
#include "session/feedback/kind.h"
#include "session/script/script_file.h"

namespace boldloop {

Watch::Watch(History history)
    : history_(std::move(history)), settings_(history_.startup->settings) {
  if (history_.runs.empty()) return;
  follow_run();
  for (const auto& entry : history_.runs.back().entries) {
    if (entry->record.has_volume()) note_volume(entry);
  }
  totals = {};
}

void Watch::take(const std::shared_ptr<const Entry>& entry) {
  const pb::Record& record = entry->record;
  history_.apply(entry);
  if (record.has_run_begin()) {
    history_.forget_old_runs(history_.runs.size());
    last_volume_unix_time_s = 0;
    recent_volumes.clear();
    last_feedback.reset();
    latencies_ms.clear();
  }
  if (!history_.runs.empty() && (record.has_run_begin() || record.has_model() ||
                                 is_from_stimulus(action_of(record.request()))))
    follow_run();
  if (record.has_volume()) note_volume(entry);
  if (last_volume_unix_time_s > 0) last_volume_unix_time_s += record.clock_jump_s();
  if (record.message().has_notice()) ++totals.notices[record.message().notice().status()];
}

void Watch::follow_run() {
  const RunHistory& run = history_.runs.back();
  if (std::exchange(model_number_, run.begin.model()) != run.begin.model()) {
    model_ = history_.model(model_number_);
    settings_ = settings_under(model_.get(), run.startup->user);
  }
  events_.reset();
}

const Events& Watch::events() const {
  if (!events_)
    events_ = history_.runs.empty() ? Events{} : history_.runs.back().events().value_or(Events{});
  return *events_;
}

void Watch::note_volume(const std::shared_ptr<const Entry>& entry) {
  const pb::Prediction& prediction = entry->record.volume().prediction();
  constexpr std::size_t kRecentCount = 30;
  recent_volumes.push_back(entry);
  if (recent_volumes.size() > kRecentCount) recent_volumes.pop_front();
  if (prediction.has_feedback()) last_feedback = entry;
  last_volume_unix_time_s = entry->record.unix_time_s();
  ++totals.volumes[prediction.status()];
  if (!is_timed(prediction)) return;
  ++totals.timed_count;
  for (const auto& [stage, ms] : prediction.latency_ms()) {
    latencies_ms[stage].push_back(ms);
    totals.latency_ms[stage] += ms;
    if (stage == "total" && ms > 1000 * history_.runs.back().begin.tr_s())
      ++totals.deadlines_missed;
  }
}

pb::RunView Watch::run_view(bool is_whole) const {
  pb::RunView view;
  view.set_is_whole(is_whole);
  const FeedbackKind& kind = feedback_kind(settings_);
  view.set_feeds_back_regions(kind.basis == Basis::kRegions);
  if (kind.basis == Basis::kRegression) view.set_signal_name(settings_.labels.target);
  if (kind.basis == Basis::kScript) view.set_signal_name(script_function(settings_));
  view.set_has_motion_correction(settings_.preprocess.motion);
  const std::vector<Path>& files = settings_.feedback.regions;
  for (std::size_t i = 0; i < (model_ ? model_->reference.regions.size() : files.size()); ++i)
    view.add_regions(i < files.size() ? files[i].filename().string()
                                      : fmt::format("region {}", i + 1));
  const RunHistory* run = history_.run();
  if (run == nullptr) return view;
  view.set_planned_run(run->begin.planned_run());
  view.set_is_length_guessed(run->is_length_guessed());
  view.set_run(run->number);
  view.set_type(run->begin.type());
  view.set_tr_s(run->begin.tr_s());
  view.set_expected_volumes(run->expected_count());
  view.set_lag_s(lag_s(settings_));
  for (const Event& event : events().list) {
    if (event.name != kRestName) to_proto(event, *view.add_events());
  }
  if (model_) view.mutable_classes()->Assign(model_->classes.begin(), model_->classes.end());
  if (model_ && !model_->readouts.empty()) {
    for (const std::string& name : map_names(*model_)) view.add_map_names(name);
  }
  if (!is_whole) return view;
  for (const Entry* entry : run->volumes())
    *view.add_predictions() = history_.blind().for_operator(entry->record.volume().prediction());
  return view;
}

}  // namespace boldloop
