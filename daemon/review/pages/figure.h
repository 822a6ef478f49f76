#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/settings.h"
#include "proto/page.pb.h"

namespace boldloop {

struct Column {
  std::string name, title;
  int decimals = -1;  // For numbers.
};

// Text, a number, or nothing.
struct Cell {
  Cell(const std::string& text) { value.set_string_value(text); }
  Cell(const char* text) { value.set_string_value(text); }
  Cell(std::optional<double> number);
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  Cell(Number number) : Cell(std::optional(static_cast<double>(number))) {}

  google::protobuf::Value value;
};

inline std::optional<double> known_if(bool is_known, double value) {
  return is_known ? std::optional(value) : std::nullopt;
}

// proto/page.proto describes the fields.
struct Chart {
  // NOLINTBEGIN(readability-redundant-member-init): these may be left out of an initialiser.
  std::string kind, x, y, series{}, panel{}, choice{}, error{}, mark{}, section{};
  std::optional<double> level{};
  // NOLINTEND(readability-redundant-member-init)
};

// Builds the next part of a page.
class Figure {
 public:
  Figure(pb::Page& page, const std::string& title, const std::string& note);

  // `name` is its TSV file's. With `fold`, the page shows those words until they are clicked.
  void begin_table(const std::string& name, const std::vector<Column>& columns,
                   const std::string& fold = "");
  void add_row(const std::vector<Cell>& cells);
  // Each is about the last row, and says why.
  void mute_row(const std::string& word);
  void mark_row(const std::string& word);
  void add_chart(const Chart& chart);
  void add_picture(const std::string& caption, const std::string& png);

  pb::Figure* operator->() const { return figure_; }

 private:
  pb::Figure* figure_;
};

// Of the settings that are not the defaults.
std::string describe_changes(const Assignments& changes);

// A part that lists what was tested. Facts that are empty are left out.
void add_facts(const std::vector<std::pair<std::string, std::string>>& facts, pb::Page& page);

// One HTML file that needs no network. For NAME.html, each table also goes into NAME_tables/, in
// place of those of any earlier page.
void write_page(pb::Page page, const Path& path);

}  // namespace boldloop
