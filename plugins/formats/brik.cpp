#include "plugins/formats/brik.h"

#include <map>
#include <regex>

#include "base/error.h"
#include "base/gzip.h"
#include "base/text.h"
#include "plugins/formats/piece.h"

namespace boldloop {
namespace {

class BrikReader final : public RunReader {
 public:
  explicit BrikReader(const Path& head)
      : head_(read_file(head, 64 << 20)), stream_(companion(head, {".brik", ".brik.gz"})) {
    constexpr int kMilliseconds = 77001, kTalairachView = 2;
    const auto size = required("DATASET_DIMENSIONS", 3);
    info.name = head.string();
    info.format = "AFNI BRIK";
    info.grid = checked_grid(Eigen::Array3d(size.data()).min(1e9).max(0).cast<std::int64_t>(),
                             flip_lps_ras(to_lps()));
    info.volume_count = checked_volume_count(required("DATASET_RANK", 2)[1]);
    types_ = required("BRICK_TYPES", info.volume_count);
    factors_ = attribute("BRICK_FLOAT_FACS");
    factors_.resize(info.volume_count);
    info.has_one_scaling = std::ranges::count(types_, types_[0]) == std::ssize(types_) &&
                           std::ranges::count(factors_, factors_[0]) == std::ssize(factors_);
    const auto counts = attribute("TAXIS_NUMS");
    const auto times = attribute("TAXIS_FLOATS");
    const double unit_s = counts.size() > 2 && counts[2] == kMilliseconds ? 1e-3 : 1;
    if (times.size() > 1) info.tr_s = times[1] * unit_s;
    for (const double offset : attribute("TAXIS_OFFSETS"))
      info.slice_times_s.push_back(offset * unit_s);
    if (const auto scene = attribute("SCENE_DATA"); !scene.empty() && scene[0] == kTalairachView)
      info.space = StatedSpace::kTemplate;
    volume_.grid = info.grid;
  }

  const PackedVolume& next() override {
    about(info.name, [&] {
      static const std::map<double, VoxelType> types{{0, VoxelType::kUint8},
                                                     {1, VoxelType::kInt16},
                                                     {2, VoxelType::kInt32},
                                                     {3, VoxelType::kFloat32},
                                                     {4, VoxelType::kFloat64}};
      if (!types.contains(types_[index_]))
        throw InputError("its voxels are not real numbers. Use magnitude images.");
      volume_.type = types.at(types_[index_]);
      volume_.set_scaling(factors_[index_], 0);
      if (!stream_.fill(volume_.bytes, volume_.size_bytes()))
        throw InputError("its BRIK file is truncated. Copy it again.");
      if (++index_ == info.volume_count) stream_.verify_end();
      if (head_.contains("'MSB_FIRST")) volume_.swap_bytes();
    });
    return volume_;
  }

 private:
  // An attribute is the lines "type = ...", "name = ...", "count = N", and then its values.
  [[nodiscard]] std::vector<double> attribute(const std::string& name) const {
    std::smatch match;
    if (!std::regex_search(
            head_, match,
            std::regex("\nname {0,9}= {0,9}" + name + R"(\s{1,9}count {0,9}= {0,9}\d{1,9})")))
      return {};
    return numbers_in(match.suffix().str());
  }

  [[nodiscard]] std::vector<double> required(const std::string& name, std::size_t count) const {
    auto values = attribute(name);
    if (values.size() < count)
      throw InputError("is truncated or damaged: it lacks {}. Copy it again.", name);
    return values;
  }

  [[nodiscard]] Eigen::Affine3d to_lps() const {
    Eigen::Affine3d affine = Eigen::Affine3d::Identity();
    if (const auto oblique = attribute("IJK_TO_DICOM_REAL"); oblique.size() == 12) {
      affine.affine() = Eigen::Matrix<double, 3, 4, Eigen::RowMajor>::Map(oblique.data());
      return affine;
    }
    affine.linear().setZero();
    for (int axis = 0; axis < 3; ++axis) {
      const auto world_axis =
          static_cast<int>(std::clamp(required("ORIENT_SPECIFIC", 3)[axis] / 2, 0.0, 2.0));
      affine(world_axis, axis) = required("DELTA", 3)[axis];
      affine(world_axis, 3) = required("ORIGIN", 3)[axis];
    }
    return affine;
  }

  std::string head_;
  InputStream stream_;
  std::vector<double> types_, factors_;
  PackedVolume volume_;
  int index_ = 0;
};

}  // namespace

bool looks_like_afni_head(std::string_view first_bytes) {
  return first_bytes.find("-attribute") < first_bytes.find("name") && first_bytes.find("type") < 8;
}

std::unique_ptr<RunReader> open_brik(const Path& head) {
  return about(head.string(), [&] { return std::make_unique<BrikReader>(head); });
}

}  // namespace boldloop
