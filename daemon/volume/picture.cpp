#include "volume/picture.h"

#include <png.h>

#include <algorithm>
#include <stdexcept>

#include "base/statistics.h"

namespace boldloop {
namespace {

constexpr int kTilePixels = 192, kTilesInRow = 6;

// Which of the upright axes lie across, up and through the page.
struct Plane {
  int across, up, through;
};

std::vector<Plane> planes_of(const Eigen::Array3i& size, int count) {
  std::vector<Plane> planes{{0, 1, 2}, {0, 2, 1}, {1, 2, 0}};
  // A thin slab is seen from its face alone.
  constexpr int kThin = 8;
  if (size.minCoeff() < kThin)
    return {std::ranges::min(planes, {}, [&](Plane plane) { return size[plane.through]; })};
  planes.resize(count);
  return planes;
}

// From a tile's pixels to voxels.
class Tile {
 public:
  Tile(const Grid& grid, Plane plane, int slice) : grid_(grid) {
    const Grid shown = upright(grid);
    const Eigen::Array3d steps =
        (shown.size.cast<double>() * shown.voxel_mm()).maxCoeff() / kTilePixels / shown.voxel_mm();
    Eigen::Vector3d centre = (shown.size - 1).cast<double>() / 2;
    centre[plane.through] = slice;
    map_.linear().setZero();
    map_(plane.across, 0) = steps[plane.across];
    map_(plane.up, 1) = -steps[plane.up];
    map_.translation() =
        centre - (map_.linear() * Eigen::Vector3d::Constant((kTilePixels - 1) / 2.0));
    map_ = voxel_map(shown, grid) * map_;
  }

  [[nodiscard]] float at(const Eigen::ArrayXf& voxels, int x, int y) const {
    const Eigen::Array3i voxel = nearest_voxel(map_, {x, y, 0});
    return grid_.contains(voxel) ? voxels[grid_.index_of(voxel)] : 0;
  }

  [[nodiscard]] float opacity(const Overlay& overlay, int x, int y) const {
    const auto near = [&](int dx, int dy) { return at(overlay.opacity, x + dx, y + dy); };
    if (!overlay.is_outline || near(0, 0) == 0) return near(0, 0);
    return std::min({near(-1, 0), near(1, 0), near(0, -1), near(0, 1)}) > 0 ? 0 : near(0, 0);
  }

 private:
  Grid grid_;
  Eigen::Affine3d map_ = Eigen::Affine3d::Identity();
};

std::vector<Tile> tiles_of(const Grid& grid, const Mask& focus, Plane plane) {
  std::vector<int> slices;
  const Eigen::Affine3d to_shown = voxel_map(grid, upright(grid));
  for (const int index : focus)
    slices.push_back(nearest_voxel(to_shown, grid.voxel_at(index))[plane.through]);
  const int first = quantile(slices, 0.03), last = quantile(slices, 0.97);
  const int count = std::min(kTilesInRow, last + 1 - first);
  std::vector<Tile> tiles;
  tiles.reserve(count);
  for (int i = 0; i < count; ++i)
    tiles.emplace_back(grid, plane, first + (((2 * i) + 1) * (last + 1 - first) / (2 * count)));
  return tiles;
}

using Pixels = Eigen::Array<std::uint8_t, 3, Eigen::Dynamic>;

std::string to_png(const Pixels& pixels, int width) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = width;
  image.height = pixels.cols() / width;
  image.format = PNG_FORMAT_RGB;
  png_alloc_size_t size = (2 * pixels.size()) + 1024;
  std::string bytes(size, 0);
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), 0, nullptr) == 0)
    throw std::runtime_error(image.message);
  bytes.resize(size);
  return bytes;
}

}  // namespace

std::string draw_slices(const Volume& background, const std::vector<Overlay>& overlays,
                        const Mask& focus, int plane_count) {
  const float white = std::max(
      quantile<float>({background.voxels.begin(), background.voxels.end()}, 0.995), 1e-20F);
  std::vector<std::vector<Tile>> rows;
  int width = 0;
  for (const Plane& plane : planes_of(upright(background.grid).size, plane_count)) {
    rows.push_back(tiles_of(background.grid, focus, plane));
    width = std::max(width, kTilePixels * static_cast<int>(rows.back().size()));
  }
  Pixels pixels = Pixels::Zero(3, std::ssize(rows) * kTilePixels * width);
  for (int i = 0; i < pixels.cols(); ++i) {
    const auto& row = rows[i / width / kTilePixels];
    const int column = i % width / kTilePixels, x = i % kTilePixels, y = i / width % kTilePixels;
    if (column >= std::ssize(row)) continue;
    Eigen::Array3f colour = Eigen::Array3f::Constant(
        255 * std::clamp(row[column].at(background.voxels, x, y) / white, 0.0F, 1.0F));
    for (const Overlay& overlay : overlays) {
      const unsigned rgb = overlay.colour;
      const Eigen::Array3<unsigned> paint(rgb >> 16U, rgb >> 8U & 255U, rgb & 255U);
      colour += row[column].opacity(overlay, x, y) * (paint.cast<float>() - colour);
    }
    pixels.col(i) = colour.round().cast<std::uint8_t>();
  }
  return to_png(pixels, width);
}

}  // namespace boldloop
