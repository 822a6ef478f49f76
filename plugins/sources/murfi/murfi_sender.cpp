#include <cstring>

#include "plugins/sources/murfi/header.h"
#include "plugins/sources/murfi/murfi_source.h"
#include "plugins/transport/tcp_client.h"

namespace boldloop {
namespace {

class MurfiSender final : public Sender {
 public:
  MurfiSender(const std::string& url, SenderOptions options)
      : address_(parse_address(url, "murfi")), options_(std::move(options)) {}

  void send(int index, const PackedVolume& stored) override {
    if (stored.is_missing()) return;
    const PackedVolume volume = as_short_or_float(stored);
    MurfiHeader header{};
    std::memset(&header, 0, sizeof header);  // The padding goes on the wire too.
    const auto set = [](auto& field, std::string_view text) {
      std::ranges::copy(text, field.begin());
    };
    set(header.magic, "ERTI");
    set(header.series_uid, series_uid_);
    set(header.scan_type, "EPI");
    set(header.image_type, "3Dt");
    set(header.data_type, volume.type == VoxelType::kInt16 ? "int16_t" : "float32_t");
    header.version = 4;
    header.is_little_endian = 1;
    Eigen::Array3d::Map(header.spacing_mm.data()) = volume.grid.voxel_mm();
    Eigen::Array3i::Map(header.size.data()) = volume.grid.size;
    Eigen::Matrix<float, 4, 4, Eigen::RowMajor>::Map(header.to_world_mm.data()) =
        volume.grid.to_world.matrix().cast<float>();
    header.tr_ms = static_cast<int>(std::lround(1000 * options_.run.tr_s));
    header.volume_number = index + 1;
    header.volume_count = options_.run.volume_count;
    TcpClient(address_, options_.patience_s)
        .write(std::string(reinterpret_cast<const char*>(&header), sizeof header) + volume.bytes);
  }

 private:
  Address address_;
  SenderOptions options_;
  std::string series_uid_ = random_id();
};

}  // namespace

std::unique_ptr<Sender> open_murfi_sender(const std::string& url, const SenderOptions& options) {
  return std::make_unique<MurfiSender>(url, options);
}

}  // namespace boldloop
