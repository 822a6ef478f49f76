#include "plugins/formats/stack.h"

#include <algorithm>
#include <span>

#include "base/error.h"
#include "plugins/formats/series_clock.h"

namespace boldloop {
namespace {

std::size_t first_echo_size(const Pieces& pieces) {
  return std::ranges::count(pieces, echo_of(pieces.front()), echo_of);
}

Grid stacked_grid(std::span<const PackedVolume> slices) {
  Grid grid = slices.front().grid;
  const auto count = std::ssize(slices);
  if (count == 1) return grid;
  const Eigen::Vector3d step =
      (slices.back().grid.to_world.translation() - grid.to_world.translation()) / (count - 1);
  for (int k = 0; const PackedVolume& slice : slices) {
    const Eigen::Affine3d& to_world = slice.grid.to_world;
    const Eigen::Vector3d expected = grid.to_world.translation() + k++ * step;
    if ((slice.grid.size != grid.size).any() ||
        !to_world.linear().leftCols<2>().isApprox(grid.to_world.linear().leftCols<2>(), 1e-2) ||
        (to_world.translation() - expected).norm() > kPositionToleranceSteps * step.norm()) {
      throw InputError(
          "its slices are not one evenly spaced stack. Check that none is missing, and scan one "
          "slab.");
    }
  }
  grid.to_world.linear().col(2) = step;
  return checked_grid({grid.size.x(), grid.size.y(), count}, grid.to_world);
}

PackedVolume stack_slices(std::span<PackedVolume> slices) {
  if (slices.size() == 1) return std::move(slices.front());
  const PackedVolume& first = slices.front();
  const bool is_alike = std::ranges::all_of(
      slices, [&](const PackedVolume& slice) { return slice.is_scaled_like(first); });
  PackedVolume volume{.grid = stacked_grid(slices), .bytes = {}};
  if (is_alike) volume = {volume.grid, first.type, first.slope, first.intercept, {}};
  for (const PackedVolume& slice : slices) {
    if (!slice.is_missing()) volume.bytes += is_alike ? slice.bytes : as_float(slice).bytes;
  }
  return volume;
}

}  // namespace

void sort_pieces(Pieces& pieces) { std::ranges::sort(pieces, {}, slice_of); }

PackedVolume build_volume(Pieces pieces) {
  std::vector<PackedVolume> images;
  for (Piece& piece : pieces) images.push_back(take_volume(*piece.mutable_image()));
  const std::size_t slice_count = first_echo_size(pieces);
  if (slice_count == pieces.size()) return stack_slices(images);

  Volume sum, echo;
  float total_weight = 0;
  for (std::size_t first = 0; first + slice_count <= images.size(); first += slice_count) {
    const PackedVolume packed = stack_slices(std::span(images).subspan(first, slice_count));
    if (packed.is_missing()) return {.grid = packed.grid, .bytes = {}};
    unpack(packed, echo);
    if (first == 0) sum = {echo.grid, Eigen::ArrayXf::Zero(echo.voxels.size())};
    if ((echo.grid.size != sum.grid.size).any())
      throw InputError("its echoes differ in size. Choose one with scanner.echo.");
    const auto weight =
        static_cast<float>(pieces.front().echo_time_ms() > 0 ? pieces[first].echo_time_ms() : 1);
    sum.voxels += weight * echo.voxels;
    total_weight += weight;
  }
  sum.voxels /= total_weight;
  return pack(sum);
}

std::vector<double> slice_times_s(const Pieces& pieces, double tr_s) {
  std::vector<double> times;
  for (const Piece& piece : std::span(pieces).first(first_echo_size(pieces))) {
    times.insert(times.end(), piece.slice_times_s().begin(), piece.slice_times_s().end());
  }
  if (times.empty()) return {};
  const double any_s = times.front();
  for (double& time : times) time = near_in_the_day(time, any_s);
  const auto [first, last] = std::ranges::minmax(times);
  if (!(last > first && last - first < tr_s)) return {};
  // A clock that was cut to whole seconds puts many slices at each.
  if (pieces.front().is_slice() && static_cast<double>(times.size()) > last - first + 1 &&
      std::ranges::all_of(times, [](double time) { return time == std::floor(time); }))
    return {};
  // A whole volume's list counts from the start already.
  const double start_s = !pieces.front().is_slice() && first >= 0 && last < tr_s ? 0 : first;
  for (double& time : times) time = std::round((time - start_s) * 1e6) / 1e6;
  return times;
}

}  // namespace boldloop
