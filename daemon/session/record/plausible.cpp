#include "session/record/plausible.h"

#include <algorithm>

#include "session/words.h"
#include "volume/run.h"

namespace boldloop {

namespace {

constexpr double kVast = 1e12;

bool is_bounded(double value) { return std::abs(value) < kVast; }

bool is_plausible_event(const pb::Event& event) {
  return is_bounded(event.onset_s()) && event.duration_s() >= 0 && is_bounded(event.duration_s());
}

bool is_plausible_schedule(const pb::Correction::Schedule& schedule) {
  return std::ranges::all_of(schedule.events(), is_plausible_event);
}

bool is_plausible_begin(const pb::RunBegin& begin) {
  return is_plausible_tr(begin.tr_s()) && begin.planned_run() <= kMaxRunVolumes &&
         is_bounded(begin.arrival_unix_time_s()) &&
         std::ranges::all_of(begin.events(), is_plausible_event);
}

}  // namespace

bool is_plausible(const pb::Record& record) {
  const pb::Prediction& prediction = record.volume().prediction();
  const pb::ControlRequest& request = record.request();
  return is_bounded(record.unix_time_s()) && is_bounded(record.clock_jump_s()) &&
         pb::Arm_IsValid(record.opening().arm()) &&
         (!record.has_run_begin() || is_plausible_begin(record.run_begin())) &&
         (!record.run_close().has_begin() || is_plausible_begin(record.run_close().begin())) &&
         std::ranges::all_of(record.correction().schedules(), is_plausible_schedule) &&
         record.model().news().model() < kMaxRunVolumes && prediction.volume() < kMaxRunVolumes &&
         prediction.planned_run() <= kMaxRunVolumes && is_bounded(prediction.clock().start_s()) &&
         prediction.clock().rate() >= 0 && prediction.clock().rate() < 2 &&
         std::ranges::all_of(
             prediction.latency_ms(), [](const auto& stage) { return is_bounded(stage.second); }) &&
         (!is_from_stimulus(action_of(request)) ||
          (request.volume() < kMaxRunVolumes && is_bounded(request.time_s()) &&
           is_bounded(request.age_s()) && request.duration_s() >= 0 &&
           is_bounded(request.duration_s())));
}

}  // namespace boldloop
