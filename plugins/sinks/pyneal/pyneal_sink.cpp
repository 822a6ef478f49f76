#include "plugins/sinks/pyneal/pyneal_sink.h"

#include <google/protobuf/empty.pb.h>
#include <spdlog/spdlog.h>

#include <charconv>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "plugins/transport/tcp_server.h"

namespace boldloop {
namespace {

// Absent for a number that no volume has.
std::optional<unsigned> requested_volume(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const char* const end = std::to_address(text.end());
  int number = -1;  // One that is too large leaves it so.
  if (text.empty() || std::from_chars(std::to_address(text.begin()), end, number).ptr != end)
    throw InputError("a request is not a volume's number. Send an integer, such as 7 or 0007.");
  return number >= 0 && number < kMaxRunVolumes ? std::optional<unsigned>(number) : std::nullopt;
}

class VolumeQuery final : public StreamParser {
 public:
  explicit VolumeQuery(const SinkContext& context) : context_(&context) {}

  std::size_t take(std::string_view bytes, std::string& reply) override {
    // Nothing ends a request, so it is whatever comes at once, as it is for Pyneal.
    const auto volume = requested_volume(trim(bytes));
    const pb::ControlReply answer = volume ? look_up(*volume) : pb::ControlReply();
    const JsonTag found{"foundResults", answer.has_result()};
    reply = answer.has_result() ? to_json(found, answer.result())
                                : to_json(found, google::protobuf::Empty());
    reply += '\n';
    is_done_ = true;
    return bytes.size();
  }

  [[nodiscard]] bool is_done() const override { return is_done_; }

 private:
  [[nodiscard]] pb::ControlReply look_up(unsigned volume) const {
    pb::ControlRequest request;
    request.set_action(name_of(Action::kStatus));
    // A script that waits for the next run's first volumes must not be given the last run's.
    const pb::RunSummary run = context_->ask(request).status().run();
    constexpr unsigned kLateVolumes = 5;
    if (run.outcome() != "running" && volume + kLateVolumes < run.volumes()) return {};
    request.set_action(name_of(Action::kResult));
    request.set_volume(volume);
    return context_->ask(request);
  }

  const SinkContext* context_;
  bool is_done_ = false;
};

class PynealSink final : public Sink {
 public:
  PynealSink(const std::string& url, SinkContext context)
      : context_(std::move(context)),
        server_(
            parse_address(url, "pyneal"), context_.loop,
            [this] { return std::make_unique<VolumeQuery>(context_); },
            [url](std::string_view problem) { spdlog::warn("{}: {}", url, problem); }) {}

  void publish(const pb::Feedback& /*message*/) override {}  // Its clients ask.
  [[nodiscard]] std::string url() const override { return server_.url(); }

 private:
  SinkContext context_;
  TcpServer server_;
};

}  // namespace

std::unique_ptr<Sink> open_pyneal_sink(const std::string& url, const SinkContext& context) {
  return std::make_unique<PynealSink>(url, context);
}

}  // namespace boldloop
