// All that libboldloop.so exports. It is plain C, so one build serves every Python.
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>

#include "base/error.h"
#include "base/json.h"
#include "library/inputs.h"
#include "python/native/calls.h"

using LogFunction = void (*)(int level, const char* text);

namespace {

// Without a lock, since the function takes Python's own.
class LogForwarder final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  explicit LogForwarder(LogFunction forward) : forward_(forward) {}

 protected:
  void sink_it_(const spdlog::details::log_msg& message) override {
    forward_(message.level, std::string(message.payload.data(), message.payload.size()).c_str());
  }
  void flush_() override {}

 private:
  LogFunction forward_;
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void boldloop_begin(LogFunction log) {
  spdlog::set_default_logger(
      std::make_shared<spdlog::logger>("boldloop", std::make_shared<LogForwarder>(log)));
  boldloop::silence_libraries();
}

// The request is a LibraryRequest. The result is the caller's to free.
void* boldloop_call(const char* request_json, void* subject) {
  auto result = std::make_unique<boldloop::Result>();
  try {
    boldloop::pb::LibraryRequest request;
    boldloop::parse_json(request_json, request);
    carry_out(request, static_cast<boldloop::Result*>(subject), *result);
  } catch (const std::exception& error) {
    result->reply.Clear();
    result->reply.set_error(error.what());
    result->reply.set_is_input_error(dynamic_cast<const boldloop::InputError*>(&error) != nullptr);
  }
  result->json = boldloop::to_json(result->reply);
  return result.release();
}

// Its LibraryReply.
const char* boldloop_reply(const void* result) {
  return static_cast<const boldloop::Result*>(result)->json.c_str();
}

void boldloop_free(void* result) {
  const std::unique_ptr<boldloop::Result> owned(static_cast<boldloop::Result*>(result));
}
}
#pragma GCC visibility pop
