#include <fmt/ranges.h>

#include "plugins/formats/piece.h"
#include "plugins/sources/afni/afni_source.h"
#include "plugins/sources/afni/commands.h"
#include "plugins/transport/tcp_client.h"

namespace boldloop {
namespace {

// AFNI's data port is the one below its control port.
Address announce_channel(Address control, double patience_s) {
  TcpClient(control, patience_s)
      .write(fmt::format("tcp:{}:{}", control.host, control.port - 1) + '\0');
  --control.port;
  return control;
}

class AfniSender final : public Sender {
 public:
  AfniSender(const std::string& url, const SenderOptions& options)
      : run_(options.run),
        data_(announce_channel(parse_address(url, "afni"), options.patience_s),
              options.patience_s) {}

  void send(int index, const PackedVolume& stored) override {
    refuse_missing(index, stored);
    const PackedVolume volume = run_.has_one_scaling ? as_short_or_float(stored) : as_float(stored);
    if (index == 0) data_.write(commands(volume) + '\0');
    data_.write(volume.bytes);
    image_bytes_ = volume.bytes.size();
  }

  void finish(int /*volume_count*/) override {
    std::string marker(kAfniEndMarker);
    marker.resize(image_bytes_);
    data_.write(marker);
  }

 private:
  [[nodiscard]] std::string commands(const PackedVolume& volume) const {
    const Eigen::Affine3d to_lps = flip_lps_ras(volume.grid.to_world);
    std::vector<std::string_view> axes;
    for (const auto& step : to_lps.linear().colwise()) {
      int axis = 0;
      step.cwiseAbs().maxCoeff(&axis);
      axes.emplace_back(std::array{"R-L", "L-R", "A-P", "P-A", "I-S", "S-I"}.at(
          (2 * axis) + (step[axis] < 0 ? 1 : 0)));
    }
    const Eigen::Array3d field_mm = volume.grid.voxel_mm() * volume.grid.size.cast<double>();
    const Eigen::Matrix<double, 16, 1> oblique = to_lps.matrix().reshaped<Eigen::RowMajor>();
    return fmt::format(
        "ACQUISITION_TYPE 3D+t\nTR {}\nNUMVOL {}\nXYMATRIX {}\nXYFOV {}\nXYZAXES {}\nOBLIQUE_XFORM "
        "{}\nDATUM {}\nBYTEORDER LSB_FIRST\n",
        run_.tr_s, run_.volume_count, fmt::join(volume.grid.size, " "), fmt::join(field_mm, " "),
        fmt::join(axes, " "), fmt::join(oblique, " "),
        volume.type == VoxelType::kInt16 ? "short" : "float");
  }

  RunInfo run_;
  TcpClient data_;
  std::size_t image_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Sender> open_afni_sender(const std::string& url, const SenderOptions& options) {
  return std::make_unique<AfniSender>(url, options);
}

}  // namespace boldloop
