#pragma once

#include <memory>
#include <string>
#include <vector>

#include "session/setup/study.h"

namespace boldloop {

// The event loop: one thread that takes volumes, decodes and publishes them, and answers control.
class Daemon {
 public:
  // Opens the session's folder, then binds the sinks, then the source.
  Daemon(Study study, const std::string& source_url, const std::vector<std::string>& sink_urls);
  ~Daemon();

  // Call these before run(). The first two return the address, with any port that the system chose.
  std::string open_control(const std::string& url);
  // With no URL, at the default address or, if that is taken, at any free port.
  std::string open_console(const std::string& url);
  void stop_on_signals();

  // Nothing is written before this. It returns after stop(), once the present run's summary is out.
  void run();

  // From any thread.
  void stop();

  [[nodiscard]] std::string source_url() const;
  [[nodiscard]] std::vector<std::string> sink_urls() const;

 private:
  struct Parts;  // Keeps Asio out of this header.
  std::unique_ptr<Parts> parts_;
};

}  // namespace boldloop
