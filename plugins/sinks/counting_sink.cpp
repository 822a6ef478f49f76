#include "plugins/sinks/counting_sink.h"

#include <spdlog/spdlog.h>

#include "preprocess/status.h"

namespace boldloop {

void CountingSink::begin_run(const RunOutset& run) {
  // Longer than an export's stall, and shorter than the break between two scans.
  constexpr double kPatienceSeconds = 60, kPatienceTrs = 100;
  patience_ = from_s(std::min(kPatienceSeconds, kPatienceTrs * run.tr_s));
  earlier_ = run.earlier;
  is_over_ = has_warned_ = false;
  prepare(run);
  await_volume();
}

void CountingSink::publish(const pb::Feedback& message) {
  if (message.has_prediction()) take(message.prediction());
  if (message.has_summary()) await_volume();
}

void CountingSink::take(const pb::Prediction& prediction) {
  if (!is_over_) {
    for (const pb::Prediction& each : std::exchange(earlier_, {})) send(each);
    send(prediction);
    silence_.expires_at(Clock::time_point::max());
  } else if (prediction.status() != name_of(Status::kStopped) &&
             !std::exchange(has_warned_, true)) {
    spdlog::warn(
        "{}: run {} had ended for this receiver, which gets nothing from volume {} on. If the run "
        "was meant to be longer, give its volumes in session.runs.",
        url_, prediction.run(), prediction.volume());
  }
}

void CountingSink::await_volume() {
  silence_.expires_after(patience_);
  silence_.async_wait([this](boost::system::error_code error) {
    // A volume may have come since the timer fired.
    if (!error && silence_.expiry() <= Clock::now()) end_run();
  });
}

void CountingSink::end_run() {
  is_over_ = true;
  close();
}

}  // namespace boldloop
