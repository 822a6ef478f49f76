#include "console/watch.h"

#include <ranges>

#include "session/responder.h"

namespace boldloop {
namespace {

constexpr std::size_t kRecentCount = 30;

template <typename T>
void keep_recent(std::deque<T>& recent, T latest) {
  recent.push_back(std::move(latest));
  if (recent.size() > kRecentCount) recent.pop_front();
}

}  // namespace

void add_events(const Events& events, pb::RunView& view) {
  for (const Event& event : events.list) {
    if (event.name != kRestName) to_proto(event, *view.add_events());
  }
}

Watch::Watch(History history)
    : history_(std::move(history)), settings_(with({}, history_.user_settings())) {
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
    latencies_ms.clear();
  }
  if (!history_.runs.empty() &&
      (record.has_run_begin() || record.has_model() || record.request().action() == "marker"))
    follow_run();
  if (record.has_volume()) note_volume(entry);
  if (record.has_clock_jump_s()) follow_clock(record.clock_jump_s());
  if (record.has_request() && !is_from_stimulus(record.request()))
    last_command_unix_time_s_ = record.unix_time_s();
  if (record.has_model()) training_failure.clear();
  if (!record.message().has_notice()) return;
  pb::TimedNotice timed;
  timed.set_unix_time_s(record.unix_time_s());
  const std::string& status = (*timed.mutable_notice() = record.message().notice()).status();
  ++totals.notices[status];
  if (status == "training_failed") training_failure = timed.notice().detail();
  if (status == "disk_full" || status == "recording") is_disk_full = status == "disk_full";
  keep_recent(notices, std::move(timed));
}

void Watch::follow_run() {
  const unsigned number = history_.runs.back().begin.model();
  if (std::exchange(model_number_, number) != number) {
    model_ = history_.model(static_cast<int>(number));
    settings_ = settings_under(model_.get(), history_.user_settings());
  }
  events_.reset();
}

void Watch::follow_clock(double jump_s) {
  if (last_volume_unix_time_s > 0) last_volume_unix_time_s += jump_s;
  last_command_unix_time_s_ += jump_s;
  for (pb::TimedNotice& each : notices) each.set_unix_time_s(each.unix_time_s() + jump_s);
}

const Events& Watch::events() const {
  if (!events_)
    events_ = history_.runs.empty() ? Events{}
                                    : history_.runs.back().events(settings_).value_or(Events{});
  return *events_;
}

void Watch::note_volume(const std::shared_ptr<const Entry>& entry) {
  const pb::Prediction& prediction = entry->record.volume().prediction();
  keep_recent(recent_volumes, entry);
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

pb::Prediction Watch::for_operator(pb::Prediction prediction) const {
  if (history_.is_blind()) conceal_from_operator(prediction);
  return prediction;
}

pb::RunView Watch::run_view(bool is_whole) const {
  pb::RunView view;
  view.set_is_whole(is_whole);
  const RunHistory* run = history_.run();
  if (run == nullptr) return view;
  view.set_run(run->number);
  view.set_type(run->begin.type());
  view.set_tr_s(run->begin.tr_s());
  view.set_expected_volumes(run->expected_count(settings_));
  view.set_lag_s(lag_s(settings_));
  add_events(events(), view);
  if (model_) view.mutable_classes()->Assign(model_->classes.begin(), model_->classes.end());
  if (!is_whole) return view;
  for (const Entry* entry : run->volumes())
    *view.add_predictions() = for_operator(entry->record.volume().prediction());
  return view;
}

const pb::Notice* Watch::notice_since(double unix_time_s,
                                      std::initializer_list<std::string_view> statuses) const {
  for (const pb::TimedNotice& each : notices | std::views::reverse) {
    if (each.unix_time_s() < std::max(unix_time_s, last_command_unix_time_s_)) break;
    if (std::ranges::count(statuses, each.notice().status()) > 0) return &each.notice();
  }
  return nullptr;
}

}  // namespace boldloop
