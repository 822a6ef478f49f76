#include "plugins/sinks/opennft/opennft_sink.h"

#include <deque>

#include "base/bytes.h"
#include "base/rate_limit.h"
#include "plugins/sinks/counting_sink.h"
#include "plugins/sinks/opennft/bookmark.h"
#include "plugins/transport/udp_sender.h"
#include "session/record/history.h"

namespace boldloop {
namespace {

class OpennftSink final : public CountingSink {
 public:
  OpennftSink(const Address& address, const SinkContext& context)
      : CountingSink(address.url(), context),
        sender_(address, context.loop),
        pause_(context.loop) {}

 private:
  // Each first closes any other run. One without a volume does no more.
  struct Step {
    int run = 0, volume = -1;
    std::optional<float> value = std::nullopt;
  };

  void prepare(const RunOutset& run) override {
    if (bookmark_.run() == 0 && !run.session_id.empty())
      bookmark_ = Bookmark(run.session_id + url());
    first_volume_ = run.discard_volumes;
    // A receiver that is not open in mid-run has had its end, and may be waiting for the next run.
    is_wanted_ = (run.type == RunType::kFeedback || run.type == RunType::kTransfer) &&
                 (run.earlier.empty() || bookmark_.run() == run.number);
    enqueue({run.number});
  }

  // As OpenNFT does: nothing for the volumes that it skips, and 0 where it has nothing to show.
  void send(const pb::Prediction& prediction) override {
    Step step{static_cast<int>(prediction.run()), static_cast<int>(prediction.volume())};
    if (step.volume >= first_volume_) step.value = static_cast<float>(prediction.feedback());
    if (is_wanted_ && !was_sent(step)) enqueue(step);
  }

  void close() override { enqueue({}); }

  [[nodiscard]] bool was_sent(const Step& step) const {
    return step.run == bookmark_.run() && step.volume < bookmark_.next_volume();
  }

  void enqueue(const Step& step) {
    steps_.push_back(step);
    if (!is_paused_) drain();
  }

  void drain() {
    // A receiver closes its socket at a run's end, and would miss a mark that came right behind.
    constexpr std::chrono::milliseconds kReopening(250), kReading(2);
    for (; !steps_.empty(); steps_.pop_front()) {
      const Step& step = steps_.front();
      if (bookmark_.run() != 0 && bookmark_.run() != step.run) {
        bookmark_.clear();
        sender_.send("#");
        pause(kReopening);
        return;
      }
      if (step.volume < 0) continue;
      if (!rate_.admits()) {
        pause(kReading);
        return;
      }
      transmit(step);
    }
  }

  void pause(Clock::duration duration) {
    is_paused_ = true;
    pause_.expires_after(duration);
    pause_.async_wait(std::function([this](boost::system::error_code error) {
      if (error) return;
      is_paused_ = false;
      drain();
    }));
  }

  void transmit(const Step& step) {
    const bool was_open = bookmark_.run() != 0;
    bookmark_.set(step.run, step.volume + 1);
    if (!was_open) sender_.send("#");
    if (!step.value) return;
    sender_.send(unlike_a_mark(static_cast<float>(unix_time_s())));
    sender_.send(unlike_a_mark(*step.value));
  }

  // Readers look at the first byte alone, and that is the float's least.
  static std::string unlike_a_mark(float value) {
    std::string bytes = to_bytes(false, value);
    if (bytes[0] == '#') ++bytes[0];
    return bytes;
  }

  UdpSender sender_;
  boost::asio::steady_timer pause_;
  std::deque<Step> steps_;
  // A long gap's values, all at once, would overflow the receiver's socket.
  static constexpr double kBurstVolumes = 80, kVolumesPerSecond = 500;
  RateLimit rate_{kBurstVolumes, kVolumesPerSecond};
  Bookmark bookmark_;
  int first_volume_ = 0;
  bool is_wanted_ = false, is_paused_ = false;
};

}  // namespace

std::unique_ptr<Sink> open_opennft_sink(const std::string& url, const SinkContext& context) {
  return std::make_unique<OpennftSink>(parse_address(url, "opennft"), context);
}

}  // namespace boldloop
