#include "review/pages/figure.h"

#include <fmt/ranges.h>

#include <cmath>
#include <regex>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "review/embedded.h"

namespace boldloop {
namespace {

// Of every page, so that an earlier one's can be told from files of the user's own.
bool is_table_name(const std::string& file_name) {
  static const std::regex names(
      "(blocks|checklist|conditions|confusion|decoders|latency|learning|models|motion|null|"
      "participants|phases|recipe|runs|scaling|selections|settings|stages|tested|volumes|"
      "sweep-[0-9]+(_friedman|_pairs|_participants|_wilcoxon|_within)?)\\.tsv");
  return std::regex_match(file_name, names);
}

// They would pass for the new page's, and may be of another participant.
void remove_old_tables(const Path& folder) {
  std::error_code error;  // If there is no folder, writing says why.
  for (const Path& old :
       std::vector<Path>(std::filesystem::directory_iterator(folder, error), {})) {
    if (is_table_name(old.filename()) && !remove(old, error))
      throw InputError(
          "{}: is of an earlier page, and cannot be removed ({}). Write this one elsewhere.",
          old.string(), error.message());
  }
}

std::string tsv_of(const pb::Figure& figure) {
  std::vector<std::string> cells;
  for (const pb::Column& column : figure.columns()) cells.push_back(column.name());
  std::string text = fmt::format("{}\n", fmt::join(cells, "\t"));
  for (const auto& row : figure.rows()) {
    cells.assign(row.values_size(), "n/a");
    for (int i = 0; i < row.values_size(); ++i) {
      if (row.values(i).has_number_value())
        cells[i] = fmt::format("{:.7g}", row.values(i).number_value());
      if (!row.values(i).string_value().empty()) cells[i] = tsv_cell(row.values(i).string_value());
    }
    text += fmt::format("{}\n", fmt::join(cells, "\t"));
  }
  return text;
}

}  // namespace

Cell::Cell(std::optional<double> number) {
  value.set_null_value(google::protobuf::NULL_VALUE);
  if (number && std::isfinite(*number)) value.set_number_value(*number);
}

Figure::Figure(pb::Page& page, const std::string& title, const std::string& note)
    : figure_(page.add_figures()) {
  figure_->set_title(title);
  figure_->set_note(note);
}

void Figure::begin_table(const std::string& name, const std::vector<Column>& columns,
                         const std::string& fold) {
  if (!is_table_name(name + ".tsv")) throw std::logic_error("is_table_name() lacks " + name);
  figure_->set_name(name);
  figure_->set_fold(fold);
  for (const Column& column : columns) {
    pb::Column& added = *figure_->add_columns();
    added.set_name(column.name);
    added.set_title(column.title);
    if (column.decimals >= 0) added.set_decimals(column.decimals);
  }
}

void Figure::add_row(const std::vector<Cell>& cells) {
  google::protobuf::ListValue& row = *figure_->add_rows();
  for (const Cell& cell : cells) *row.add_values() = cell.value;
}

void Figure::mute_row(const std::string& word) {
  (*figure_->mutable_muted())[figure_->rows_size() - 1] = word;
}

void Figure::mark_row(const std::string& word) {
  (*figure_->mutable_marked())[figure_->rows_size() - 1] = word;
}

void Figure::add_chart(const Chart& chart) {
  pb::Chart& added = *figure_->add_charts();
  added.set_kind(chart.kind);
  added.set_x(chart.x);
  added.set_y(chart.y);
  added.set_series(chart.series);
  added.set_panel(chart.panel);
  added.set_choice(chart.choice);
  added.set_error(chart.error);
  added.set_mark(chart.mark);
  added.set_section(chart.section);
  if (chart.level) added.set_level(*chart.level);
}

void Figure::add_picture(const std::string& caption, const std::string& png) {
  pb::Picture& picture = *figure_->add_pictures();
  picture.set_caption(caption);
  picture.set_png(png);
}

std::string describe_changes(const Assignments& changes) {
  std::vector<std::string> lines;
  for (const auto& [key, value] : changes) lines.push_back(fmt::format("{} = {}", key, value));
  return lines.empty() ? "The defaults"
                       : fmt::format("The defaults, but for {}", fmt::join(lines, "; "));
}

void add_facts(const std::vector<std::pair<std::string, std::string>>& facts, pb::Page& page) {
  Figure figure(page, "What was tested", "");
  figure.begin_table("tested", {{"subject", ""}, {"value", ""}});
  for (const auto& [subject, value] : facts) {
    if (!value.empty()) figure.add_row({subject, value});
  }
}

void write_page(pb::Page page, const Path& path) {
  AtomicFile file(path, Audience::kOwner);
  const Path folder = path.parent_path() / (path.stem().string() + "_tables");
  std::error_code ignored;  // Writing says what is wrong with the folder.
  create_directory(folder, ignored);
  remove_old_tables(folder);
  page.set_version(BOLDLOOP_VERSION);
  for (pb::Figure& figure : *page.mutable_figures()) {
    if (figure.rows().empty()) continue;
    figure.set_tsv(tsv_of(figure));
    write_file(folder / (figure.name() + ".tsv"), figure.tsv(), Audience::kOwner);
  }
  // JSON from Protocol Buffers escapes "<", so no name can end the script.
  file.write(with_scripts(embedded_report_html(),
                          {embedded_chart_min_js(), embedded_charts_js(), embedded_plots_js(),
                           "const page = " + to_json(page) + ";", embedded_report_js()}));
  file.commit();
}

}  // namespace boldloop
