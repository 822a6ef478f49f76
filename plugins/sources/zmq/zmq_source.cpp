#include "plugins/sources/zmq/zmq_source.h"

#include <algorithm>

#include "base/error.h"
#include "plugins/transport/zmq_server.h"
#include "proto/volume.pb.h"

namespace boldloop {
namespace {

int checked_volume_number(unsigned number, unsigned highest) {
  if (number > highest) {
    throw InputError("its number passes the limit of {} volumes in a run. Number them from 0.",
                     kMaxRunVolumes);
  }
  return static_cast<int>(number);
}

PackedVolume take_voxels(pb::Volume& message) {
  PackedVolume volume = take_volume(message);
  check_whole(volume);
  return volume;
}

class ZmqSource final : public Source {
 public:
  ZmqSource(const std::string& url, const SourceContext& context)
      : listener_(&context.listener),
        router_(zmq::socket_type::router, parse_address(url, "zmq"), kMaxMessageBytes, context.loop,
                [this](const auto& request) { take(request); }) {}

  [[nodiscard]] std::string url() const override { return router_.url(); }

 private:
  void take(const ZmqServer::Request& request) {
    pb::Acknowledgement about_message;
    try {
      pb::ScannerMessage message;
      if (request.frames.size() != 1 ||
          !message.ParseFromArray(request.frames[0].data(),
                                  static_cast<int>(request.frames[0].size())) ||
          message.body_case() == pb::ScannerMessage::BODY_NOT_SET) {
        throw InputError("a message cannot be read. Send one ScannerMessage in one frame.");
      }
      check_run_id(message.run_id());
      about_message.set_run_id(message.run_id());
      if (message.has_volume()) about_message.set_volume(message.volume().index());
      deliver(message, request.time, acknowledger(request, about_message));
    } catch (const std::exception& error) {
      listener_->on_notice(NoticeKind::kBadMessage, error.what());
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
      return Arrival{run_id,
                     checked_volume_number(volume.index(), kMaxRunVolumes - 1),
                     volume.tr_s(),
                     take_voxels(volume),
                     time,
                     static_cast<int>(std::min<unsigned>(volume.expected_count(), kMaxRunVolumes)),
                     "boldloop's ZeroMQ messages",
                     std::nullopt,
                     volume.is_off_pace(),
                     std::move(acknowledge)};
    }));
  }

  Acknowledge acknowledger(const ZmqServer::Request& request, pb::Acknowledgement reply) {
    return [this, envelope = request.envelope, reply = std::move(reply)](
               std::string_view status, std::string_view detail) mutable {
      reply.set_status(std::string(status));
      reply.set_detail(std::string(detail));
      router_.reply(envelope, reply.SerializeAsString());
    };
  }

  SourceListener* listener_;
  ZmqServer router_;
};

}  // namespace

std::unique_ptr<Source> open_zmq_source(const std::string& url, const SourceContext& context) {
  return std::make_unique<ZmqSource>(url, context);
}

}  // namespace boldloop
