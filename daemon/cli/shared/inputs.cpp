#include "cli/shared/inputs.h"

#include <spdlog/spdlog.h>

#include "base/error.h"

#include "decode/model_file.h"
#include "plugins/formats/scan_file.h"
#include "plugins/formats/stored_run.h"

namespace boldloop {

std::unique_ptr<RunReader> open_run(const Path& path, const Settings& settings) {
  auto run = open_stored_run(path, settings);
  about(path.string(), [&] { checked_tr_s(run->info.tr_s, 0); });
  if (!run->info.damage.empty()) spdlog::warn("{}: {}", path.string(), run->info.damage);
  return run;
}

void refuse_damage(const RunReader& run) {
  if (!run.info.damage.empty()) throw InputError("{}: {}", run.info.name, run.info.damage);
}

bool is_scan(const Path& path) {
  std::error_code ignored;
  return is_regular_file(path, ignored) &&
         about(path.string(), [&] { return kind_of(header_of(path)); }) != FileKind::kUnknown;
}

void protect_scan(const Path& output) {
  if (is_scan(output)) {
    throw InputError("{}: is a scan, and this command would overwrite it. Choose another name.",
                     output.string());
  }
}

NamedImage read_mask(const Path& path) {
  const auto image = open_stored_image(path);
  if (image->info.volume_count != 1) {
    throw InputError("{}: has {} volumes, and a mask has one. Give a 3D image.", path.string(),
                     image->info.volume_count);
  }
  return {path.string(), unpacked(first_kept_volume(*image, 0)), image->info.space};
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

DecodingInputs::DecodingInputs(const std::string& model_path,
                               const std::vector<std::string>& events_paths,
                               const Assignments& user, const Path& run_path)
    : model(read_model(model_path)),
      settings(about(model_path, [&] { return over_model(model.settings, user); })) {
  if (model.readouts.empty())
    throw InputError("{}: holds regions but no classifier. Give a trained model.", model_path);
  if (events_paths.empty() && is_by_trial(settings))
    throw InputError("{}: decodes trials, so it must know when they are. Give --events.",
                     model_path);
  if (!run_path.empty()) run = open_run(run_path, settings);
  if (!events_paths.empty())
    events = read_events(events_paths, model.tr_s, settings, {run ? run->info.volume_count : 0});
}

Decoder DecodingInputs::make_decoder() const {
  Decoder decoder(model, settings, events);
  decoder.introduce(events);
  return decoder;
}

}  // namespace boldloop
