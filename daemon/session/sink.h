#pragma once

#include <optional>
#include <string>

namespace boldloop {

namespace pb {
class Feedback;
}

// The way to a stimulus program.
class Sink {
 public:
  virtual ~Sink() = default;

  // On the hot path: it must not wait for a client.
  virtual void publish(const pb::Feedback& message) = 0;

  // Absent where the protocol cannot tell.
  virtual std::optional<std::size_t> count_clients() { return std::nullopt; }

  // With any port that the system chose filled in.
  [[nodiscard]] virtual std::string url() const = 0;
};

}  // namespace boldloop
