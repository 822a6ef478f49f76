#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/files.h"

struct inflate_state;
struct isal_zstream;

namespace boldloop {

// As in gzip.
std::uint32_t crc32_of(std::string_view bytes);

// Streams a file, inflating it if it is gzipped. Errors leave the file's name to the caller.
class InputStream {
 public:
  explicit InputStream(const Path& path);
  ~InputStream();

  // Fewer bytes than asked for means that the data ended.
  std::size_t read(std::span<char> bytes);
  // Reads until `bytes` has `size` of them, after the first `filled`; false if the data end first.
  // It grows with the data, so that a header's claim alone allocates nothing.
  bool fill(std::string& bytes, std::size_t size, std::size_t filled = 0);
  // Reads on to gzip's checksum, which is all that shows some kinds of damage.
  void verify_end();

 private:
  bool refill();

  File file_;
  std::unique_ptr<inflate_state> inflater_;
  std::vector<unsigned char> input_;
};

// An AtomicFile for images, which only its owner can read. It is gzipped if its name ends in .gz.
class OutputStream {
 public:
  explicit OutputStream(const Path& path);
  ~OutputStream();

  void write(std::string_view bytes);
  void commit();

 private:
  AtomicFile file_;
  std::unique_ptr<isal_zstream> deflater_;
  std::vector<unsigned char> workspace_, output_;
};

}  // namespace boldloop
