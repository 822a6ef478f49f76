#pragma once

#include "plugins/sinks/context.h"
#include "plugins/transport/asio.h"

namespace boldloop {

// For a receiver that numbers volumes by counting them between a run's two marks. Each run is one
// stream from its volume 0, across stalls and restarts, and nothing follows its end.
class CountingSink : public Sink {
 public:
  void publish(const pb::Feedback& message) final;
  void begin_run(const RunOutset& run) final;
  void end_run() final;
  [[nodiscard]] std::string url() const final { return url_; }

 protected:
  CountingSink(std::string url, const SinkContext& context)
      : url_(std::move(url)), silence_(context.loop) {}

 private:
  // Before any of a run's volumes, which after a restart may never come. It must end an earlier
  // run's stream.
  virtual void prepare(const RunOutset& run) = 0;
  // Each volume in turn. After a restart they begin at 0 again.
  virtual void send(const pb::Prediction& prediction) = 0;
  // Ends the stream, if there is one.
  virtual void close() = 0;

  void take(const pb::Prediction& prediction);
  void await_volume();

  std::string url_;
  boost::asio::steady_timer silence_;
  Clock::duration patience_{};
  std::vector<pb::Prediction> earlier_;
  bool is_over_ = true, has_warned_ = false;
};

}  // namespace boldloop
