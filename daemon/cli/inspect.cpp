#include <fmt/ranges.h>

#include <boost/algorithm/string.hpp>

#include "base/error.h"
#include "base/gzip.h"
#include "cli/command.h"
#include "decode/model_file.h"
#include "library/inputs.h"
#include "library/model_maps.h"
#include "library/model_report.h"
#include "plugins/formats/foreign.h"
#include "plugins/formats/stored_run.h"
#include "volume/mask.h"
#include "volume/nifti_writer.h"

namespace boldloop {
namespace {

struct InspectOptions {
  std::string file, bold, reference, mask, maps;
  std::vector<std::string> events;
  bool json = false;
};

std::string run_as_text(const RunInfo& info) {
  std::vector<double> times_s = info.slice_times_s;
  for (double& time_s : times_s) time_s = std::round(time_s * 1e3) / 1e3;
  return fmt::format(
      "Format: {}{}{}\nImages: {} volumes of {}\nTR: {}\nSlice times: {}\n{}", info.vendor,
      info.vendor.empty() ? "" : " ", info.format, info.volume_count, describe(info.grid),
      info.tr_s > 0 ? fmt::format("{:g} s", info.tr_s) : "unknown",
      info.slice_times_s.empty() ? "unknown" : fmt::format("{:g} s", fmt::join(times_s, ", ")),
      info.damage.empty() ? "" : "Damage: " + info.damage + "\n");
}

void inspect_model(const InspectOptions& options) {
  const Model model = read_model(options.file);
  if (!options.reference.empty()) {
    protect_files(options.reference, {options.file, options.mask});
    write_nifti(options.reference, model.reference.volume);
  }
  if (!options.mask.empty()) {
    protect_files(options.mask, {options.file});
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

// A model says what it is in its first bytes, even if the rest is damaged.
bool may_be_model(const Path& path) {
  std::string first(32, '\0');
  first.resize(about(path.string(), [&] { return InputStream(path).read(first); }));
  return first.empty() || boost::contains(first, "boldloop model") || path.extension() == ".model";
}

// An image of any format, read or not. Events come in two of those formats too.
bool may_be_scan(const Path& path) {
  const std::string ending = boost::to_lower_copy(path.extension().string());
  if (ending == ".xlsx" || ending == ".xls" || ending == ".mat") return false;
  return is_scan(path) || ending == ".nii" || ending == ".dcm" || ending == ".mgz" ||
         !about(path.string(), [&] { return foreign_format(path); }).empty();
}

void inspect_file(const InspectOptions& options, const Settings& settings) {
  const Path path = options.file;
  std::error_code ignored;
  const bool is_file = is_regular_file(path, ignored);
  const bool is_series = is_directory(path, ignored) || (!is_file && options.file.contains('#'));
  const bool needs_model =
      options.json || !(options.reference + options.mask + options.maps).empty();
  if (is_series || (is_file && may_be_scan(path))) {
    if (needs_model)
      throw InputError("{}: is no model, and those options are for one. Leave them out.",
                       options.file);
    print(run_as_text(open_stored_scan(path, settings)->info));
  } else if (!is_file || needs_model || may_be_model(path)) {
    inspect_model(options);
  } else {
    print(to_tsv(read_events({options.file}, settings.run.tr_s, settings), settings.labels.target));
  }
}

void run_inspect(const InspectOptions& options, const Settings& settings) {
  if (!options.events.empty()) {
    print(to_tsv(read_events(options.events, settings.run.tr_s, settings), settings.labels.target));
  } else if (!options.bold.empty()) {
    print(run_as_text(open_stored_run(options.bold, settings)->info));
  } else if (!options.file.empty()) {
    inspect_file(options, settings);
  } else {
    throw InputError("there is nothing to inspect. Give a file, --bold or --events.");
  }
}

}  // namespace

void add_inspect(CLI::App& program) {
  const Command command(program, "inspect",
                        "Describe a model, a run, or events as boldloop reads them",
                        "model --save-mask mask.nii.gz");
  const auto options = std::make_shared<InspectOptions>();
  auto* file = command->add_option("file", options->file, "A model, a run, an image or events")
                   ->type_name("FILE");
  auto* bold =
      command->add_option("--bold", options->bold, "A run")->type_name("RUN")->excludes(file);
  command->add_option("--events", options->events, "A run's events, printed as BIDS")
      ->type_name("FILE")
      ->excludes(file)
      ->excludes(bold);
  command->add_option("--save-reference", options->reference, "Write the model's reference volume")
      ->type_name("IMAGE")
      ->needs(file);
  command->add_option("--save-mask", options->mask, "Write the model's mask")
      ->type_name("IMAGE")
      ->needs(file);
  command->add_option("--save-maps", options->maps, "Write what the model learned, as NIfTI files")
      ->type_name("DIR")
      ->needs(file);
  command->add_flag("--json", options->json, "Describe the model as JSON")->needs(file);
  command.on_run([options](const Assignments& user) { run_inspect(*options, with({}, user)); });
}

}  // namespace boldloop
