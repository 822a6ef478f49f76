#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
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
  std::string kind, x, y, series{}, panel{}, choice{}, error{}, mark{};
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
  void add_chart(const Chart& chart);
  void add_picture(const std::string& caption, const std::string& png);

  pb::Figure* operator->() const { return figure_; }

 private:
  pb::Figure* figure_;
};

// One HTML file that needs no network. For NAME.html, each table also goes into NAME_tables/.
void write_page(pb::Page page, const Path& path);

}  // namespace boldloop
