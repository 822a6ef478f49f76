#include "volume/sidecar.h"

#include <google/protobuf/struct.pb.h>

#include <cmath>

#include "base/json.h"

namespace boldloop {

Path sidecar_path(const Path& image) {
  return Path(image.extension() == ".gz" ? image.parent_path() / image.stem() : image)
      .replace_extension(".json");
}

std::string sidecar_json(const RunInfo& info) {
  google::protobuf::Struct sidecar;
  auto& fields = *sidecar.mutable_fields();
  fields["ConversionSoftware"].set_string_value("boldloop");
  if (!info.vendor.empty()) fields["Manufacturer"].set_string_value(info.vendor);
  if (info.tr_s > 0) fields["RepetitionTime"].set_number_value(info.tr_s);
  for (const double time_s : info.slice_times_s) {
    const double rounded_s = std::round(time_s * 1e6) / 1e6;  // No scanner's clock is finer.
    fields["SliceTiming"].mutable_list_value()->add_values()->set_number_value(rounded_s);
  }
  return to_json_file(sidecar);
}

}  // namespace boldloop
