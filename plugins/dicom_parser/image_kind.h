#pragma once

#include <set>

#include "plugins/dicom_parser/tags.h"
#include "plugins/formats/piece.h"

namespace boldloop {

inline constexpr std::string_view kSiemens = "Siemens", kGe = "GE", kPhilips = "Philips",
                                  kCanon = "Canon", kToshiba = "Toshiba";

// From a fixed list, so that no text from the header gets out.
std::string_view vendor_of(const Tags& tags);

std::set<std::string> type_words(const Tags& tags);
bool is_moco(const Tags& tags);
bool is_mr_image(const Tags& tags);

// Why a file or frame is not a functional magnitude image; empty if it is one.
std::string reason_to_skip(const Tags& tags);

// Whether its pixels are worth reading.
inline bool is_of_use(std::string_view skip_reason) {
  return skip_reason.empty() || skip_reason == kAnatomical;
}

}  // namespace boldloop
