#include <spdlog/spdlog.h>

#include <array>
#include <list>
#include <utility>

#include "base/bytes.h"
#include "plugins/sources/zmq/zmq_source.h"
#include "plugins/transport/zmq_socket.h"
#include "proto/volume.pb.h"

namespace boldloop {
namespace {

constexpr std::size_t kMaxUnacknowledged = 32;
constexpr std::int64_t kMaxAcknowledgementBytes = 1 << 16;
constexpr int kEndKey = -1;

// TCP loses a message only with its connection, so that is when to send again.
class ZmqSender final : public Sender {
 public:
  ZmqSender(const std::string& url, SenderOptions options)
      : address_(parse_address(url, "zmq")),
        options_(std::move(options)),
        run_id_("replay-" + random_id()),
        zmq_(zmq::socket_type::dealer, kMaxAcknowledgementBytes),
        connections_(zmq_.context, zmq::socket_type::pair) {
    zmq_.socket.set(zmq::sockopt::immediate, true);  // Queues nothing while there is no daemon.
    zmq_socket_monitor(zmq_.socket.handle(), "inproc://connections",
                       ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_HANDSHAKE_SUCCEEDED);
    connections_.connect("inproc://connections");
    zmq_.connect(address_);
  }

  ~ZmqSender() override { zmq_socket_monitor(zmq_.socket.handle(), nullptr, 0); }

  void wait_until(Clock::time_point time) override {
    do exchange(time);
    while (Clock::now() < time);
  }

  void send(int index, const PackedVolume& volume) override {
    if (volume.is_missing()) return;
    pb::ScannerMessage message;
    pb::Volume& body = *message.mutable_volume();
    to_proto(volume, body);
    body.set_index(index);
    body.set_tr_s(options_.run.tr_s);
    body.set_expected_count(options_.run.volume_count);
    body.set_is_off_pace(options_.is_off_pace);
    wait_until_at_most(kMaxUnacknowledged - 1);
    keep(index, encode(message));
  }

  [[nodiscard]] std::size_t unacknowledged_count() const override { return kept_.size(); }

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
  struct Kept {
    int key;
    zmq::message_t frame;
    bool is_on_its_way = false;
  };

  zmq::message_t encode(pb::ScannerMessage& message) const {
    message.set_run_id(run_id_);
    if (message.ByteSizeLong() > kMaxMessageBytes) {
      throw InputError("a volume passes the limit of {} MiB for a message. Check the image.",
                       kMaxMessageBytes >> 20);
    }
    zmq::message_t frame(message.ByteSizeLong());
    message.SerializeToArray(frame.data(), static_cast<int>(frame.size()));
    return frame;
  }

  void keep(int key, zmq::message_t frame) {
    if (kept_.empty()) last_progress_ = Clock::now();
    kept_.push_back({key, std::move(frame)});
    send_kept();
  }

  void send_kept() {
    // A disconnection is reported before its queue closes, so what is sent then can still be lost.
    for (zmq::message_t event; connections_.recv(event, zmq::recv_flags::dontwait);) {
      if (!event.more()) continue;  // Each event's second frame is the address.
      is_connected_ =
          ByteReader(event.to_string_view()).read<std::uint16_t>() == ZMQ_EVENT_HANDSHAKE_SUCCEEDED;
      for (Kept& kept : kept_) kept.is_on_its_way = false;
    }
    if (!is_connected_) return;
    for (Kept& kept : kept_) {
      if (kept.is_on_its_way) continue;
      zmq::message_t copy;
      copy.copy(kept.frame);  // Shares the bytes.
      if (!zmq_.socket.send(copy, zmq::send_flags::dontwait)) return;
      kept.is_on_its_way = true;
    }
  }

  void read_acknowledgements() {
    pb::Acknowledgement reply;
    for (zmq::message_t frame; zmq_.receive(frame, {});) {
      if (!reply.ParseFromArray(frame.data(), static_cast<int>(frame.size())) ||
          reply.run_id() != run_id_ || kept_.remove_if([&](const Kept& kept) {
            return kept.key == (reply.has_volume() ? static_cast<int>(reply.volume()) : kEndKey);
          }) == 0) {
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
    if (silence > from_s(options_.patience_s)) fail_unanswered(address_, options_.patience_s);
    if (!std::exchange(has_said_waiting_, true))
      spdlog::info("waiting for the daemon at {}", address_.url());
  }

  // Does what can be done now, after waiting until something happens or `limit` comes.
  void exchange(Clock::time_point limit) {
    const bool has_unsent = is_connected_ && !kept_.empty() && !kept_.back().is_on_its_way;
    const auto wanted = static_cast<short>(ZMQ_POLLIN | (has_unsent ? ZMQ_POLLOUT : 0));
    std::array<zmq::pollitem_t, 2> items{
        {{zmq_.socket.handle(), 0, wanted, 0}, {connections_.handle(), 0, ZMQ_POLLIN, 0}}};
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(limit - Clock::now());
    zmq::poll(items.data(), items.size(), std::clamp(wait, {}, std::chrono::milliseconds(200)));
    read_acknowledgements();
    send_kept();
    check_patience();
  }

  void wait_until_at_most(std::size_t count) {
    while (kept_.size() > count) exchange(Clock::now() + std::chrono::seconds(1));
  }

  Address address_;
  SenderOptions options_;
  std::string run_id_;
  ZmqSocket zmq_;
  zmq::socket_t connections_;
  std::list<Kept> kept_;  // Until acknowledged, in the order given.
  Clock::time_point last_progress_;
  bool is_connected_ = false, has_said_waiting_ = false;
  int refused_count_ = 0;
  std::string first_refusal_;
};

}  // namespace

std::unique_ptr<Sender> open_zmq_sender(const std::string& url, const SenderOptions& options) {
  return std::make_unique<ZmqSender>(url, options);
}

}  // namespace boldloop
