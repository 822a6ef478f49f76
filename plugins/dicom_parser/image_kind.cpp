#include "plugins/dicom_parser/image_kind.h"

#include <boost/algorithm/string.hpp>

#include "plugins/dicom_parser/tag_names.h"

namespace boldloop {

std::string_view vendor_of(const Tags& tags) {
  const std::string manufacturer = tags.text(tag::kManufacturer);
  for (const std::string_view vendor : std::initializer_list<std::string_view>{
           kSiemens, kGe, kPhilips, kCanon, kToshiba, "UIH", "Hitachi", "Fujifilm", "Bruker"}) {
    if (boost::istarts_with(manufacturer, vendor) && !boost::istarts_with(manufacturer, "generic"))
      return vendor;
  }
  return "";
}

std::set<std::string> type_words(const Tags& tags) {
  std::set<std::string> words;
  const bool is_frame = !tags.bytes(tag::kFrameType).empty();
  for (const auto source : {is_frame ? tag::kFrameType : tag::kImageType, tag::kComplexComponent}) {
    for (const std::string& word : tags.words(source)) words.insert(word);
  }
  if (vendor_of(tags) == kSiemens) {
    for (const std::string& word : tags.words(tag::kSiemensXaImageType)) words.insert(word);
  }
  return words;
}

bool is_moco(const Tags& tags) {
  return type_words(tags).contains("MOCO") ||
         boost::icontains(tags.text(tag::kSeriesDescription), "MoCoSeries");
}

bool is_mr_image(const Tags& tags) {
  const std::string mr = "1.2.840.10008.5.1.4.1.1.4";  // Classic; then enhanced, and converted.
  const std::string sop_class = tags.text(tag::kSopClass);
  return (sop_class.empty() || sop_class == mr || sop_class == mr + ".1" ||
          sop_class == mr + ".4") &&
         tags.binary<std::uint16_t>(tag::kSamplesPerPixel) <= 1;
}

std::string reason_to_skip(const Tags& tags) {
  const std::string description = boost::to_lower_copy(tags.text(tag::kSeriesDescription));
  const std::set<std::string> type = type_words(tags);
  const auto is_of_type = [&](std::initializer_list<const char*> words) {
    return std::ranges::any_of(words, [&](const char* word) { return type.contains(word); });
  };
  if (!is_mr_image(tags)) return "it is not an MR image";
  const bool is_echo_planar = boost::contains(tags.text(tag::kScanningSequence), "EP") ||
                              is_of_type({"MOSAIC", "FMRI", "EPI"}) ||
                              tags.text(tag::kIsEchoPlanar) == "YES" ||
                              tags.integer(tag::kTemporalPositions) > 1;
  // A task may be called a localiser too, so the name alone does not decide.
  const auto is_named = [&](const char* word) { return boost::contains(description, word); };
  if (type.contains("LOCALIZER") ||
      (!is_echo_planar &&
       std::ranges::any_of(std::array{"locali", "scout", "survey", "plane loc"}, is_named))) {
    return "it is a localiser";
  }
  if (description.ends_with("sbref") || description.ends_with("sbref_pha"))
    return "it is a single-band reference";
  if (description.ends_with("_pha") || is_of_type({"P", "PHASE", "R", "REAL", "I", "IMAGINARY"}) ||
      (vendor_of(tags) == kGe && tags.binary<std::int16_t>(tag::kGeComponent) != 0)) {
    return "it is a phase, real or imaginary image";
  }
  if (tags.text(tag::kIsLossy) == "01") return "it was compressed with loss";
  if (!is_echo_planar && tags.text(tag::kAcquisitionType) == "3D") return std::string(kAnatomical);
  if (type.contains("DERIVED") && !is_moco(tags)) return "it is a derived image";
  return "";
}

}  // namespace boldloop
