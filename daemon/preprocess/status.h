#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace boldloop {

// What became of a volume. Only kOk may earn feedback.
enum class Status : std::uint8_t {
  kOk,
  kDiscarded,    // Before steady state.
  kWarmup,       // The baseline has not yet been measured.
  kPending,      // A model of trials answers when one is over.
  kBadValues,    // NaN or infinity in the brain.
  kUnaligned,    // Does not match the reference volume.
  kOutOfView,    // Too many of the decoder's voxels were not scanned.
  kRejected,     // By a site's own stage.
  kArtifact,     // The head jumped, or it is unlike the volumes just before it.
  kMismatch,     // Another grid or TR than the model's.
  kMissing,      // Never arrived.
  kStale,        // Answered more than one TR after it arrived.
  kNoModel,      // The session has nothing to decode it with.
  kStopped,      // The operator has stopped the run.
  kUnfit,        // Decoded, but by a classifier that did no better than chance.
  kScriptError,  // The lab's own function raised an error.
  kScriptLate,   // It hung, crashed or was busy.
  // Sound, but of a run that gives no feedback.
  kTraining,
  kTransfer,
  kUnplanned,
};

inline bool has_prediction(Status status) {
  return status == Status::kOk || status == Status::kArtifact || status == Status::kStale;
}

// Aligned and sound, but with nothing to say yet.
inline bool is_waiting(Status status) {
  return status == Status::kWarmup || status == Status::kPending;
}

inline constexpr std::array kStatusNames{
    "ok",       "discarded",    "warmup",      "pending",  "bad_values", "unaligned", "out_of_view",
    "rejected", "artifact",     "mismatch",    "missing",  "stale",      "no_model",  "stopped",
    "unfit",    "script_error", "script_late", "training", "transfer",   "unplanned"};

inline std::string_view name_of(Status status) {
  return kStatusNames.at(static_cast<std::size_t>(status));
}

// Empty where the name says enough.
inline std::string_view advice_for(Status status) {
  if (status == Status::kUnaligned) {
    return "it does not match the model's reference. Check the participant, and the order and "
           "direction of the sender's axes.";
  }
  if (status == Status::kOutOfView)
    return "over a tenth of the decoder's voxels lie outside it. Place the slices as in training.";
  if (status == Status::kUnfit)
    return "the model is unfit for feedback. Train or load another, or use boldloop ctl accept.";
  return "";
}

}  // namespace boldloop
