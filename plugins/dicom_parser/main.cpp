// boldloop-dicom, DicomParser's child, has a stream socket as its standard input. It sends an empty
// DecodeReply once it is ready, and then one for each DecodeRequest.

#include <gdcmTrace.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <boost/interprocess/file_mapping.hpp>
#include <boost/interprocess/mapped_region.hpp>
#include <csignal>

#include "base/error.h"
#include "base/memory.h"
#include "plugins/dicom_parser/inflate.h"
#include "plugins/dicom_parser/parse.h"
#include "plugins/formats/dicom/channel.h"

namespace boldloop {
namespace {

// Patience with one file: this much, and a second more for each of these many bytes.
constexpr unsigned kBaseSeconds = 3;
constexpr std::size_t kBytesPerSecond = 1 << 20;
// Memory for one file, with room for compressed pixels to grow.
constexpr std::size_t kBaseMemoryBytes = 64 << 20, kMemoryPerByte = 40;

Pieces parse_within_limits(std::string_view bytes, Depth depth) {
  std::optional<std::string> unzipped;
  if (bytes.starts_with("\x1f\x8b")) {
    unzipped = inflated(bytes, Wrapping::kGzip, kMaxScanFileBytes);
    if (!unzipped) {
      throw InputError("is truncated or damaged, or unzips to over {} MiB. Copy it again.",
                       kMaxScanFileBytes >> 20);
    }
    bytes = *unzipped;
  }
  if (bytes.size() > kMaxScanFileBytes) {
    throw InputError("is larger than the limit of {} MiB. Export smaller files.",
                     kMaxScanFileBytes >> 20);
  }
  // GDCM allocates and clears whatever length a damaged element claims, which can take seconds.
  limit_memory(kBaseMemoryBytes + (kMemoryPerByte * bytes.size()));
  alarm(kBaseSeconds + (bytes.size() / kBytesPerSecond));
  return parse_dicom(bytes, depth);
}

pb::DecodeReply decode_request(const pb::DecodeRequest& request) {
  namespace mapping = boost::interprocess;
  pb::DecodeReply reply;
  try {
    // Mapping saves a copy. A file that shrinks meanwhile ends only this process.
    mapping::mapped_region file;
    if (request.has_path())
      file = mapping::mapped_region(
          mapping::file_mapping(request.path().c_str(), mapping::read_only), mapping::read_only);
    const std::string_view bytes =
        request.has_path()
            ? std::string_view(static_cast<const char*>(file.get_address()), file.get_size())
            : request.contents();
    for (Piece& piece :
         parse_within_limits(bytes, request.headers_only() ? Depth::kHeaders : Depth::kVoxels))
      *reply.add_pieces() = std::move(piece);
  } catch (const InputError& error) {
    reply.set_error(error.what());
  }
  alarm(0);
  limit_memory(4 * kMaxScanFileBytes);  // For the reply, and the next request.
  return reply;
}

void prepare_process() {
  // Nothing from a header may reach a core dump.
  prctl(PR_SET_DUMPABLE, 0);
  // The terminal's signals are for the parent, which may have a file to finish.
  for (const int signal : {SIGINT, SIGHUP}) static_cast<void>(std::signal(signal, SIG_IGN));
  for (const int signal : {SIGTERM, SIGALRM}) static_cast<void>(std::signal(signal, SIG_DFL));
  gdcm::Trace::WarningOff();
  gdcm::Trace::ErrorOff();
  keep_freed_memory();
  // JPEG 2000 takes a thread for each core, and their stacks count against the limit on memory.
  pthread_attr_t small_stack;
  pthread_attr_init(&small_stack);
  pthread_attr_setstacksize(&small_stack, 256 << 10);
  pthread_setattr_default_np(&small_stack);
}

void answer_requests() {
  std::string buffer;
  send_message(STDIN_FILENO, pb::DecodeReply(), buffer);
  pb::DecodeRequest request;
  while (receive_message(STDIN_FILENO, request, buffer) &&
         send_message(STDIN_FILENO, decode_request(request), buffer)) {
  }
}

}  // namespace
}  // namespace boldloop

// NOLINTNEXTLINE(bugprone-exception-escape): the parent takes any end for a damaged file.
int main() {
  boldloop::prepare_process();
  boldloop::answer_requests();
  _exit(0);  // A leak checker could not look into a process that forbids core dumps.
}
