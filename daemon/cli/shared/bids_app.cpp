#include "cli/shared/bids_app.h"

#include <fmt/ranges.h>
#include <google/protobuf/struct.pb.h>
#include <spdlog/spdlog.h>

#include <boost/algorithm/string/replace.hpp>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/gzip.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/shared/comparison_output.h"
#include "cli/shared/progress.h"
#include "comparison/compare.h"
#include "comparison/conclusion.h"
#include "comparison/plan.h"

namespace boldloop {
namespace {

std::set<std::string> labels_of(const BidsApp& app) {
  const std::vector<std::string> known = find_bids_participants(app.data_set);
  if (app.labels.empty()) return {known.begin(), known.end()};
  std::set<std::string> labels;
  for (const std::string& given : app.labels) {
    const std::string label = given.starts_with("sub-") ? given.substr(4) : given;
    if (!std::ranges::contains(known, label))
      throw InputError("{}: has no participant \"{}\". Its labels run from {} to {}.",
                       app.data_set.string(), label, known.front(), known.back());
    labels.insert(label);
  }
  return labels;
}

Assignments recipe_of(const pb::Comparison& comparison) {
  return {comparison.recipe().begin(), comparison.recipe().end()};
}

TrainingInputs inputs_for(TrainingInputs inputs, const Path& data_set, const std::string& label) {
  inputs.bids.root = data_set;
  inputs.bids.participant = label;
  const auto fill_in = [&](std::string& path) { boost::replace_all(path, "{participant}", label); };
  for (std::string* path : {&inputs.mask, &inputs.roi, &inputs.anat}) fill_in(*path);
  std::ranges::for_each(inputs.tissues, fill_in);
  return inputs;
}

// By contents, since a cluster's nodes see other paths and times.
std::string fingerprint_of(const pb::Comparison& plan, const TrainingInputs& inputs) {
  const Settings settings = with({}, recipe_of(plan));
  std::string facts =
      fmt::format("{} {} {} {}", BOLDLOOP_VERSION, all_settings(settings), inputs.classes,
                  std::array{inputs.mask.empty(), inputs.roi.empty(), inputs.anat.empty()});
  for (const Path& input : inputs.files(settings)) {
    std::vector<Path> paths = inherited_files(input, "bold.json");
    paths.push_back(input);
    for (const Path& path : paths) {
      const File file = about(path.string(), [&] { return open_file(path); });
      std::string chunk(1 << 20, 0);
      while (const std::size_t size = std::fread(chunk.data(), 1, chunk.size(), file.get()))
        facts += fmt::format(" {}", crc32_of({chunk.data(), size}));
    }
  }
  return fmt::format("{:08x}", crc32_of(facts));
}

bool is_finished(const Path& folder, const std::string& fingerprint) {
  try {
    return read_comparison(folder / kComparisonFile).participants(0).fingerprint() == fingerprint;
  } catch (const InputError&) {
    return false;
  }
}

void run_participant(pb::Comparison comparison, const TrainingInputs& inputs, const Path& folder) {
  const std::string& label = inputs.bids.participant;
  const std::string fingerprint = fingerprint_of(comparison, inputs);
  if (is_finished(folder, fingerprint)) {
    spdlog::info("sub-{} is finished already", label);
    return;
  }
  spdlog::info("comparing sub-{}", label);
  open_comparison_folder(folder);
  // If this fails, the group must not take an older result for this one.
  std::filesystem::remove(folder / kComparisonFile);
  pb::Participant participant = compare_candidates(
      comparison, [&](const Settings& settings) { return inputs.read(settings); }, progress_bar());
  participant.set_label(label);
  participant.set_fingerprint(fingerprint);
  *comparison.add_participants() = std::move(participant);
  write_comparison(conclude(std::move(comparison)), folder);
}

google::protobuf::Struct derivative_description() {
  google::protobuf::Struct description;
  auto& fields = *description.mutable_fields();
  fields["Name"].set_string_value("boldloop compare");
  fields["BIDSVersion"].set_string_value("1.9.0");
  fields["DatasetType"].set_string_value("derivative");
  auto& maker = *fields["GeneratedBy"].mutable_list_value()->add_values()->mutable_struct_value();
  (*maker.mutable_fields())["Name"].set_string_value("boldloop");
  (*maker.mutable_fields())["Version"].set_string_value(BOLDLOOP_VERSION);
  return description;
}

}  // namespace

void BidsApp::run_participants(const pb::Comparison& plan, const TrainingInputs& inputs) const {
  const std::set<std::string> all = labels_of(*this);
  if (std::error_code ignored; equivalent(data_set, output, ignored))
    throw InputError("{}: is the data set itself. Give a folder such as derivatives/boldloop.",
                     output.string());
  open_comparison_folder(output);
  if (!exists(output / "dataset_description.json"))
    write_file(output / "dataset_description.json", to_json_file(derivative_description()));
  std::vector<std::string> failed;
  for (const std::string& label : all) {
    try {
      run_participant(plan, inputs_for(inputs, data_set, label), output / ("sub-" + label));
    } catch (const InputError& error) {
      spdlog::error("sub-{}: {}", label, error.what());
      failed.push_back(label);
    }
  }
  if (!failed.empty())
    throw InputError(
        "there is no result for {}. Put that right and run this again; the others are kept.",
        fmt::join(failed, ", "));
}

pb::Comparison BidsApp::run_group(const pb::Comparison& plan,
                                  const std::vector<std::string>& classes) const {
  std::optional<pb::Comparison> group;
  std::vector<std::string> missing;
  for (const std::string& label : labels_of(*this)) {
    const Path path = output / ("sub-" + label) / kComparisonFile;
    if (std::error_code ignored; !exists(path, ignored)) {
      missing.push_back(label);
      continue;
    }
    pb::Comparison own = read_comparison(path);
    if ((!plan.recipe().empty() && recipe_of(own) != recipe_of(plan)) ||
        (!classes.empty() && !std::ranges::equal(classes, own.participants(0).classes(), {}, trim)))
      throw InputError(
          "{}: has other settings or classes than those given. Run the participant level with "
          "them, or leave them out here.",
          path.string());
    if (!group) {
      group = std::move(own);
      continue;
    }
    const pb::Participant& first = group->participants(0);
    if (recipe_of(own) != recipe_of(*group) ||
        !std::ranges::equal(own.participants(0).classes(), first.classes())) {
      throw InputError(
          "{}: has other settings or classes than sub-{}. Run the participant level again, with "
          "one config for all.",
          path.string(), first.label());
    }
    *group->add_participants() = std::move(*own.mutable_participants(0));
  }
  if (!missing.empty() || !group) {
    throw InputError(
        "{}: has no result for {}. Run the participant level first, or list the others with "
        "--participant_label.",
        output.string(), fmt::join(missing, ", "));
  }
  pb::Comparison comparison = conclude(std::move(*group));
  for (const int shown = illustrated_participant(comparison);
       auto [i, each] : std::views::enumerate(*comparison.mutable_participants())) {
    if (i == shown) continue;
    each.clear_scalings();
    each.clear_selections();
  }
  open_comparison_folder(output / "group");
  write_comparison(comparison, output / "group");
  return comparison;
}

}  // namespace boldloop
