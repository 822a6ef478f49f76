#include "plugins/sinks/afni/afni_sink.h"

#include <spdlog/spdlog.h>

#include <boost/asio/write.hpp>
#include <numbers>

#include "base/bytes.h"
#include "plugins/sinks/counting_sink.h"
#include "plugins/transport/udp_sender.h"

namespace boldloop {
namespace {

// One run's connection. It lives for as long as it has bytes to send.
class AfniStream : public std::enable_shared_from_this<AfniStream> {
 public:
  explicit AfniStream(boost::asio::io_context& loop) : socket_(loop) {}

  void connect(const boost::asio::ip::tcp::endpoint& endpoint, const std::string& url) {
    socket_.async_connect(endpoint, [self = shared_from_this(),
                                     url](boost::system::error_code error) {
      if (error || self->socket_.set_option(boost::asio::ip::tcp::no_delay(true), error)) {
        spdlog::warn("{}: nobody takes this run's stream ({}). Start the receiver before the run.",
                     url, error.message());
        return;
      }
      self->flush();
    });
  }

  void send(const std::string& bytes) {
    constexpr std::size_t kMaxUnsentBytes = 8 << 20;
    if (unsent_.size() < kMaxUnsentBytes) unsent_ += bytes;
    if (!is_busy_) flush();
  }

 private:
  void flush() {
    is_busy_ = !unsent_.empty();
    if (!is_busy_) return;
    sending_ = std::exchange(unsent_, {});
    async_write(
        socket_, boost::asio::buffer(sending_),
        std::function([self = shared_from_this()](boost::system::error_code error, std::size_t) {
          if (!error) self->flush();
        }));
  }

  boost::asio::ip::tcp::socket socket_;
  std::string unsent_, sending_;
  bool is_busy_ = true;  // Connecting, writing or broken.
};

class AfniSink final : public CountingSink {
 public:
  AfniSink(const Address& address, const SinkContext& context)
      : CountingSink(address.url(), context),
        loop_(&context.loop),
        endpoint_(resolve(address, context.loop), address.port) {}

 private:
  void prepare(const RunOutset& /*run*/) override { close(); }

  void send(const pb::Prediction& prediction) override {
    if (!stream_) open();
    // The greeting counts the regions, which a session's first volumes may not have yet.
    if (!has_greeted_ && prediction.motion().empty()) {
      ++early_count_;
      return;
    }
    if (!std::exchange(has_greeted_, true)) greet(prediction.regions_size());
    // A volume that was not aligned repeats the last record, since the reader counts them.
    if (prediction.motion_size() == 6) record_ = record_of(prediction);
    stream_->send(record_);
  }

  void close() override {
    if (!stream_) return;
    if (!has_greeted_) greet(0);
    std::exchange(stream_, nullptr)->send("\xDE\xAD\xDE\xAD");
  }

  void open() {
    stream_ = std::make_shared<AfniStream>(*loop_);
    stream_->connect(endpoint_, url());
    has_greeted_ = false;
    early_count_ = 0;
  }

  void greet(int region_count) {
    region_count_ = region_count;
    stream_->send(region_count > 0 ? "\xAB\xCD\xEF\xAC" + to_bytes(false, region_count)
                                   : "\xAB\xCD\xEF\xAB");
    stream_->send(std::string(early_count_ * (6 + region_count) * sizeof(float), '\0'));
  }

  // As 3dvolreg gives it: the correction, towards superior, left and posterior and about those
  // axes.
  [[nodiscard]] std::string record_of(const pb::Prediction& prediction) const {
    constexpr double kDegrees = 180 / std::numbers::pi;
    const auto& m = prediction.motion();
    std::string record;
    for (const double value :
         {-m[2], m[0], m[1], -m[5] * kDegrees, m[3] * kDegrees, m[4] * kDegrees})
      record += to_bytes(false, static_cast<float>(value));
    for (int i = 0; i < region_count_; ++i)
      record += to_bytes(
          false, static_cast<float>(i < prediction.regions_size() ? prediction.regions(i) : 0));
    if (record[0] == '\xDE')
      ++record[0];  // The float's least byte, or it might pass for the goodbye.
    return record;
  }

  boost::asio::io_context* loop_;
  boost::asio::ip::tcp::endpoint endpoint_;
  std::shared_ptr<AfniStream> stream_;
  bool has_greeted_ = false;
  std::size_t early_count_ = 0;
  int region_count_ = 0;
  std::string record_;
};

}  // namespace

std::unique_ptr<Sink> open_afni_sink(const std::string& url, const SinkContext& context) {
  return std::make_unique<AfniSink>(parse_address(url, "afni"), context);
}

}  // namespace boldloop
