#include "plugins/dicom_parser/parse.h"

#include <gdcmPixmapReader.h>

#include <boost/interprocess/streams/bufferstream.hpp>

#include "plugins/dicom_parser/frames.h"
#include "plugins/dicom_parser/image_kind.h"
#include "plugins/dicom_parser/inflate.h"
#include "plugins/dicom_parser/tag_names.h"
#include "plugins/formats/dicom/signature.h"

namespace boldloop {
namespace {

[[noreturn]] void refuse_partial() {
  throw InputError("is truncated or damaged: it is not a whole DICOM image. Export it again.");
}

// GDCM pads a value that the file cuts short, so the bytes themselves have to notice.
class WatchedBytes final : public boost::interprocess::bufferbuf {
 public:
  explicit WatchedBytes(std::string_view bytes)
      : basic_bufferbuf(const_cast<char*>(bytes.data()), bytes.size(), std::ios::in) {}

  bool was_cut_short = false;

 protected:
  std::streamsize xsgetn(char* to, std::streamsize wanted) override {
    const std::streamsize count = basic_bufferbuf::xsgetn(to, wanted);
    // Asking for one more tag is how it finds the end.
    if (count < wanted && (count > 0 || wanted > 4)) {
      was_cut_short = true;
      refuse_partial();
    }
    return count;
  }
};

// Returns how far it read: to the end, or with `stops_at_pixels` to where their value begins.
std::size_t read_elements(gdcm::Reader& reader, std::string_view bytes,
                          bool stops_at_pixels = false) {
  const gdcm::Tag pixels(tag::kPixelData);
  WatchedBytes buffer(bytes);
  std::istream stream(&buffer);
  stream.exceptions(std::ios::badbit);
  reader.SetStream(stream);
  if (!(stops_at_pixels ? reader.ReadUpToTag(pixels, {pixels}) : reader.Read()) ||
      buffer.was_cut_short)
    refuse_partial();
  return stream.good() ? static_cast<std::size_t>(stream.tellg()) : bytes.size();
}

// Plain little-endian pixels, where they lie in the file, which saves GDCM's copy of them. Nothing
// if what ends at `start` is not their element's header.
std::optional<std::string_view> plain_pixels(std::string_view bytes, std::size_t start) {
  using std::string_view_literals::operator""sv;
  constexpr std::size_t kExplicitBytes = 12, kImplicitBytes = 8;
  constexpr std::uint32_t kCompressed = 0xffff'ffff;
  const auto is_tag_at = [&](std::size_t back) {
    return start >= back && bytes.substr(start - back, 4) == "\xe0\x7f\x10\x00"sv;
  };
  if (!is_tag_at(kExplicitBytes) && !is_tag_at(kImplicitBytes)) return std::nullopt;
  const auto length = ByteReader(bytes.substr(start - 4)).read<std::uint32_t>();
  if (length == kCompressed) return std::nullopt;
  if (length > bytes.size() - start) refuse_partial();
  return bytes.substr(start, length);
}

// The data set of a file in the deflated transfer syntax, and empty for any other file. GDCM's own
// inflation cannot tell a cut stream from a whole one.
std::string inflate_data_set(std::string_view bytes) {
  constexpr std::size_t kMetaLengthAt = kDicomPreambleBytes + 12;
  if (bytes.size() < kMetaLengthAt + 4) return "";
  const std::size_t meta_end =
      kMetaLengthAt + 4 + ByteReader(bytes.substr(kMetaLengthAt)).read<std::uint32_t>();
  if (!bytes.substr(0, std::min<std::size_t>(meta_end, 1024)).contains("1.2.840.10008.1.2.1.99"))
    return "";
  if (meta_end >= bytes.size()) refuse_partial();
  auto data_set = inflated(bytes.substr(meta_end), Wrapping::kNone, kMaxScanFileBytes);
  if (!data_set) refuse_partial();
  return std::move(*data_set);
}

std::string decompress(std::string_view bytes, std::size_t size) {
  gdcm::PixmapReader reader;
  read_elements(reader, bytes);
  std::string pixels(size, '\0');
  if (reader.GetPixmap().GetBufferLength() != size ||
      !reader.GetPixmap().GetBuffer(pixels.data())) {
    throw InputError("its compressed pixels cannot be decoded. Export it without compression.");
  }
  return pixels;
}

}  // namespace

Pieces parse_dicom(std::string_view bytes, Depth depth) {
  using std::string_view_literals::operator""sv;
  const std::string unpacked_set = inflate_data_set(bytes);
  if (!unpacked_set.empty()) bytes = unpacked_set;
  gdcm::Reader header;
  const auto plain = plain_pixels(bytes, read_elements(header, bytes, true));
  gdcm::Reader whole;
  if (!plain) read_elements(whole, bytes);
  const gdcm::DataSet& data_set = (plain ? header : whole).GetFile().GetDataSet();
  const Tags tags(data_set);
  const gdcm::Tag pixels(tag::kPixelData);
  // A file that ends between two elements could be any image's beginning.
  if (!plain && !data_set.FindDataElement(pixels) && is_mr_image(tags)) refuse_partial();
  if (!is_of_use(reason_to_skip(tags))) return describe_frames(tags, "");

  const std::size_t size = pixel_bytes(tags);
  const std::string_view stored = plain.value_or(tags.bytes(tag::kPixelData));
  const bool is_compressed =
      !plain && data_set.GetDataElement(pixels).GetSequenceOfFragments() != nullptr;
  // Compressed pixels end in a delimiter, after which there is at most some padding.
  const std::string_view tail =
      bytes.substr(bytes.size() - std::min<std::size_t>(bytes.size(), 512));
  const bool is_whole =
      is_compressed ? tail.contains("\xfe\xff\xdd\xe0\0\0\0\0"sv) : stored.size() >= size;
  if (!is_whole || size == 0) refuse_partial();
  if (depth == Depth::kHeaders) return describe_frames(tags, "");
  if (is_compressed) return describe_frames(tags, decompress(bytes, size));
  return describe_frames(tags, stored.substr(0, size));
}

}  // namespace boldloop
