#include <fmt/core.h>

#include "base/error.h"
#include "cli/command.h"
#include "cli/shared/inputs.h"
#include "cli/shared/model_maps.h"
#include "cli/shared/model_report.h"
#include "decode/model_file.h"
#include "plugins/formats/stored_run.h"
#include "volume/mask.h"
#include "volume/nifti_writer.h"

namespace boldloop {
namespace {

struct InspectOptions {
  std::string model, bold, reference, mask, maps;
  std::vector<std::string> events;
  bool json = false;
};

std::string run_as_text(const RunInfo& info) {
  return fmt::format("Format: {}{}{}\nImages: {} volumes of {}\nTR: {}\nSlice times: {}\n{}",
                     info.vendor, info.vendor.empty() ? "" : " ", info.format, info.volume_count,
                     describe(info.grid),
                     info.tr_s > 0 ? fmt::format("{:g} s", info.tr_s) : "unknown",
                     info.slice_times_s.empty() ? "unknown" : "known",
                     info.damage.empty() ? "" : "Damage: " + info.damage + "\n");
}

void inspect_model(const InspectOptions& options) {
  if (std::error_code ignored;
      std::filesystem::is_directory(options.model, ignored) || is_scan(options.model))
    throw InputError("{}: is no model. For a run, give --bold before it.", options.model);
  const Model model = read_model(options.model);
  if (!options.reference.empty()) {
    protect_files(options.reference, {options.model, options.mask});
    write_nifti(options.reference, model.reference.volume);
  }
  if (!options.mask.empty()) {
    protect_files(options.mask, {options.model});
    write_nifti(options.mask, mask_image(model.mask, model.reference.volume.grid));
  }
  if (!options.maps.empty()) write_maps(model, options.maps);
  if (options.json) {
    print(model_as_json(model));
    return;
  }
  print(fmt::format("A boldloop model, format version {}, checksum correct\n{}\nSettings\n",
                    model.format_version, model_as_text(model)));
  for (const auto& [key, value] : model_settings(model.settings))
    print(fmt::format("  {} = {}\n", key, value));
}

void run_inspect(const InspectOptions& options, const Settings& settings) {
  if (!options.events.empty()) {
    print(to_tsv(read_events(options.events, settings.run.tr_s, settings)));
  } else if (!options.bold.empty()) {
    print(run_as_text(open_stored_run(options.bold, settings)->info));
  } else if (!options.model.empty()) {
    inspect_model(options);
  } else {
    throw InputError("there is nothing to inspect. Give a model, --bold or --events.");
  }
}

}  // namespace

void add_inspect(CLI::App& program) {
  const Command command(program, "inspect",
                        "Describe a model, a run, or events as boldloop reads them",
                        "model --save-mask mask.nii.gz");
  const auto options = std::make_shared<InspectOptions>();
  auto* model = command->add_option("model", options->model, "From train")->type_name("MODEL");
  auto* bold =
      command->add_option("--bold", options->bold, "A run")->type_name("RUN")->excludes(model);
  command->add_option("--events", options->events, "A run's events, printed as BIDS")
      ->type_name("FILE")
      ->excludes(model)
      ->excludes(bold);
  command->add_option("--save-reference", options->reference, "Write the model's reference volume")
      ->type_name("IMAGE")
      ->needs(model);
  command->add_option("--save-mask", options->mask, "Write the model's mask")
      ->type_name("IMAGE")
      ->needs(model);
  command->add_option("--save-maps", options->maps, "Write what the model learned, as NIfTI files")
      ->type_name("DIR")
      ->needs(model);
  command->add_flag("--json", options->json, "Describe the model as JSON")->needs(model);
  command.on_run([options](const Assignments& user) { run_inspect(*options, with({}, user)); });
}

}  // namespace boldloop
