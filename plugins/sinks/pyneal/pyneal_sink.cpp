#include "plugins/sinks/pyneal/pyneal_sink.h"

#include <spdlog/spdlog.h>

#include "base/error.h"
#include "base/json.h"
#include "plugins/transport/tcp_server.h"

namespace boldloop {
namespace {

class VolumeQuery final : public StreamParser {
 public:
  explicit VolumeQuery(const SinkContext& context) : context_(&context) {}

  std::size_t take(std::string_view bytes, std::string& reply) override {
    constexpr std::size_t kDigits = 4;
    if (bytes.size() < kDigits) return 0;
    const std::string digits(bytes.substr(0, kDigits));
    if (digits.find_first_not_of("0123456789") != std::string::npos)
      throw InputError("a request is not a volume's number. Send four digits, such as 0007.");
    pb::ControlRequest request;
    request.set_action("status");
    // A script that waits for the next run's first volumes must not be given the last run's.
    const pb::RunSummary run = context_->ask(request).status().run();
    constexpr unsigned kLateVolumes = 5;
    request.set_action("result");
    request.set_volume(std::stoi(digits));
    const bool is_current =
        run.outcome() == "running" || request.volume() + kLateVolumes >= run.volumes();
    const pb::ControlReply answer = is_current ? context_->ask(request) : pb::ControlReply();
    reply = answer.has_result()
                ? R"({"foundResults":true,)" + to_json(answer.result()).substr(1) + "\n"
                : R"({"foundResults":false})"
                  "\n";
    is_done_ = true;
    return bytes.size();
  }

  [[nodiscard]] bool is_done() const override { return is_done_; }

 private:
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
