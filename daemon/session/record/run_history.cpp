#include "session/record/run_history.h"

#include <spdlog/spdlog.h>

#include <ranges>

#include "design/schedule.h"

namespace boldloop {

Startup::Startup(pb::Opening recorded)
    : opening(std::move(recorded)),
      user(opening.user_settings().begin(), opening.user_settings().end()),
      settings(with({}, user)) {}

Events events_of(const EventMessages& messages, std::string source) {
  Events events{std::move(source), {}};
  for (const pb::Event& event : messages)
    events.list.push_back({event.onset_s(), event.duration_s(), event.name(),
                           event.has_value() ? std::optional(event.value()) : std::nullopt});
  return events;
}

Events events_of(const pb::RunBegin& begin) {
  return events_of(begin.events(),
                   fmt::format("the events of {} run {}", begin.type(), begin.planned_run()));
}

void to_proto(const Event& event, pb::Event& message) {
  message.set_onset_s(event.onset_s);
  message.set_duration_s(event.duration_s);
  message.set_name(event.name);
  if (event.value) message.set_value(*event.value);
}

PackedVolume volume_of(const pb::Record& record, const Payload& voxels) {
  pb::Volume message = record.has_stray() ? record.stray().volume() : record.volume().volume();
  auto bytes = voxels.read_if_sound();
  if (!bytes) {
    const pb::Prediction& answer = record.volume().prediction();
    spdlog::warn("the disk has damaged volume {} of run {}, so it counts as missing.",
                 answer.volume(), answer.run());
    return {};
  }
  message.set_voxels(std::move(*bytes));
  return take_volume(message);
}

PackedVolume volume_of(const Entry& entry) {
  return entry.payload ? volume_of(entry.record, *entry.payload) : PackedVolume();
}

void RunHistory::add_volume(const std::shared_ptr<const Entry>& entry, double now_s) {
  const pb::Prediction& prediction = entry->record.volume().prediction();
  entries.push_back(entry);
  tally.add(prediction);
  answered_count = static_cast<int>(prediction.volume()) + 1;
  if (is_stopped) return;
  volume_count = answered_count;
  close.reset();
  const Status status = status_of(prediction);
  if (status != Status::kMissing)
    began_by_s = std::min(began_by_s, now_s - (volume_count * begin.tr_s()));
  if (!prediction.motion().empty()) {
    ++aligned_count;
    if (status == Status::kScriptError || status == Status::kScriptLate) ++script_failure_count;
  } else if (status != Status::kDiscarded && status != Status::kNoModel) {
    ++failed_count;
  }
}

void RunHistory::forget() {
  if (is_forgotten) return;
  tally.settle(summary());
  if (begin.follows_markers()) corrected_events = events();
  stimulus.triggers = {};
  stimulus.shown_s.clear();
  entries = Entries();
  is_forgotten = true;
}

Outcome RunHistory::outcome() const {
  if (is_excluded) return Outcome::kExcluded;
  if (!close) return Outcome::kRunning;
  return is_complete() ? Outcome::kComplete : Outcome::kAborted;
}

bool RunHistory::can_go_on() const {
  return !is_stopped && (!close || expected_count() == 0 || volume_count < expected_count());
}

int RunHistory::expected_count() const {
  const auto& plan = settings().session.runs;
  if (const std::size_t place = begin.planned_run();
      place > 0 && place <= plan.size() && plan[place - 1].volumes > 0)
    return plan[place - 1].volumes;
  auto count = static_cast<int>(begin.planned_volumes());
  for (const Event& event : events_of(begin).list)
    count = std::max(count, volumes_of(event, begin.tr_s(), 0).second);
  return count;
}

bool RunHistory::is_length_guessed() const {
  return std::cmp_greater(expected_count(), begin.planned_volumes());
}

bool RunHistory::may_be_over() const {
  // The last event often ends a moment after the last volume has begun.
  return expected_count() > 0 && volume_count >= expected_count() - (is_length_guessed() ? 1 : 0);
}

std::optional<Events> RunHistory::events() const {
  Events events = corrected_events.value_or(events_of(begin));
  if (begin.follows_markers() && !corrected_events) {
    const double counted_start_s = settings().session.unsaved_triggers * begin.tr_s();
    events =
        stimulus.markers.events(stimulus.clock().value_or(clock_from(counted_start_s)), format());
    for (Event& event : events.list) {
      const double left_s = std::max(0.0, (volume_count * begin.tr_s()) - event.onset_s);
      if (close) event.duration_s = std::min(event.duration_s, left_s);
    }
  }
  if (events.list.empty()) return std::nullopt;
  events.source =
      fmt::format("the {} of run {}", begin.follows_markers() ? "markers" : "events", number);
  return events;
}

std::optional<double> RunHistory::display_ms(int volume) const {
  return stimulus.display_ms(volume, volume + settings().session.unsaved_triggers);
}

std::vector<const Entry*> RunHistory::volumes() const {
  std::vector<const Entry*> volumes;
  for (const auto& entry : entries) {
    if (entry->record.has_volume()) volumes.push_back(entry.get());
  }
  return volumes;
}

pb::RunSummary RunHistory::summary() const {
  pb::RunSummary summary = tally.summary();
  summary.set_run(number);
  summary.set_run_id(begin.run_id());
  summary.set_run_type(begin.type());
  summary.set_planned_run(begin.planned_run());
  summary.set_model(begin.model());
  summary.set_outcome(name_of(outcome()));
  if (is_forgotten) return summary;
  summary.set_triggers(stimulus.triggers.keys().size());
  std::vector<double> delays_ms;
  for (const int volume : std::views::keys(stimulus.shown_s)) {
    if (const auto ms = display_ms(volume)) delays_ms.push_back(*ms);
  }
  if (!delays_ms.empty())
    *summary.mutable_acquisition_to_display_ms() = summarise_latency(delays_ms);
  return summary;
}

}  // namespace boldloop
