#pragma once

#include <functional>
#include <memory>

#include "session/record/history.h"
#include "session/setup/study.h"

namespace boldloop {

inline constexpr std::string_view kDefaultConsoleUrl = "http://127.0.0.1:5558";

// The operator's and the participant's pages, and /metrics. They are served by a thread of their
// own, and the images are made by another, so no page can hold up a volume.
class Console {
 public:
  // Passes a request to the daemon, from any thread. The reply may come on any.
  using Ask = std::function<void(const pb::ControlRequest&, bool is_operator,
                                 std::function<void(const pb::ControlReply&)>)>;

  // The study must outlive it, and `history` is the session so far.
  Console(const std::string& url, const Study& study, const History& history, Ask ask);
  ~Console();

  // Each new record, in order. A volume's voxels come apart, since the record may not keep them.
  void take(std::shared_ptr<const Entry> entry, std::shared_ptr<const Payload> voxels);

  [[nodiscard]] std::string url() const;

 private:
  class Parts;  // Keeps Asio out of this header.
  std::unique_ptr<Parts> parts_;
};

}  // namespace boldloop
