#include "plugins/formats/slice_finder.h"

namespace boldloop {
namespace {

constexpr double kSameEchoTimeMs = 0.11;  // Some write only one decimal.

Eigen::Vector3d column_of(const Piece& piece, int column) {
  using Rows = Eigen::Matrix<double, 3, 4, Eigen::RowMajor>;
  return Rows::Map(piece.image().grid().to_world_mm().data()).col(column);
}

// A value that was seen before, if one is near enough.
double snapped(double value, double tolerance, std::set<double>& seen) {
  const auto near = seen.lower_bound(value - tolerance);
  return near != seen.end() && *near <= value + tolerance ? *near : *seen.insert(value).first;
}

}  // namespace

SliceFinder::SliceFinder(const Piece& first) : step_mm_(column_of(first, 2)) {}

void SliceFinder::locate(Piece& piece) {
  const double position_mm = piece.is_slice() ? column_of(piece, 3).dot(step_mm_.normalized()) : 0;
  piece.set_position_mm(
      snapped(position_mm, kPositionToleranceSteps * step_mm_.norm(), positions_mm_));
  piece.set_echo_time_ms(snapped(piece.echo_time_ms(), kSameEchoTimeMs, echo_times_ms_));
}

bool SliceFinder::is_same_slice(const SliceKey& a, const SliceKey& b) const {
  return a.first == b.first &&
         std::abs(a.second - b.second) <= 2 * kPositionToleranceSteps * step_mm_.norm();
}

}  // namespace boldloop
