#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace boldloop {

// What became of a volume. Only kOk may earn feedback.
enum class Status : std::uint8_t {
  kOk,
  kDiscarded,  // Before steady state.
  kWarmup,     // The baseline has not yet been measured.
  kBadValues,  // NaN or infinity in the brain.
  kUnaligned,  // Does not match the reference volume.
  kRejected,   // By a site's own stage.
  kArtifact,   // Unlike the volumes just before it.
  kMismatch,   // Another grid or TR than the model's.
  kMissing,    // Never arrived.
  kStale,      // Answered more than one TR after it arrived.
};

inline bool has_prediction(Status status) {
  return status == Status::kOk || status == Status::kArtifact || status == Status::kStale;
}

inline std::string_view name_of(Status status) {
  constexpr std::array kNames{"ok",       "discarded", "warmup",   "bad_values", "unaligned",
                              "rejected", "artifact",  "mismatch", "missing",    "stale"};
  return kNames.at(static_cast<std::size_t>(status));
}

}  // namespace boldloop
