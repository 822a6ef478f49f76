#include "plugins/formats/mgh.h"

#include <map>

#include "base/bytes.h"
#include "base/gzip.h"

namespace boldloop {
namespace {

constexpr std::size_t kMghHeaderBytes = 284;

const std::map<std::int32_t, VoxelType> mgh_types{{0, VoxelType::kUint8},
                                                  {1, VoxelType::kInt32},
                                                  {3, VoxelType::kFloat32},
                                                  {4, VoxelType::kInt16},
                                                  {10, VoxelType::kUint16}};

template <typename T, int Count>
Eigen::Vector<T, Count> read_values(ByteReader& header) {
  Eigen::Vector<T, Count> values;
  for (T& value : values) value = header.read<T>();
  return values;
}

class MghReader final : public RunReader {
 public:
  explicit MghReader(const Path& path) : stream_(path) {
    std::string bytes;
    if (!stream_.fill(bytes, kMghHeaderBytes) || !looks_like_mgh(bytes))
      throw InputError("its MGH header is truncated or damaged. Copy the file again.");
    ByteReader header(bytes, true);
    header.take(4);  // The version.
    const auto size = read_values<std::int32_t, 3>(header);
    info.name = path.string();
    info.format = "MGH";
    info.volume_count = checked_volume_count(header.read<std::int32_t>());
    volume_.type = mgh_types.at(header.read<std::int32_t>());
    header.take(4);  // Degrees of freedom.
    if (header.read<std::int16_t>() <= 0) info.space = StatedSpace::kNone;
    if (size.y() == 1 && size.z() == 1) {
      throw InputError(
          "holds values on a surface, which boldloop does not read. Make a volume of it with "
          "mri_surf2vol.");
    }
    volume_.grid = info.grid = checked_grid(size.cast<std::int64_t>(), to_world(header, size));
    if (info.volume_count > 1) info.tr_s = trailing_tr_s(path);
  }

  const PackedVolume& next() override {
    about(info.name, [&] {
      if (!stream_.fill(volume_.bytes, volume_.size_bytes())) refuse_short();
      if (++read_count_ == info.volume_count) stream_.verify_end();
    });
    volume_.swap_bytes();
    return volume_;
  }

 private:
  [[noreturn]] static void refuse_short() {
    throw InputError("is truncated: it lacks some of its voxels. Copy the file again.");
  }

  // The header gives the position of the voxel at half the size.
  [[nodiscard]] Eigen::Affine3d to_world(ByteReader& header, const Eigen::Vector3i& size) const {
    Eigen::Vector3f voxel_mm = read_values<float, 3>(header);
    Eigen::Matrix3f axes = read_values<float, 9>(header).reshaped(3, 3);
    Eigen::Vector3f centre_mm = read_values<float, 3>(header);
    if (info.space == StatedSpace::kNone) {  // FreeSurfer then takes it as coronal.
      if (!(voxel_mm.array() > 0).all()) voxel_mm.setOnes();
      axes << -1, 0, 0, 0, 0, 1, 0, -1, 0;
      centre_mm.setZero();
    }
    Eigen::Affine3d affine(Eigen::Translation3d(centre_mm.cast<double>()));
    affine.linear() = (axes * voxel_mm.asDiagonal()).cast<double>();
    return affine.translate(size.cast<double>() / -2);
  }

  // It may follow the voxels, in ms.
  [[nodiscard]] double trailing_tr_s(const Path& path) const {
    InputStream stream(path);
    std::string bytes;
    stream.fill(bytes, kMghHeaderBytes);
    for (int i = 0; i < info.volume_count; ++i) {
      if (!stream.fill(bytes, volume_.size_bytes())) refuse_short();
    }
    const double tr_ms = stream.fill(bytes, 4) ? ByteReader(bytes, true).read<float>() : 0;
    return std::isfinite(tr_ms) ? std::round(tr_ms * 1e3) / 1e6 : 0;
  }

  InputStream stream_;
  PackedVolume volume_;
  int read_count_ = 0;
};

}  // namespace

// It has no signature but its version, which is 1.
bool looks_like_mgh(std::string_view first_bytes) {
  if (first_bytes.size() < 24) return false;
  ByteReader header(first_bytes, true);
  const auto fields = read_values<std::int32_t, 6>(header);
  return fields[0] == 1 && (fields.segment<4>(1).array() > 0).all() &&
         mgh_types.contains(fields[5]);
}

std::unique_ptr<RunReader> open_mgh(const Path& path) {
  return about(path.string(), [&] { return std::make_unique<MghReader>(path); });
}

}  // namespace boldloop
