#include "session/record/plausible.h"

#include "session/record/history.h"
#include "volume/run.h"

namespace boldloop {

namespace {

constexpr double kVast = 1e12;

bool is_bounded(double value) { return std::abs(value) < kVast; }

bool is_plausible_begin(const pb::RunBegin& begin) {
  return is_plausible_tr(begin.tr_s()) && begin.planned_run() <= kMaxRunVolumes &&
         std::ranges::all_of(begin.events(), [](const pb::Event& event) {
           return is_bounded(event.onset_s()) && event.duration_s() >= 0 &&
                  is_bounded(event.duration_s());
         });
}

}  // namespace

bool is_plausible(const pb::Record& record) {
  const pb::Prediction& prediction = record.volume().prediction();
  const pb::ControlRequest& request = record.request();
  return is_bounded(record.unix_time_s()) && is_bounded(record.clock_jump_s()) &&
         pb::Arm_IsValid(record.opening().arm()) &&
         (!record.has_run_begin() || is_plausible_begin(record.run_begin())) &&
         prediction.volume() < kMaxRunVolumes &&
         std::ranges::all_of(
             prediction.latency_ms(), [](const auto& stage) { return is_bounded(stage.second); }) &&
         (!is_from_stimulus(request) ||
          (request.volume() < kMaxRunVolumes && is_bounded(request.time_s()) &&
           request.duration_s() >= 0 && is_bounded(request.duration_s())));
}

}  // namespace boldloop
