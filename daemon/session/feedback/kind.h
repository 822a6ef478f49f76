#pragma once

#include <functional>
#include <optional>
#include <span>

#include "decode/decoder.h"

namespace boldloop {

// One sound volume, as a kind of feedback sees it.
struct Reading {
  const Decoder& decoder;
  int target;                       // A class, for the kinds that need one.
  std::span<const double> regions;  // Their per cent changes.
  std::optional<double> scripted;   // The script's answer.
};

// Made anew for each run, so it may keep state. Empty where it cannot tell yet.
using Measure = std::function<std::optional<double>(const Reading&)>;

// What a kind's signal is made from.
enum class Basis : std::uint8_t { kClassifier, kRegions, kRegression, kScript };

// A new kind is one file in kinds/ that makes one of these.
struct FeedbackKind {
  std::string_view name;
  std::string_view meaning;  // For the methods paragraph.
  std::string_view unit;     // For charts.
  Basis basis;
  std::size_t region_count = 0;
  std::array<double, 2> range;  // What becomes 0 and 1 by default.
  std::function<Measure(const Settings&, double tr_s)> make;
  bool has_window = false;  // Of feedback.window_s.

  [[nodiscard]] bool needs_training() const {
    return basis == Basis::kClassifier || basis == Basis::kRegression;
  }
};

// Refuses a name that no kind has.
// In place of the default, a script is taken for the kind, and so is regression.
const FeedbackKind& feedback_kind(const Settings& settings);

// The signals that become 0 and 1. The model may be null.
std::array<double, 2> feedback_range(const Settings& settings, const Model* model);

// For a measure that keeps no state.
inline auto stateless(double (*measure)(const Reading&)) {
  return [measure](const Settings&, double) { return Measure(measure); };
}

}  // namespace boldloop
