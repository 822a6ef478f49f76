#include "volume/sidecar.h"

#include <fmt/ranges.h>
#include <google/protobuf/struct.pb.h>

#include "base/bids.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

namespace boldloop {

Path sidecar_path(const Path& image) {
  return Path(image.extension() == ".gz" ? image.parent_path() / image.stem() : image)
      .replace_extension(".json");
}

void apply_sidecar(const Path& image, bool is_tr_configured, RunInfo& info) {
  std::vector<Path> sidecars = inherited_files(image, "bold.json");
  if (const auto beside = find_companion(image, {".json"})) sidecars.push_back(*beside);
  double tr_s = 0;
  Path tr_source;
  for (const Path& path : sidecars) {
    google::protobuf::Struct sidecar;
    about(path.string(), [&] { parse_json(read_text(path), sidecar); });
    auto& fields = *sidecar.mutable_fields();
    if (fields["RepetitionTime"].has_number_value()) {
      tr_s = fields["RepetitionTime"].number_value();
      tr_source = path;
    }
    if (fields["SliceTiming"].has_list_value()) info.slice_times_s.clear();
    for (const auto& time : fields["SliceTiming"].list_value().values())
      info.slice_times_s.push_back(time.number_value());
  }
  if (tr_source.empty()) return;
  if (!is_tr_configured && is_plausible_tr(info.tr_s) && std::abs(tr_s - info.tr_s) > 1e-3) {
    throw InputError(
        "{}: gives a TR of {:g} s, but the image's header gives {:g} s. State the right one with "
        "--set run.tr_s=SECONDS.",
        tr_source.string(), tr_s, info.tr_s);
  }
  info.tr_s = tr_s;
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
