#include <spdlog/spdlog.h>

#include "base/error.h"
#include "cli/command.h"
#include "library/inputs.h"
#include "plugins/formats/stored_run.h"
#include "volume/nifti_writer.h"
#include "volume/sidecar.h"

namespace boldloop {
namespace {

struct ConvertOptions {
  std::string run, output;
};

void run_convert(const ConvertOptions& options, const Settings& settings) {
  const Path sidecar = sidecar_path(options.output);
  protect_files(options.output, {options.run});
  const auto own = find_companion(options.run, {".json"});
  if (std::error_code ignored; own && !std::filesystem::is_directory(options.run, ignored))
    protect_files(sidecar, {*own});
  const auto run = open_stored_scan(options.run, settings);
  refuse_damage(*run);
  RunInfo info = run->info;
  if (!is_plausible_tr(info.tr_s)) {
    if (info.volume_count > 1) {
      spdlog::warn("{}: has no plausible TR, so none is written. --set run.tr_s=SECONDS states it.",
                   info.name);
    }
    info.tr_s = 0;
  }
  int first_index = 0;
  const PackedVolume first = first_kept_volume(*run, 0, &first_index);
  info.volume_count -= first_index;
  NiftiWriter writer(options.output, info, info.has_one_scaling ? first : PackedVolume());
  for (int i = 0; i < info.volume_count; ++i) {
    const PackedVolume& volume = i == 0 ? first : run->next();
    if (info.has_one_scaling)
      writer.write(volume);
    else
      writer.write(as_float(volume));
  }
  writer.commit();
  write_file(sidecar, sidecar_json(info));
  spdlog::info("wrote {} volumes of {}", info.volume_count, describe(info.grid));
}

}  // namespace

void add_convert(CLI::App& program) {
  const Command command(program, "convert",
                        "Write a run as NIfTI with a BIDS sidecar, as boldloop sees it",
                        "export/ -o run-1_bold.nii.gz");
  const auto options = std::make_shared<ConvertOptions>();
  command->add_option("run", options->run, "An image file, or a folder of scanner files")
      ->type_name("RUN")
      ->required();
  command->add_option("-o,--output", options->output, "The image to write")
      ->type_name("IMAGE")
      ->required();
  command.on_run([options](const Assignments& user) { run_convert(*options, with({}, user)); });
}

}  // namespace boldloop
