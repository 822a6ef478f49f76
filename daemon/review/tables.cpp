#include "review/tables.h"

#include <fmt/ranges.h>

#include <set>

#include "base/text.h"
#include "preprocess/stopwatch.h"

namespace boldloop {
namespace {

using Cells = std::vector<std::string>;

std::string number_cell(bool is_known, double value) {
  return is_known ? fmt::format("{:.8g}", value) : "n/a";
}
std::string name_cell(const std::string& name) { return name.empty() ? "n/a" : tsv_cell(name); }

std::string table_of(const RunHistory& run, const Cells& columns,
                     const std::function<Cells(pb::Prediction)>& cells_of) {
  std::string text = fmt::format("volume\t{}\n", fmt::join(columns, "\t"));
  for (const Entry* entry : run.volumes()) {
    const pb::Prediction& prediction = entry->record.volume().prediction();
    text += fmt::format("{}\t{}\n", prediction.volume(), fmt::join(cells_of(prediction), "\t"));
  }
  return text;
}

// Without the classifier's, which have columns of their own.
std::set<std::string> readout_names(const RunHistory& run) {
  std::set<std::string> names;
  for (const Entry* entry : run.volumes()) {
    for (const auto& [name, value] : entry->record.volume().prediction().readouts()) {
      if (!name.starts_with("classifier.")) names.insert(name);
    }
  }
  return names;
}

std::string cell_in(const google::protobuf::Map<std::string, double>& values,
                    const std::string& name) {
  return values.contains(name) ? number_cell(true, values.at(name)) : "n/a";
}

}  // namespace

std::string predictions_table(const History& history, const RunHistory& run) {
  const auto model = history.model(run.begin.model());
  const Cells classes = model ? model->classes : Cells();
  const int region_count = model ? static_cast<int>(model->reference.regions.size()) : 0;
  Cells columns{"time_s", "status",   "predicted", "label",    "target",
                "signal", "feedback", "reward",    "threshold"};
  for (const std::string& name : classes) columns.push_back(tsv_cell("p_" + name));
  for (int i = 0; i < region_count; ++i) columns.push_back(fmt::format("region_{}", i + 1));
  const std::set<std::string> readouts = readout_names(run);
  for (const std::string& name : readouts) columns.push_back(tsv_cell(name));
  const bool has_values = model && is_regression(model->settings);
  if (has_values) columns.insert(columns.end(), {"value", "label_value"});
  return table_of(run, columns, [&](pb::Prediction p) {
    p = history.blind().for_operator(std::move(p));
    Cells cells{number_cell(true, p.time_s()),
                p.status(),
                name_cell(p.predicted()),
                name_cell(p.label()),
                name_cell(p.target()),
                number_cell(p.has_signal(), p.signal()),
                number_cell(p.has_feedback(), p.feedback()),
                number_cell(p.has_reward(), p.reward() ? 1 : 0),
                number_cell(p.has_threshold(), p.threshold())};
    for (const std::string& name : classes) cells.push_back(cell_in(p.probabilities(), name));
    for (int i = 0; i < region_count; ++i)
      cells.push_back(i < p.regions_size() ? number_cell(!p.motion().empty(), p.regions(i))
                                           : "n/a");
    for (const std::string& name : readouts) cells.push_back(cell_in(p.readouts(), name));
    if (has_values)
      cells.insert(cells.end(), {number_cell(p.has_value(), p.value()),
                                 number_cell(p.has_label_value(), p.label_value())});
    return cells;
  });
}

std::string motion_table(const History& history, const RunHistory& run) {
  const bool is_measured =
      settings_under(history.model(run.begin.model()).get(), run.startup->user).preprocess.motion;
  return table_of(run,
                  {"trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z",
                   "framewise_displacement", "dvars"},
                  [&](const pb::Prediction& p) {
                    if (p.motion_size() != 6) return Cells(8, "n/a");
                    Cells cells;
                    for (const double value : p.motion())
                      cells.push_back(number_cell(is_measured, value));
                    cells.push_back(number_cell(is_measured, p.framewise_displacement_mm()));
                    cells.push_back(number_cell(true, p.dvars()));
                    return cells;
                  });
}

std::string latency_table(const RunHistory& run) {
  Cells steps(kStepNames.begin(), kStepNames.end()), columns;
  steps.emplace_back("total");
  for (const std::string& step : steps) columns.push_back(step + "_ms");
  columns.emplace_back("acquisition_to_display_ms");
  return table_of(run, columns, [&](pb::Prediction p) {
    Cells cells;
    for (const std::string& step : steps)
      cells.push_back(
          number_cell(status_of(p) != Status::kMissing, (*p.mutable_latency_ms())[step]));
    const auto ms = run.display_ms(static_cast<int>(p.volume()));
    cells.push_back(number_cell(ms.has_value(), ms.value_or(0)));
    return cells;
  });
}

}  // namespace boldloop
