#include "plugins/dicom_parser/siemens.h"

#include <Eigen/Geometry>
#include <cstring>
#include <map>

#include "base/text.h"
#include "plugins/dicom_parser/tag_names.h"

namespace boldloop {
namespace {

using CsaFields = std::map<std::string_view, std::vector<double>>;

// GDCM's CSAHeader copies all hundred fields, which takes as long as reading the rest of the file.
void read_csa_fields(std::string_view bytes, CsaFields& wanted) {
  ByteReader csa(bytes);
  const bool is_version_2 = bytes.starts_with("SV10");
  if (is_version_2) csa.take(8);
  const auto field_count = csa.read<std::uint32_t>();
  csa.take(4);
  std::uint32_t version_1_bias = 0;
  for (std::uint32_t i = 0; i < field_count; ++i) {
    const auto field = wanted.find(csa.text(64));
    csa.take(12);
    const auto item_count = csa.read<std::uint32_t>();
    csa.take(4);
    if (i == 1) version_1_bias = item_count;
    for (std::uint32_t item = 0; item < item_count; ++item) {
      const auto lengths = csa.read<std::array<std::uint32_t, 4>>();
      const std::size_t length = is_version_2 ? lengths[1] : lengths[0] - version_1_bias;
      const std::string_view text = csa.text((length + 3) / 4 * 4).substr(0, length);
      if (field == wanted.end()) continue;
      std::string digits(text);
      std::erase(digits, ' ');
      if (const auto value = parse_number(digits)) field->second.push_back(*value);
    }
  }
}

// From a line such as "lContrasts = 3".
std::optional<double> protocol_number(std::string_view protocol, std::string_view key) {
  if (protocol.empty()) return std::nullopt;
  const auto* found =
      static_cast<const char*>(memmem(protocol.data(), protocol.size(), key.data(), key.size()));
  if (found == nullptr) return std::nullopt;
  const std::string_view rest = protocol.substr(found - protocol.data() + key.size());
  const std::string_view value = rest.substr(std::min(rest.find_first_not_of(" \t="), rest.size()));
  if (value.starts_with("0x")) return value.starts_with("0x0") ? 0 : 1;  // A switch.
  const auto number = parse_number(std::string(value.substr(0, value.find_first_of(" \t\r\n"))));
  return number && std::abs(*number) < 1e6 ? number : std::nullopt;
}

}  // namespace

SiemensHeader read_siemens_header(const Tags& tags) {
  CsaFields csa{
      {"NumberOfImagesInMosaic", {}}, {"SliceNormalVector", {}}, {"MosaicRefAcqTimes", {}}};
  // Some archives move the private block along by one.
  const auto block = [&](tag::Tag usual) {
    return std::ranges::max({tags.bytes(usual), tags.bytes(usual + tag::kNextPrivateBlock)}, {},
                            &std::string_view::size);
  };
  try {
    read_csa_fields(block(tag::kSiemensCsaImage), csa);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): anonymisers empty or cut it.
  }

  SiemensHeader header;
  const auto& count = csa["NumberOfImagesInMosaic"];
  header.mosaic_slices = count.empty() ? tags.binary<std::uint16_t>(tag::kSiemensMosaicCount)
                                       : static_cast<int>(std::clamp(count[0], 0.0, 1e6));
  if (const auto& normal = csa["SliceNormalVector"]; normal.size() >= 3) {
    header.slice_normal = Eigen::Vector3d::Map(normal.data());
  }
  header.slice_times_s = csa["MosaicRefAcqTimes"];
  if (header.slice_times_s.empty()) {
    for (ByteReader times(tags.bytes(tag::kSiemensMosaicTimes)); times.remaining() >= 8;) {
      header.slice_times_s.push_back(times.read<double>());
    }
  }
  for (double& time : header.slice_times_s) time /= 1000;

  std::string_view protocol = block(tag::kSiemensCsaSeries);
  if (protocol.empty()) protocol = tags.bytes(tag::kSiemensXaProtocol);
  header.slice_count =
      static_cast<int>(protocol_number(protocol, "\nsSliceArray.lSize").value_or(0));
  header.echo_count = static_cast<int>(protocol_number(protocol, "\nlContrasts").value_or(0));
  header.volume_count =
      static_cast<int>(protocol_number(protocol, "\nlRepetitions").value_or(-1)) + 1;
  if (tags.number(tag::kSliceSpacing) == 0)
    header.gap_share = protocol_number(protocol, "\nsGroupArray.asGroup[0].dDistFact").value_or(0);
  // Slices run leftwards, backwards or upwards, whichever is nearest, unless the protocol reverses
  // them.
  const auto orientation = tags.numbers(tag::kOrientation);
  if (!header.slice_normal && header.mosaic_slices > 0 && orientation.size() == 6) {
    int axis = 0;
    Eigen::Vector3d(orientation.data())
        .cross(Eigen::Vector3d(orientation.data() + 3))
        .cwiseAbs()
        .maxCoeff(&axis);
    const std::string key =
        std::string("\nsSliceArray.ucImageNumb") + std::array{"Sag", "Cor", "Tra"}.at(axis);
    header.slice_normal =
        Eigen::Vector3d::Unit(axis) * (protocol_number(protocol, key).value_or(0) != 0 ? -1 : 1);
  }
  return header;
}

}  // namespace boldloop
