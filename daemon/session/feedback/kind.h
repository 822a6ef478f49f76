#pragma once

#include <functional>
#include <optional>
#include <span>

#include "decode/decoder.h"

namespace boldloop {

// One sound volume, as a kind of feedback sees it.
struct Reading {
  const Decoder& decoder;
  int target;                      // A class, for the kinds that need no regions.
  std::span<const float> changes;  // Of the regions, as fractions.
};

// Made anew for each run, so it may keep state. Empty where it cannot tell yet.
using Measure = std::function<std::optional<double>(const Reading&)>;

// A new kind is one file in kinds/ that makes one of these.
struct FeedbackKind {
  std::string_view name;
  std::string_view meaning;     // For the methods paragraph.
  std::string_view unit;        // For charts.
  std::size_t region_count;     // 0 for those that need a classifier and a target.
  std::array<double, 2> range;  // What becomes 0 and 1 by default.
  std::function<Measure(const Settings&, double tr_s)> make;
  bool has_window = false;  // Of feedback.window_s.
};

// Refuses a name that no kind has.
const FeedbackKind& feedback_kind(const std::string& name);

// For a measure that keeps no state.
inline auto stateless(double (*measure)(const Reading&)) {
  return [measure](const Settings&, double) { return Measure(measure); };
}

}  // namespace boldloop
