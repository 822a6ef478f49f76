#include "volume/sidecar.h"

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include <cmath>

#include "base/error.h"
#include "base/settings.h"
#include "base/text.h"

namespace boldloop {

double tr_s_with_sidecar(const Path& image, double header_tr_s) {
  Path path = image.extension() == ".gz" ? image.parent_path() / image.stem() : image;
  path.replace_extension(".json");
  if (std::error_code ignored; !is_regular_file(path, ignored)) return header_tr_s;
  return about(path.string(), [&] {
    google::protobuf::Struct sidecar;
    if (!google::protobuf::util::JsonStringToMessage(read_text(path), &sidecar).ok()) {
      throw InputError("is not valid JSON. Correct it, or state the TR with --set run.tr_s.");
    }
    const auto field = sidecar.fields().find("RepetitionTime");
    if (field == sidecar.fields().end() || !field->second.has_number_value()) return header_tr_s;
    const double tr_s = field->second.number_value();
    const bool header_is_plausible = header_tr_s >= kMinTrSeconds && header_tr_s <= kMaxTrSeconds;
    if (header_is_plausible && std::abs(tr_s - header_tr_s) > 1e-3) {
      throw InputError(
          "gives a TR of {:g} s, but the image's header gives {:g} s. State the right one with "
          "--set run.tr_s=SECONDS.",
          tr_s, header_tr_s);
    }
    return tr_s;
  });
}

}  // namespace boldloop
