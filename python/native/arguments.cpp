#include "python/native/arguments.h"

#include <fmt/ranges.h>

#include <bit>

#include "base/error.h"
#include "plugins/registry/site_plugins.h"

namespace boldloop {
namespace {

using AffineRows = Eigen::Matrix<double, 3, 4, Eigen::RowMajor>;

Grid grid_of(const pb::LibraryImage& image, const RunInfo* like) {
  const Eigen::Array<std::int64_t, 3, 1> size(image.shape().data());
  if (image.affine_size() == AffineRows::SizeAtCompileTime) {
    Eigen::Affine3d to_world = Eigen::Affine3d::Identity();
    to_world.affine() = AffineRows::Map(image.affine().data());
    return checked_grid(size, to_world);
  }
  if (like == nullptr)
    throw InputError(
        "is a bare array, which has no voxel size or position. Give affine, or a nibabel image.");
  if ((size != like->grid.size.cast<std::int64_t>()).any())
    throw InputError(
        "has the shape {}, but {} has {}. Give it on that grid, with any time axis last, or as a "
        "nibabel image.",
        fmt::join(size, "×"), like->name, fmt::join(like->grid.size, "×"));
  return like->grid;
}

}  // namespace

Assignments user_settings(const pb::LibraryRequest& request) {
  Assignments user = request.config().empty() ? Assignments() : read_config(request.config());
  for (const std::string& text : request.settings()) {
    const auto [key, value] = parse_assignment(text);
    user[key] = value;
  }
  for (const Path& library : with({}, user).plugins.libraries) load_site_plugin(library);
  return user;
}

ArrayImage array_of(const pb::LibraryImage& image, const RunInfo* like) {
  return about(image.name(), [&] {
    const int axis_count = image.shape_size();
    if (axis_count < 3 || axis_count > 4 || image.strides_bytes_size() != axis_count)
      throw InputError("has {} axes. Give x, y and z, and time last if it is a run.", axis_count);
    ArrayImage array{
        {image.name(), grid_of(image, like),
         axis_count == 4 ? checked_volume_count(static_cast<double>(image.shape(3))) : 1,
         image.tr_s()},
        checked_voxel_type(static_cast<int>(image.voxel_type())),
        std::bit_cast<const char*>(image.address()),
        {0, 0, 0, 0}};
    if (image.affine().empty() && like != nullptr) array.info.tr_s = like->tr_s;
    if (image.is_in_template_space()) array.info.space = StatedSpace::kTemplate;
    std::ranges::copy(image.strides_bytes(), array.strides_bytes.begin());
    return array;
  });
}

ImageSource source_of(const pb::LibraryImage& image, const RunInfo* like) {
  return image.shape().empty() && image.name().empty() ? ImageSource(Path(image.path()))
                                                       : ImageSource(array_of(image, like));
}

std::vector<ImageSource> sources_of(
    const google::protobuf::RepeatedPtrField<pb::LibraryImage>& images, const RunInfo* like) {
  std::vector<ImageSource> sources;
  for (const pb::LibraryImage& image : images) sources.push_back(source_of(image, like));
  return sources;
}

EventsSource source_of(const pb::LibraryEvents& events) {
  return {{events.files().begin(), events.files().end()}, events.table(), events.name()};
}

pb::LibraryImage& add_array(std::string bytes, VoxelType type,
                            const std::vector<std::int64_t>& shape, Result& result) {
  pb::LibraryImage& image = *result.reply.add_images();
  image.set_address(
      std::bit_cast<std::uint64_t>(result.buffers.emplace_back(std::move(bytes)).data()));
  image.set_voxel_type(static_cast<unsigned>(type));
  image.mutable_shape()->Assign(shape.begin(), shape.end());
  return image;
}

pb::LibraryImage& add_image(std::string bytes, VoxelType type, const Grid& grid, int volume_count,
                            Result& result) {
  pb::LibraryImage& image =
      add_array(std::move(bytes), type, {grid.size.begin(), grid.size.end()}, result);
  if (volume_count > 1) image.add_shape(volume_count);
  const AffineRows rows = grid.to_world.affine();
  image.mutable_affine()->Assign(rows.data(), rows.data() + rows.size());
  return image;
}

}  // namespace boldloop
