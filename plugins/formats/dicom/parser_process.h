#pragma once

#include <sys/types.h>

#include "base/files.h"
#include "plugins/formats/piece.h"

namespace boldloop {

// Parses DICOM in a child process, boldloop-dicom, which a damaged file can crash or hang without
// harm. A new child then takes over. For one thread at a time.
class DicomParser {
 public:
  DicomParser() = default;
  DicomParser(const DicomParser&) = delete;
  DicomParser& operator=(const DicomParser&) = delete;
  ~DicomParser() { stop(); }

  // Optional: returns once the child is ready, which spares the first file the wait.
  void start();

  Pieces read(const Path& path, Depth depth);
  Pieces parse(std::string contents);

 private:
  Pieces ask(const pb::DecodeRequest& request);
  void launch();
  bool await_child();
  void stop();

  pid_t child_ = -1;
  int socket_ = -1;
  bool is_ready_ = false;
  std::string buffer_;
};

}  // namespace boldloop
