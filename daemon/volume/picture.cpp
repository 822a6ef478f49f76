#include "volume/picture.h"

#include <png.h>

#include <algorithm>
#include <stdexcept>

#include "base/statistics.h"

namespace boldloop {
namespace {

constexpr int kTilePixels = 192, kTilesInRow = 6;

// Which of the grid's axes lie across, up and through the page.
struct Plane {
  int across, up, through;
};

std::vector<Plane> planes_of(const Grid& grid, int count) {
  Eigen::Matrix3d cosines = grid.to_world.linear().colwise().normalized().cwiseAbs();
  std::array<int, 3> axes{};
  for (int world = 0; world < 3; ++world) {
    cosines.row(world).maxCoeff(&axes.at(world));
    cosines.col(axes.at(world)).setConstant(-1);
  }
  const auto [x, y, z] = axes;
  std::vector<Plane> planes{{x, y, z}, {x, z, y}, {y, z, x}};
  // A thin slab is seen from its face alone.
  constexpr int kThin = 8;
  if (grid.size.minCoeff() < kThin)
    return {std::ranges::min(planes, {}, [&](Plane plane) { return grid.size[plane.through]; })};
  planes.resize(count);
  return planes;
}

// From a tile's pixels to voxels.
class Tile {
 public:
  Tile(const Grid& grid, Plane plane, int slice) : grid_(grid) {
    const Eigen::Array3d extent_mm = grid.size.cast<double>() * grid.voxel_mm();
    const auto step = [&](int axis) -> Eigen::Vector3d {
      int world = 0;
      grid.to_world.linear().col(axis).cwiseAbs().maxCoeff(&world);
      return Eigen::Vector3d::Unit(axis) *
             std::copysign(extent_mm.maxCoeff() / kTilePixels / grid.voxel_mm()[axis],
                           grid.to_world(world, axis));
    };
    Eigen::Vector3d centre = (grid.size - 1).cast<double>() / 2;
    centre[plane.through] = slice;
    map_.linear() << step(plane.across), -step(plane.up), Eigen::Vector3d::Zero();
    map_.translation() =
        centre - (map_.linear() * Eigen::Vector3d::Constant((kTilePixels - 1) / 2.0));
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
  for (const int index : focus) slices.push_back(grid.voxel_at(index)[plane.through]);
  const int first = quantile(slices, 0.03), last = quantile(slices, 0.97);
  const int count = std::min(kTilesInRow, last + 1 - first);
  std::vector<Tile> tiles;
  tiles.reserve(count);
  for (int i = 0; i < count; ++i)
    tiles.emplace_back(grid, plane, first + ((2 * i + 1) * (last + 1 - first) / (2 * count)));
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
  for (const Plane& plane : planes_of(background.grid, plane_count)) {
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
