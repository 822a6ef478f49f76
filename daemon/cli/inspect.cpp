#include <fmt/core.h>

#include "cli/command.h"
#include "cli/shared/inputs.h"
#include "cli/shared/model_report.h"
#include "decode/model_file.h"
#include "volume/mask.h"
#include "volume/nifti.h"

namespace boldloop {
namespace {

struct InspectOptions {
  std::string model, reference, mask;
  bool json = false;
};

void run_inspect(const InspectOptions& options) {
  const Model model = read_model(options.model);
  if (!options.reference.empty()) {
    protect_files(options.reference, {options.model, options.mask});
    write_nifti(options.reference, model.reference.volume);
  }
  if (!options.mask.empty()) {
    protect_files(options.mask, {options.model});
    write_nifti(options.mask, mask_image(model.mask, model.reference.volume.grid));
  }
  if (options.json) {
    print(model_as_json(model));
    return;
  }
  print(fmt::format("A boldloop model, format version {}, checksum correct\n{}\nSettings\n",
                    kModelFormatVersion, model_as_text(model)));
  for (const auto& [key, value] : model_settings(model.settings))
    print(fmt::format("  {} = {}\n", key, value));
}

}  // namespace

void add_inspect(CLI::App& program) {
  const Command command(program, "inspect", "Describe a model", "model --save-mask mask.nii.gz");
  const auto options = std::make_shared<InspectOptions>();
  command->add_option("model", options->model, "From train")->type_name("MODEL")->required();
  command->add_option("--save-reference", options->reference, "Write its reference volume")
      ->type_name("IMAGE");
  command->add_option("--save-mask", options->mask, "Write its mask")->type_name("IMAGE");
  command->add_flag("--json", options->json, "Print the description as JSON");
  command.on_run([options](const Assignments&) { run_inspect(*options); });
}

}  // namespace boldloop
