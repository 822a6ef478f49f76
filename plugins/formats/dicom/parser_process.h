#pragma once

#include <sys/types.h>

#include "base/files.h"
#include "plugins/formats/piece.h"

namespace boldloop {

// Parses DICOM in a child process, which a damaged file can crash or hang without harm. A new
// child then takes over. For one thread at a time.
class DicomParser {
 public:
  DicomParser() = default;
  DicomParser(const DicomParser&) = delete;
  DicomParser& operator=(const DicomParser&) = delete;
  ~DicomParser() { stop(); }

  // Optional: spares the first file the wait for a child.
  void start();

  Pieces read(const Path& path, Depth depth);
  Pieces parse(std::string contents);

 private:
  Pieces ask(const pb::DecodeRequest& request);
  void stop();

  pid_t child_ = -1;
  int socket_ = -1;
  std::string buffer_;
};

}  // namespace boldloop
