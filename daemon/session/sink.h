#pragma once

#include <optional>
#include <string>
#include <vector>

#include "session/words.h"

namespace boldloop {

// The run whose predictions come next.
struct RunOutset {
  std::string session_id;  // The same after a restart; empty if the session cannot be resumed.
  int number = 0;
  RunType type = RunType::kFeedback;
  double tr_s = 0;
  int discard_volumes = 0;
  std::vector<pb::Prediction> earlier;  // As they were published, before a restart.
};

// The way to a stimulus program.
class Sink {
 public:
  virtual ~Sink() = default;

  // On the hot path: it must not wait for a client.
  virtual void publish(const pb::Feedback& message) = 0;

  // For protocols that mark a run's ends. A summary is no end, since a stalled run may go on.
  virtual void begin_run(const RunOutset& /*run*/) {}
  // It may be called more than once, and not at all for a run that only falls silent.
  virtual void end_run() {}

  // Absent where the protocol cannot tell.
  virtual std::optional<std::size_t> count_clients() { return std::nullopt; }

  // With any port that the system chose filled in.
  [[nodiscard]] virtual std::string url() const = 0;
};

}  // namespace boldloop
