#include "review/verify.h"

#include "base/error.h"
#include "session/responder.h"

namespace boldloop {
namespace {

// One machine gives identical numbers. Another one's vector instructions round differently.
constexpr double kRoundingAllowance = 5e-3;

// Infinite if they differ in kind.
double difference(const pb::Prediction& a, const pb::Prediction& b) {
  if (a.status() != b.status() || a.label() != b.label() || a.has_feedback() != b.has_feedback() ||
      a.probabilities_size() != b.probabilities_size() || a.motion_size() != b.motion_size()) {
    return std::numeric_limits<double>::infinity();
  }
  double largest =
      std::max(std::abs(a.feedback() - b.feedback()), std::abs(a.threshold() - b.threshold()));
  for (const auto& [name, p] : a.probabilities())
    largest = std::max(
        largest, b.probabilities().contains(name) ? std::abs(p - b.probabilities().at(name)) : 1);
  if (a.has_value())
    largest =
        std::max(largest, std::abs(a.value() - b.value()) / std::max(1.0, std::abs(a.value())));
  for (int i = 0; i < a.motion_size(); ++i)
    largest = std::max(largest, std::abs(a.motion(i) - b.motion(i)));
  return largest;
}

}  // namespace

Agreement verify_run(const History& history, const RunHistory& run) {
  Agreement agreement;
  // A replay would take damaged voxels for missing ones.
  for (const Entry* entry : run.volumes()) {
    if (entry->payload)
      about(fmt::format("run {}", run.number), [&] { return entry->payload->read(); });
  }
  Responder responder(run, history.model(run.begin.model()));
  responder.replay(run.entries, [&](const pb::Prediction& recorded, const pb::Prediction& now) {
    ++agreement.volume_count;
    agreement.differing_count += difference(recorded, now) > kRoundingAllowance ? 1 : 0;
    agreement.largest_difference =
        std::max(agreement.largest_difference, difference(recorded, now));
  });
  return agreement;
}

}  // namespace boldloop
