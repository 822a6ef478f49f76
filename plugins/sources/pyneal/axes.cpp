#include "plugins/sources/pyneal/axes.h"

#include <bit>
#include <cstring>
#include <optional>
#include <utility>

#include "base/error.h"

namespace boldloop::pyneal {
namespace {

// The one that differs from two that are equal.
std::optional<int> odd_one(const Eigen::Array3d& values) {
  constexpr double kTolerance = 1e-3;
  const auto is_like_next = [&](int i) {
    return std::abs(values[i % 3] - values[(i + 1) % 3]) < kTolerance * values[i % 3];
  };
  for (int axis = 0; axis < 3; ++axis) {
    if (!is_like_next(axis) && is_like_next(axis + 1)) return axis;
  }
  return std::nullopt;
}

// Slices nearly always have square pixels, and mostly a square matrix that is wider than the stack.
std::optional<int> slice_axis_by_shape(const Grid& grid) {
  if (int axis = 0; grid.size.minCoeff(&axis) == 1) return axis;
  const auto by_spacing = odd_one(grid.voxel_mm());
  auto by_count = odd_one(grid.size.cast<double>());
  if (by_count && grid.size[*by_count] > grid.size.minCoeff()) by_count.reset();
  if (by_spacing && by_count && by_spacing != by_count) return std::nullopt;
  return by_spacing ? by_spacing : by_count;
}

template <std::size_t kBytes>
void gather(const char* from, const Eigen::Array3i& from_steps, char* to,
            const Eigen::Array3i& size) {
  // Plane by plane, each holding the fastest axis of both, so that the work stays in the cache.
  const int outer = from_steps[2] == 1 ? 1 : 2, inner = 3 - outer;
  const Eigen::Array3i to_steps(1, size[0], size[0] * size[1]);
  for (std::size_t k = 0; std::cmp_less(k, size[outer]); ++k) {
    for (std::size_t j = 0; std::cmp_less(j, size[inner]); ++j) {
      const char* line = from + (kBytes * ((k * from_steps[outer]) + (j * from_steps[inner])));
      char* row = to + (kBytes * ((k * to_steps[outer]) + (j * to_steps[inner])));
      const std::size_t count = size[0], step = kBytes * from_steps[0];
      for (std::size_t i = 0; i < count; ++i)
        std::memcpy(row + (i * kBytes), line + (i * step), kBytes);
    }
  }
}

}  // namespace

int slice_axis(const Grid& grid, int slice_count) {
  constexpr int kAxial = 2;
  if (const auto axis = slice_axis_by_shape(grid)) return *axis;
  const auto fitting_count = (grid.size == slice_count).count();
  if (fitting_count > 1) {
    throw InputError(
        "its {} do not show along which axis the {} slices of run.slice_times_s lie. Leave that "
        "key out, or take the scanner's files through a folder source.",
        describe(grid), slice_count);
  }
  int axis = kAxial;
  if (fitting_count == 1) (grid.size - slice_count).abs().minCoeff(&axis);
  return axis;
}

Grid permuted(const Grid& grid, const AxisOrder& order) {
  Grid result{grid.size(order), grid.to_world};
  result.to_world.linear() = grid.to_world.linear()(Eigen::all, order);
  return result;
}

PackedVolume permuted(const PackedVolume& volume, const AxisOrder& order) {
  PackedVolume result{permuted(volume.grid, order), volume.type, volume.slope, volume.intercept,
                      std::string(volume.bytes.size(), '\0')};
  const Eigen::Array3i& size = volume.grid.size;
  const Eigen::Array3i steps(1, size[0], size[0] * size[1]);
  constexpr std::array kByWidth{gather<1>, gather<2>, gather<4>, gather<8>};
  kByWidth.at(std::countr_zero(voxel_bytes(volume.type)))(volume.bytes.data(), steps(order),
                                                          result.bytes.data(), result.grid.size);
  return result;
}

}  // namespace boldloop::pyneal
