#include "plugins/dicom_parser/ge_protocol.h"

#include <boost/algorithm/string.hpp>
#include <regex>

#include "base/text.h"
#include "plugins/dicom_parser/inflate.h"
#include "plugins/dicom_parser/tag_names.h"

namespace boldloop {
namespace {

// From a line such as: NOSLC "15"
std::string ge_value(std::string_view block, std::string_view key) {
  const std::string start = fmt::format("\n{} \"", key);
  const std::size_t at = block.find(start);
  if (at == std::string_view::npos) return "";
  block.remove_prefix(at + start.size());
  return std::string(block.substr(0, block.find('"')));
}

int ge_count(std::string_view block, std::string_view key) {
  return static_cast<int>(std::clamp(parse_number(ge_value(block, key)).value_or(0), 0.0, 1e4));
}

std::optional<std::array<int, 3>> ge_release(const Tags& tags) {
  static const std::regex form(R"([A-Z]{2}(\d\d)\.(\d)_(?:R(\d\d))?)");
  const std::string software = tags.text(tag::kSoftware).substr(0, 256);
  std::smatch parts;
  if (!std::regex_search(software, parts, form)) return std::nullopt;
  return std::array{std::stoi(parts[1]), std::stoi(parts[2]),
                    parts.length(3) > 0 ? std::stoi(parts[3]) : 0};
}

std::optional<GeProtocol> parse_ge_protocol(const Tags& tags) {
  constexpr std::size_t kLengthBytes = 4, kMaxBlockBytes = 1 << 20;
  const std::string_view bytes = tags.bytes(tag::kGeProtocol);
  if (bytes.size() <= kLengthBytes) return std::nullopt;
  const auto block = inflated(bytes.substr(kLengthBytes), Wrapping::kGzip, kMaxBlockBytes);
  if (!block || ge_count(*block, "NOSLC") == 0) return std::nullopt;

  const std::string options = ge_value(*block, "IOPT");
  GeProtocol protocol;
  protocol.is_real_time = boost::contains(options, "FMRI");
  protocol.is_multiphase = !protocol.is_real_time && boost::contains(options, "MPh");
  protocol.has_listed_delays = boost::contains(options, "MPhVar");
  if (protocol.has_listed_delays) {
    // The first comes before the first volume. The clock shows whether the rest are all alike.
    const auto delays_s = numbers_in(ge_value(*block, "PHASEDELAYS1"));
    if (delays_s.size() > 1) protocol.delay_s = delays_s[1];
  } else if (protocol.is_multiphase && ge_value(*block, "DELACQ") != "Minimum") {
    protocol.delay_s = parse_number(ge_value(*block, "DELACQNOAV")).value_or(0);
  }
  protocol.is_interleaved = !protocol.is_real_time || ge_value(*block, "SLICEORDER") != "0";
  protocol.slice_count = ge_count(*block, "NOSLC");
  protocol.band_count = std::max({1, ge_count(*block, "MBACCEL"), tags.integer(tag::kGeBandCount)});
  protocol.release = ge_release(tags);
  return protocol;
}

}  // namespace

std::optional<GeProtocol> read_ge_protocol(const Tags& tags) {
  // Every slice of a series repeats these, so they are unpacked once.
  thread_local std::pair<std::string, std::optional<GeProtocol>> last;
  std::string source = fmt::format("{}\n{}\n{}", tags.bytes(tag::kGeProtocol),
                                   tags.bytes(tag::kSoftware), tags.bytes(tag::kGeBandCount));
  if (source != last.first) last = {std::move(source), parse_ge_protocol(tags)};
  return last.second;
}

std::optional<double> ge_slice_phase(const GeProtocol& protocol, int slice) {
  if ((!protocol.is_real_time && !protocol.is_multiphase) || protocol.has_listed_delays ||
      slice < 0)
    return std::nullopt;
  int shot_count = (protocol.slice_count + protocol.band_count - 1) / protocol.band_count;
  int shot = slice % shot_count;
  if (protocol.band_count > 1) {
    const auto& release = protocol.release;
    if (!release || release->front() < 26) return std::nullopt;
    // With an even count, the last shot would lie beside the next volume's first. Early releases
    // avoid that by one more shot, and later ones by swapping the last two.
    if (shot_count % 2 == 0 && *release < std::array{27, 0, 3}) {
      shot = slice % ++shot_count;
    } else if (shot_count % 2 == 0 && shot_count > 2 && protocol.is_interleaved &&
               (shot == shot_count - 1 || shot == shot_count - 3)) {
      shot = (2 * shot_count) - 4 - shot;
    }
  }
  const int turn =
      protocol.is_interleaved ? (shot / 2) + (shot % 2 * ((shot_count + 1) / 2)) : shot;
  return 1.0 * turn / shot_count;
}

}  // namespace boldloop
