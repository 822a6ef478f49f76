#include "base/gzip.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <array>

#include "base/error.h"

namespace boldloop {
namespace {

constexpr std::size_t kChunkBytes = 1 << 16;
constexpr int kGzipFirstByte = 0x1f;

}  // namespace

std::uint32_t crc32_of(std::string_view bytes) {
  return crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

InputStream::InputStream(const Path& path) : file_(open_file(path)) {
  if (std::ungetc(std::fgetc(file_.get()), file_.get()) != kGzipFirstByte) return;
  input_.resize(kChunkBytes);
  inflater_ = std::make_unique<inflate_state>();
  isal_inflate_init(inflater_.get());
  inflater_->crc_flag = ISAL_GZIP;
}

InputStream::~InputStream() = default;

bool InputStream::refill() {
  if (inflater_->avail_in == 0) {
    inflater_->next_in = input_.data();
    inflater_->avail_in = std::fread(input_.data(), 1, input_.size(), file_.get());
  }
  return inflater_->avail_in > 0;
}

std::size_t InputStream::read(std::span<char> bytes) {
  if (!inflater_) return std::fread(bytes.data(), 1, bytes.size(), file_.get());
  inflate_state& state = *inflater_;
  state.next_out = reinterpret_cast<unsigned char*>(bytes.data());
  state.avail_out = bytes.size();
  while (state.avail_out > 0) {
    const bool has_input = refill();
    if (state.block_state == ISAL_BLOCK_FINISH) {
      // A gzip file may hold several members, one after another.
      if (!has_input || *state.next_in != kGzipFirstByte) break;
      isal_inflate_reset(&state);
      state.crc_flag = ISAL_GZIP;
    }
    const auto room = state.avail_out;
    if (isal_inflate(&state) != ISAL_DECOMP_OK) {
      throw InputError("its compressed data are damaged. Copy the file again.");
    }
    if (!has_input && state.avail_out == room) break;
  }
  return bytes.size() - state.avail_out;
}

bool InputStream::fill(std::string& bytes, std::size_t size, std::size_t filled) {
  while (filled < size) {
    const std::size_t end = std::min(size, filled + (4 << 20));
    if (bytes.size() < end) bytes.resize(end);
    filled += read({bytes.data() + filled, end - filled});
    if (filled < end) return false;
  }
  bytes.resize(filled);
  return true;
}

void InputStream::verify_end() {
  if (!inflater_) return;
  std::array<char, 4096> rest{};
  // Data that go on past this are not ours, and are not worth inflating.
  if (read(rest) < rest.size() && inflater_->block_state != ISAL_BLOCK_FINISH) {
    throw InputError("is truncated before its checksum. Copy the file again.");
  }
}

OutputStream::OutputStream(const Path& path) : file_(path, Audience::kOwner) {
  if (path.extension() != ".gz") return;
  workspace_.resize(ISAL_DEF_LVL1_DEFAULT);
  output_.resize(kChunkBytes);
  deflater_ = std::make_unique<isal_zstream>();
  isal_deflate_init(deflater_.get());
  deflater_->gzip_flag = IGZIP_GZIP;
  deflater_->level = 1;
  deflater_->level_buf = workspace_.data();
  deflater_->level_buf_size = workspace_.size();
}

OutputStream::~OutputStream() = default;

void OutputStream::write(std::string_view bytes) {
  if (!deflater_) {
    file_.write(bytes);
    return;
  }
  deflater_->next_in = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
  deflater_->avail_in = bytes.size();
  do {
    deflater_->next_out = output_.data();
    deflater_->avail_out = output_.size();
    if (isal_deflate(deflater_.get()) != COMP_OK) throw std::logic_error("gzip compression failed");
    file_.write({reinterpret_cast<char*>(output_.data()), output_.size() - deflater_->avail_out});
  } while (deflater_->avail_out == 0);
}

void OutputStream::commit() {
  if (deflater_) {
    deflater_->end_of_stream = 1;
    write("");
  }
  file_.commit();
}

}  // namespace boldloop
