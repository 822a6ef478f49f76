#include "session/feedback/kinds/kinds.h"

namespace boldloop {
namespace {

// Over the last sound volumes, as many as fit the window.
Measure sliding_correlation(const Settings& settings, double tr_s) {
  const Eigen::Index length = std::max(3L, std::lround(settings.feedback.window_s / tr_s));
  return [window = Eigen::MatrixX2d(length, 2),
          count = Eigen::Index{0}](const Reading& reading) mutable -> std::optional<double> {
    window.row(count++ % window.rows()) << reading.regions[0], reading.regions[1];
    if (count < window.rows()) return std::nullopt;
    const Eigen::MatrixX2d centred = window.rowwise() - window.colwise().mean();
    return centred.col(0).normalized().dot(centred.col(1).normalized());
  };
}

}  // namespace

FeedbackKind correlation_feedback() {
  return {.name = "correlation",
          .meaning = "the correlation of two regions in a sliding window",
          .unit = "correlation",
          .basis = Basis::kRegions,
          .region_count = 2,
          .range = {-1, 1},
          .make = sliding_correlation,
          .has_window = true};
}

}  // namespace boldloop
