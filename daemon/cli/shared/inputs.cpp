#include "cli/shared/inputs.h"

#include <spdlog/spdlog.h>

#include "base/error.h"
#include "decode/model_file.h"
#include "volume/nifti.h"
#include "volume/sidecar.h"

namespace boldloop {

std::unique_ptr<RunReader> open_images(const Path& path) { return open_nifti(path); }

std::unique_ptr<RunReader> open_run(const Path& path, const Settings& settings) {
  auto run = open_images(path);
  double& tr_s = run->info.tr_s;
  if (settings.run.tr_s == 0) tr_s = tr_s_with_sidecar(path, tr_s);
  tr_s = about(path.string(), [&] { return checked_tr_s(tr_s, settings.run.tr_s); });
  return run;
}

NamedImage read_mask(const Path& path) {
  const auto image = open_images(path);
  if (image->info.volume_count != 1) {
    throw InputError("{}: has {} volumes, and a mask has one. Give a 3D image.", path.string(),
                     image->info.volume_count);
  }
  return {path.string(), first_kept_volume(*image, 0)};
}

void protect_files(const Path& output, const std::vector<std::string>& others) {
  std::error_code ignored;
  const auto resolved = [&](const Path& path) {
    return weakly_canonical(absolute(path, ignored), ignored);
  };
  for (const std::string& other : others) {
    if (!other.empty() && resolved(output) == resolved(other)) {
      throw InputError(
          "{}: this command also uses that file, and would overwrite it. Choose another name.",
          output.string());
    }
  }
}

DecodingInputs::DecodingInputs(const std::string& model_path, const std::string& events_path,
                               const Assignments& user)
    : model(read_model(model_path)),
      settings(about(model_path, [&] { return over_model(model.settings, user); })) {
  if (!events_path.empty()) events = read_events(events_path);
}

Decoder DecodingInputs::make_decoder() const {
  Decoder decoder(model, settings, events);
  if (decoder.baseline() == BaselineKind::kRest) {
    spdlog::info("decoding against the rest periods of {}", events.value_or(Events{}).source);
  } else {
    spdlog::info(
        "decoding against a running baseline{}",
        model.decoders.size() > 1 ? "; --events with rest periods is usually more accurate" : "");
  }
  return decoder;
}

}  // namespace boldloop
