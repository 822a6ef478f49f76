#include "base/bytes.h"
#include "plugins/sources/fieldtrip/fieldtrip_source.h"
#include "plugins/sources/fieldtrip/protocol.h"
#include "plugins/transport/tcp_client.h"
#include "volume/nifti.h"
#include "volume/nifti_writer.h"

namespace boldloop {
namespace {

class FieldTripSender final : public Sender {
 public:
  FieldTripSender(const std::string& url, const SenderOptions& options)
      : run_(options.run), client_(parse_address(url, "fieldtrip"), options.patience_s) {
    run_.volume_count = 1;
  }

  void send(int index, const PackedVolume& stored) override {
    using namespace fieldtrip;
    refuse_missing(index, stored);
    const PackedVolume volume = run_.has_one_scaling ? as_short_or_float(stored) : as_float(stored);
    const int channel_count = volume.grid.voxel_count();
    const auto type_code =
        static_cast<int>(std::ranges::find(kTypes, volume.type) - kTypes.begin());
    if (index == 0) {
      const std::string chunk = to_bytes(false, kNiftiChunk, static_cast<int>(kNiftiHeaderBytes)) +
                                nifti_header(run_, volume).substr(0, kNiftiHeaderBytes);
      put(kHeader, to_bytes(false, channel_count, 0, 0, static_cast<float>(1 / run_.tr_s),
                            type_code, static_cast<int>(chunk.size())) +
                       chunk);
    }
    put(kData, to_bytes(false, channel_count, 1, type_code, static_cast<int>(volume.bytes.size())) +
                   volume.bytes);
  }

 private:
  void put(std::uint16_t subject, const std::string& payload) {
    using namespace fieldtrip;
    client_.write(to_bytes(false, kVersion, static_cast<std::uint16_t>(kPut + subject),
                           static_cast<int>(payload.size())) +
                  payload);
    if (client_.read(kPrefixBytes) !=
        to_bytes(false, kVersion, static_cast<std::uint16_t>(kPut + kOk), 0)) {
      throw InputError("the FieldTrip buffer refused it. See the daemon's log.");
    }
  }

  RunInfo run_;
  TcpClient client_;
};

}  // namespace

std::unique_ptr<Sender> open_fieldtrip_sender(const std::string& url,
                                              const SenderOptions& options) {
  return std::make_unique<FieldTripSender>(url, options);
}

}  // namespace boldloop
