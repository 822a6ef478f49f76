#include <spdlog/spdlog.h>

#include <array>
#include <map>
#include <random>
#include <utility>

#include "base/error.h"
#include "plugins/sources/zmq/zmq_source.h"
#include "plugins/transport/zmq_socket.h"
#include "proto/volume.pb.h"

namespace boldloop {
namespace {

constexpr std::size_t kMaxUnacknowledged = 32;
constexpr std::int64_t kMaxAcknowledgementBytes = 1 << 16;
constexpr int kEndKey = kMaxRunVolumes;  // Sorts after every volume.

// TCP loses a message only with its connection, so that is when to send again.
class ZmqSender final : public Sender {
 public:
  ZmqSender(const std::string& url, const SenderOptions& options)
      : url_(url),
        options_(options),
        run_id_(fmt::format("replay-{:08x}{:08x}", std::random_device()(), std::random_device()())),
        zmq_(zmq::socket_type::dealer, kMaxAcknowledgementBytes),
        disconnections_(zmq_.context, zmq::socket_type::pair) {
    zmq_.socket.set(zmq::sockopt::immediate, true);  // Queues nothing while there is no daemon.
    zmq_socket_monitor(zmq_.socket.handle(), "inproc://disconnections", ZMQ_EVENT_DISCONNECTED);
    disconnections_.connect("inproc://disconnections");
    zmq_.connect(url);
  }

  ~ZmqSender() override { zmq_socket_monitor(zmq_.socket.handle(), nullptr, 0); }

  void send(int index, const PackedVolume& volume, Clock::time_point due) override {
    pb::ScannerMessage message;
    pb::Volume& body = *message.mutable_volume();
    body.set_index(index);
    body.set_tr_s(options_.tr_s);
    to_proto(volume.grid, *body.mutable_grid());
    body.set_voxel_type(static_cast<pb::VoxelType>(volume.type));
    body.set_voxels(volume.bytes);
    body.set_slope(volume.slope);
    body.set_intercept(volume.intercept);
    zmq::message_t frame = encode(message);
    while (Clock::now() < due) exchange(due);
    wait_until_at_most(kMaxUnacknowledged - 1);
    keep(index, std::move(frame));
  }

  void finish(int volume_count) override {
    wait_until_at_most(0);
    pb::ScannerMessage message;
    message.mutable_end()->set_volume_count(volume_count);
    keep(kEndKey, encode(message));
    wait_until_at_most(0);
    if (refused_count_ > 0) {
      throw InputError("the daemon refused {} volumes; the first as {}", refused_count_,
                       first_refusal_);
    }
  }

 private:
  zmq::message_t encode(pb::ScannerMessage& message) const {
    message.set_run_id(run_id_);
    if (message.ByteSizeLong() > kMaxVolumeMessageBytes) {
      throw InputError("a volume passes the limit of {} MiB for a message. Check the image.",
                       kMaxVolumeMessageBytes >> 20);
    }
    zmq::message_t frame(message.ByteSizeLong());
    message.SerializeToArray(frame.data(), static_cast<int>(frame.size()));
    return frame;
  }

  void keep(int key, zmq::message_t frame) {
    if (kept_.empty()) last_progress_ = Clock::now();
    kept_.emplace(key, std::move(frame));
    send_kept();
  }

  void send_kept() {
    for (zmq::message_t event; disconnections_.recv(event, zmq::recv_flags::dontwait);)
      next_key_ = 0;
    for (auto kept = kept_.lower_bound(next_key_); kept != kept_.end(); ++kept) {
      zmq::message_t copy;
      copy.copy(kept->second);  // Shares the bytes.
      if (!zmq_.socket.send(copy, zmq::send_flags::dontwait)) return;
      next_key_ = kept->first + 1;
    }
  }

  void read_acknowledgements() {
    pb::Acknowledgement reply;
    for (zmq::message_t frame; zmq_.receive(frame, {});) {
      if (!reply.ParseFromArray(frame.data(), static_cast<int>(frame.size())) ||
          reply.run_id() != run_id_ ||
          kept_.erase(reply.has_volume() ? static_cast<int>(reply.volume()) : kEndKey) == 0) {
        continue;
      }
      last_progress_ = Clock::now();
      has_said_waiting_ = false;
      if (reply.status() != "ok" && reply.status() != "duplicate" && refused_count_++ == 0) {
        first_refusal_ = fmt::format("{}: {}", reply.status(), reply.detail());
        spdlog::warn("volume {} was refused as {}", reply.volume(), first_refusal_);
      }
    }
  }

  void check_patience() {
    const auto silence = Clock::now() - last_progress_;
    if (kept_.empty() || silence < std::chrono::seconds(1)) return;
    if (silence > from_s(options_.patience_s)) {
      throw std::runtime_error(fmt::format(
          "{}: no answer for {:g} s. Start boldloop serve with this address as its --source.", url_,
          options_.patience_s));
    }
    if (!std::exchange(has_said_waiting_, true)) spdlog::info("waiting for the daemon at {}", url_);
  }

  // Does what can be done now, after waiting until something happens or `limit` comes.
  void exchange(Clock::time_point limit) {
    const bool has_unsent = kept_.lower_bound(next_key_) != kept_.end();
    const auto wanted = static_cast<short>(ZMQ_POLLIN | (has_unsent ? ZMQ_POLLOUT : 0));
    std::array<zmq::pollitem_t, 2> items{
        {{zmq_.socket.handle(), 0, wanted, 0}, {disconnections_.handle(), 0, ZMQ_POLLIN, 0}}};
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(limit - Clock::now());
    zmq::poll(items.data(), items.size(), std::clamp(wait, {}, std::chrono::milliseconds(200)));
    read_acknowledgements();
    send_kept();
    check_patience();
  }

  void wait_until_at_most(std::size_t count) {
    while (kept_.size() > count) exchange(Clock::now() + std::chrono::seconds(1));
  }

  std::string url_;
  SenderOptions options_;
  std::string run_id_;
  ZmqSocket zmq_;
  zmq::socket_t disconnections_;
  std::map<int, zmq::message_t> kept_;  // Until acknowledged.
  int next_key_ = 0;                    // Earlier ones are on their way.
  Clock::time_point last_progress_;
  bool has_said_waiting_ = false;
  int refused_count_ = 0;
  std::string first_refusal_;
};

}  // namespace

std::unique_ptr<Sender> open_zmq_sender(const std::string& url, const SenderOptions& options) {
  return std::make_unique<ZmqSender>(url, options);
}

}  // namespace boldloop
