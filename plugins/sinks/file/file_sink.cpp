#include "plugins/sinks/file/file_sink.h"

#include <spdlog/spdlog.h>

#include <condition_variable>
#include <utility>

#include "base/error.h"
#include "base/json.h"

namespace boldloop {
namespace {

// Writes on a thread of its own. If the disk is slow, only the newest prediction is written.
class FileSink final : public Sink {
 public:
  explicit FileSink(Path path) : path_(std::move(path)) {
    constexpr std::size_t kMaxOwnBytes = 1 << 20;
    static_cast<void>(AtomicFile(path_));
    if (exists(path_)) {
      const std::string old = about(path_.string(), [&] { return read_file(path_, kMaxOwnBytes); });
      if (!old.empty() && !old.starts_with(R"({"type":"prediction")"))
        throw InputError(
            "{}: holds something other than feedback, and would be overwritten. Choose another "
            "name.",
            path_.string());
    }
    thread_ = std::jthread([this](const std::stop_token& stop) { write_each(stop); });
  }

  void publish(const pb::Feedback& message) override {
    if (!message.has_prediction()) return;
    const std::scoped_lock lock(mutex_);
    latest_ = message;
    wake_.notify_one();
  }
  [[nodiscard]] std::string url() const override { return "file:" + path_.string(); }

 private:
  void write_each(const std::stop_token& stop) {
    for (bool has_failed = false; true;) {
      std::unique_lock lock(mutex_);
      if (!wake_.wait(lock, stop, [&] { return latest_.has_prediction(); })) return;
      const pb::Feedback message = std::exchange(latest_, {});
      lock.unlock();
      try {
        write_file(path_, body_to_json(message) + "\n");
        has_failed = false;
      } catch (const std::exception& error) {
        if (!std::exchange(has_failed, true)) spdlog::warn("{}", error.what());
      }
    }
  }

  Path path_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  pb::Feedback latest_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Sink> open_file_sink(const std::string& url, const SinkContext& /*context*/) {
  return std::make_unique<FileSink>(url.substr(url.find(':') + 1));
}

}  // namespace boldloop
