#include "plugins/sources/zmq/zmq_source.h"

#include <algorithm>

#include "base/error.h"
#include "plugins/transport/zmq_router.h"
#include "proto/volume.pb.h"

namespace boldloop {
namespace {

constexpr std::size_t kMaxRunIdBytes = 128;

bool is_run_id(std::string_view text) {
  return !text.empty() && text.size() <= kMaxRunIdBytes &&
         std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

int checked_volume_number(unsigned number, unsigned highest) {
  if (number > highest) {
    throw InputError("its number passes the limit of {} volumes in a run. Number them from 0.",
                     kMaxRunVolumes);
  }
  return static_cast<int>(number);
}

PackedVolume take_voxels(pb::Volume& message) {
  PackedVolume volume{.grid = from_proto(message.grid()),
                      .type = checked_voxel_type(message.voxel_type()),
                      .bytes = std::move(*message.mutable_voxels())};
  volume.set_scaling(message.slope(), message.intercept());
  const std::size_t expected = volume.grid.voxel_count() * voxel_bytes(volume.type);
  if (volume.bytes.size() != expected) {
    throw InputError(
        "it has {} bytes of voxels, but its grid and type need {}. Send whole volumes.",
        volume.bytes.size(), expected);
  }
  return volume;
}

class ZmqSource final : public Source {
 public:
  ZmqSource(const std::string& url, boost::asio::io_context& loop, SourceListener& listener)
      : listener_(&listener),
        router_(url, kMaxVolumeMessageBytes, loop, [this](const auto& request) { take(request); }) {
  }

  [[nodiscard]] std::string url() const override { return router_.url(); }

 private:
  void take(const ZmqRouter::Request& request) {
    pb::Acknowledgement about_message;
    try {
      pb::ScannerMessage message;
      if (request.has_extra_frames ||
          !message.ParseFromArray(request.body.data(), static_cast<int>(request.body.size())) ||
          message.body_case() == pb::ScannerMessage::BODY_NOT_SET) {
        throw InputError("a message cannot be read. Send one ScannerMessage in one frame.");
      }
      if (!is_run_id(message.run_id())) {
        throw InputError("a message has no usable run_id. Give 1 to {} printable ASCII characters.",
                         kMaxRunIdBytes);
      }
      about_message.set_run_id(message.run_id());
      if (message.has_volume()) about_message.set_volume(message.volume().index());
      deliver(message, request.time, acknowledger(request, about_message));
    } catch (const InputError& error) {
      listener_->on_notice("bad_message", error.what());
      acknowledger(request, about_message)("bad_message", error.what());
    }
  }

  void deliver(pb::ScannerMessage& message, Clock::time_point time, Acknowledge acknowledge) {
    const std::string& run_id = message.run_id();
    if (message.has_end()) {
      listener_->on_run_end(run_id, about(fmt::format("the end of run \"{}\"", run_id), [&] {
                              return checked_volume_number(message.end().volume_count(),
                                                           kMaxRunVolumes);
                            }));
      acknowledge("ok", "");
      return;
    }
    pb::Volume& volume = *message.mutable_volume();
    listener_->on_volume(about(fmt::format("volume {} of run \"{}\"", volume.index(), run_id), [&] {
      return Arrival{run_id,        checked_volume_number(volume.index(), kMaxRunVolumes - 1),
                     volume.tr_s(), take_voxels(volume),
                     time,          std::move(acknowledge)};
    }));
  }

  Acknowledge acknowledger(const ZmqRouter::Request& request, pb::Acknowledgement reply) {
    return [this, envelope = request.envelope, reply = std::move(reply)](
               std::string_view status, std::string_view detail) mutable {
      reply.set_status(std::string(status));
      reply.set_detail(std::string(detail));
      router_.reply(envelope, reply.SerializeAsString());
    };
  }

  SourceListener* listener_;
  ZmqRouter router_;
};

}  // namespace

std::unique_ptr<Source> open_zmq_source(const std::string& url, boost::asio::io_context& loop,
                                        SourceListener& listener) {
  return std::make_unique<ZmqSource>(url, loop, listener);
}

}  // namespace boldloop
