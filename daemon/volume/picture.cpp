#include "volume/picture.h"

#include <png.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <stdexcept>

#include "base/statistics.h"

namespace boldloop {
namespace {

constexpr int kLargeTilePixels = 192, kLargeTilesInRow = 6;
constexpr float kLightestGrey = 190;  // So that a single coloured voxel stands out.

// Which of the upright axes lie across, up and through the page.
struct Plane {
  int across, up, through;
};

std::vector<Plane> planes_of(const Grid& grid, int count) {
  constexpr std::array kPlanes{Plane{0, 1, 2}, Plane{0, 2, 1}, Plane{1, 2, 0}};
  const Eigen::Array3i size = upright(grid).size;
  // A thin slab is seen from its face alone.
  constexpr int kThin = 8;
  if (size.minCoeff() < kThin)
    return {std::ranges::min(kPlanes, {}, [&](Plane plane) { return size[plane.through]; })};
  return kPlanes | std::views::take(count) | std::ranges::to<std::vector>();
}

// For each of the mask's voxels.
std::vector<int> slices_of(const Mask& mask, const Grid& grid, Plane plane) {
  const Eigen::Affine3d to_shown = voxel_map(grid, upright(grid));
  const auto slice_of = [&](int index) {
    return nearest_voxel(to_shown, grid.voxel_at(index))[plane.through];
  };
  return mask | std::views::transform(slice_of) | std::ranges::to<std::vector>();
}

double longest_side_mm(const Grid& grid) {
  return (grid.size.cast<double>() * grid.voxel_mm()).maxCoeff();
}

// A square of pixels, each of which shows one voxel.
class Tile {
 public:
  Tile(const Grid& grid, Plane plane, int slice, int side_pixels)
      : indices_(side_pixels + 2, side_pixels + 2) {
    const Grid shown = upright(grid);
    const Eigen::Array3d steps = longest_side_mm(shown) / side_pixels / shown.voxel_mm();
    Eigen::Vector3d centre = (shown.size - 1).cast<double>() / 2;
    centre[plane.through] = slice;
    Eigen::Affine3d map = Eigen::Affine3d::Identity();
    map.linear().setZero();
    map(plane.across, 0) = steps[plane.across];
    map(plane.up, 1) = -steps[plane.up];
    map.translation() =
        centre - (map.linear() * Eigen::Vector3d::Constant((side_pixels + 1) / 2.0));
    map = voxel_map(shown, grid) * map;
    for (int y = 0; y < indices_.cols(); ++y) {
      for (int x = 0; x < indices_.rows(); ++x) {
        const Eigen::Array3i voxel = nearest_voxel(map, {x, y, 0});
        indices_(x, y) = grid.contains(voxel) ? grid.index_of(voxel) : -1;
      }
    }
  }

  [[nodiscard]] float at(const Eigen::ArrayXf& voxels, int x, int y) const {
    const int index = indices_(x + 1, y + 1);
    return index < 0 ? 0 : voxels[index];
  }

  [[nodiscard]] float opacity(const Overlay& overlay, int x, int y) const {
    const auto near = [&](int dx, int dy) { return at(overlay.opacity, x + dx, y + dy); };
    if (!overlay.is_outline || near(0, 0) == 0) return near(0, 0);
    return std::min({near(-1, 0), near(1, 0), near(0, -1), near(0, 1)}) > 0 ? 0 : near(0, 0);
  }

 private:
  Eigen::ArrayXXi indices_;  // With a border of one pixel; -1 outside the grid.
};

using Pixels = Eigen::Array<std::uint8_t, 3, Eigen::Dynamic>;

std::string to_png(const Pixels& pixels, int width) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = width;
  image.height = pixels.cols() / width;
  image.format = PNG_FORMAT_RGB;
  image.flags = PNG_IMAGE_FLAG_FAST;
  png_alloc_size_t size = (2 * pixels.size()) + 1024;
  std::string bytes(size, 0);
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), 0, nullptr) == 0)
    throw std::runtime_error(image.message);
  bytes.resize(size);
  return bytes;
}

std::string draw_rows(const Volume& background, const std::vector<Overlay>& overlays,
                      const std::vector<std::vector<Tile>>& rows, int side_pixels) {
  const float white = std::max(
      quantile<float>({background.voxels.begin(), background.voxels.end()}, 0.995), 1e-20F);
  const int width =
      side_pixels *
      static_cast<int>(std::ranges::max(rows | std::views::transform(std::ranges::size)));
  Pixels pixels = Pixels::Zero(3, std::ssize(rows) * side_pixels * width);
  for (int i = 0; i < pixels.cols(); ++i) {
    const auto& row = rows[i / width / side_pixels];
    const int column = i % width / side_pixels, x = i % side_pixels, y = i / width % side_pixels;
    if (column >= std::ssize(row)) continue;
    Eigen::Array3f colour = Eigen::Array3f::Constant(
        kLightestGrey * std::clamp(row[column].at(background.voxels, x, y) / white, 0.0F, 1.0F));
    for (const Overlay& overlay : overlays) {
      const unsigned rgb = overlay.colour;
      const Eigen::Array3<unsigned> paint(rgb >> 16U, rgb >> 8U & 255U, rgb & 255U);
      colour += row[column].opacity(overlay, x, y) * (paint.cast<float>() - colour);
    }
    pixels.col(i) = (colour + 0.5F).cast<std::uint8_t>();
  }
  return to_png(pixels, width);
}

}  // namespace

std::string draw_slices(const Volume& background, const std::vector<Overlay>& overlays,
                        const Mask& focus, int plane_count) {
  std::vector<std::vector<Tile>> rows;
  for (const Plane plane : planes_of(background.grid, plane_count)) {
    const std::vector<int> slices = slices_of(focus, background.grid, plane);
    const int first = quantile(slices, 0.03), span = quantile(slices, 0.97) + 1 - first;
    const int count = std::min(kLargeTilesInRow, span);
    auto& row = rows.emplace_back();
    for (int i = 0; i < count; ++i)
      row.emplace_back(background.grid, plane, first + (((2 * i) + 1) * span / (2 * count)),
                       kLargeTilePixels);
  }
  return draw_rows(background, overlays, rows, kLargeTilePixels);
}

std::string draw_every_slice(const Volume& background, const std::vector<Overlay>& overlays,
                             const Mask& focus) {
  const Grid& grid = background.grid;
  const Plane plane = planes_of(grid, 1).front();
  const std::set slices(std::from_range, slices_of(focus, grid, plane));
  const int in_row =
      std::max(kLargeTilesInRow,
               static_cast<int>(std::ceil(std::sqrt(3.0 * static_cast<double>(slices.size())))));
  // At least a pixel for each voxel, so that none drops out.
  const int side_pixels =
      std::max(kLargeTilePixels * kLargeTilesInRow / in_row,
               static_cast<int>(std::ceil(longest_side_mm(grid) / grid.voxel_mm().minCoeff())));
  std::vector<std::vector<Tile>> rows;
  for (int count = 0; const int slice : slices) {
    if (count++ % in_row == 0) rows.emplace_back();
    rows.back().emplace_back(grid, plane, slice, side_pixels);
  }
  return draw_rows(background, overlays, rows, side_pixels);
}

}  // namespace boldloop
