#include "volume/sidecar.h"

#include <fmt/ranges.h>

namespace boldloop {

Path sidecar_path(const Path& image) {
  return Path(image.extension() == ".gz" ? image.parent_path() / image.stem() : image)
      .replace_extension(".json");
}

std::string sidecar_json(const RunInfo& info) {
  std::vector<std::string> lines{R"("ConversionSoftware": "boldloop")"};
  if (!info.vendor.empty()) lines.push_back(fmt::format(R"("Manufacturer": "{}")", info.vendor));
  if (info.tr_s > 0) lines.push_back(fmt::format(R"("RepetitionTime": {})", info.tr_s));
  if (!info.slice_times_s.empty())
    lines.push_back(fmt::format(R"("SliceTiming": [{:.6g}])", fmt::join(info.slice_times_s, ", ")));
  return fmt::format("{{\n  {}\n}}\n", fmt::join(lines, ",\n  "));
}

}  // namespace boldloop
