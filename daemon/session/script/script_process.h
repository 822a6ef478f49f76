#pragma once

#include <sys/types.h>

#include <expected>

#include "base/clock.h"
#include "proto/script.pb.h"
#include "session/script/script_file.h"

namespace boldloop {

struct ScriptMessage {
  pb::ScriptRequest request;
  std::string voxels;
  // What the script should answer, since it has done so before.
  std::optional<double>
      recorded_signal{};  // NOLINT(readability-redundant-member-init): it may be left out.
};

// The child that runs a script. It has one request at a time, and never blocks past a deadline.
class ScriptProcess {
 public:
  enum class Trouble : std::uint8_t { kNotYet, kEnded };

  // Refuses a program that cannot be run. Its first request is to load the script.
  explicit ScriptProcess(const ScriptFile& file);
  ScriptProcess(const ScriptProcess&) = delete;
  ScriptProcess& operator=(const ScriptProcess&) = delete;
  ~ScriptProcess();

  // Sends a space, so that the child wakes while the volume that it will be asked about is decoded.
  void rouse() const;
  void ask(const ScriptMessage& message);
  // After kNotYet, it may be called again.
  std::expected<pb::ScriptReply, Trouble> await(Clock::time_point deadline);

  // After kEnded: how, as "ended with status 3".
  [[nodiscard]] const std::string& ending() const { return ending_; }

 private:
  bool exchange();
  std::unexpected<Trouble> end(std::string how = "");

  pid_t child_ = 0;
  int socket_;
  std::string outgoing_, incoming_, ending_;
  std::size_t sent_bytes_ = 0;
};

}  // namespace boldloop
