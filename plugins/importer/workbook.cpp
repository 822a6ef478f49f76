#include <zip.h>

#include <map>
#include <memory>
#include <pugixml.hpp>
#include <vector>

#include "base/error.h"
#include "plugins/importer/importer.h"

namespace boldloop {
namespace {

// Some writers put a prefix on every name.
std::string any(std::string_view name) { return fmt::format("*[local-name()='{}']", name); }

// Empty if the archive has no such part.
pugi::xml_document read_part(zip_t* archive, const std::string& name) {
  pugi::xml_document part;
  zip_stat_t facts;
  if (zip_stat(archive, name.c_str(), ZIP_FL_NOCASE, &facts) != 0) return part;
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(archive, facts.index, 0), zip_fclose);
  // One more, so that it reads on to the checksum.
  std::string bytes(facts.size + 1, '\0');
  if (!file || std::cmp_not_equal(zip_fread(file.get(), bytes.data(), bytes.size()), facts.size) ||
      !part.load_buffer(bytes.data(), facts.size,
                        pugi::parse_default | pugi::parse_ws_pcdata_single))
    throw std::runtime_error("a part is damaged");
  return part;
}

// Of a string in one piece, or in runs of their own style.
std::string text_of(const pugi::xml_node& string) {
  static const pugi::xpath_query pieces(fmt::format("{0} | {1}/{0}", any("t"), any("r")).c_str());
  std::string text;
  for (const auto& piece : string.select_nodes(pieces)) text += piece.node().child_value();
  return text;
}

// A formula counts as the value that the spreadsheet saved for it.
std::string value_of(const pugi::xml_node& cell, const std::vector<std::string>& strings) {
  static const pugi::xpath_query value(any("v").c_str()), formula(any("f").c_str()),
      own_string(any("is").c_str());
  const std::string_view type = cell.attribute("t").value();
  const pugi::xml_text saved = cell.select_node(value).node().text();
  if (type == "inlineStr") return text_of(cell.select_node(own_string).node());
  if (saved.empty())
    return type != "str" && !cell.select_node(formula).node().empty() ? "#NOVALUE!" : "";
  return type == "s" ? strings.at(saved.as_uint()) : saved.get();
}

// From a place such as "AB7"; 0 if there is none.
std::size_t column_number(std::string_view place) {
  std::size_t number = 0;
  for (const char letter :
       place.substr(0, std::min<std::size_t>(3, place.find_first_of("123456789"))))
    number = (26 * number) + static_cast<unsigned char>(letter - 'A') + 1;
  return number;
}

std::string cells_of(const pugi::xml_document& sheet, const std::vector<std::string>& strings) {
  std::string text;
  std::size_t line = 1;
  for (const auto& row : sheet.select_nodes(("/*/" + any("sheetData") + "/*").c_str())) {
    for (; line < row.node().attribute("r").as_uint(); ++line) text += '\n';
    std::size_t at = 1, column = 0;
    for (const pugi::xml_node& cell : row.node().children()) {
      column = std::max(column + 1, column_number(cell.attribute("r").value()));
      const std::string value = value_of(cell, strings);
      if (value.empty()) continue;
      text += std::string(column - std::exchange(at, column), '\t') + quoted_cell(value);
    }
    text += '\n';
    ++line;
  }
  return text;
}

}  // namespace

std::string workbook_as_text(const std::string& path) {
  const std::unique_ptr<zip_t, decltype(&zip_discard)> archive(
      zip_open(path.c_str(), ZIP_RDONLY, nullptr), zip_discard);
  if (!archive) throw std::runtime_error("not a whole archive");
  const auto book = read_part(archive.get(), "xl/workbook.xml");
  if (book.document_element().empty()) {
    throw InputError(
        "is a ZIP archive or an OpenDocument file, which boldloop does not read. Unpack it, or "
        "save it as .xlsx or as text.");
  }
  std::map<std::string, std::string> parts;  // By the workbook's name for each.
  std::vector<std::string> strings;
  const auto links = read_part(archive.get(), "xl/_rels/workbook.xml.rels");
  for (const pugi::xml_node& link : links.document_element().children()) {
    const std::string target = link.attribute("Target").value();
    const std::string& part = parts[link.attribute("Id").value()] =
        target.starts_with('/') ? target.substr(1) : "xl/" + target;
    if (!std::string_view(link.attribute("Type").value()).ends_with("/sharedStrings")) continue;
    const auto shared = read_part(archive.get(), part);
    for (const pugi::xml_node& string : shared.document_element().children())
      strings.push_back(text_of(string));
  }
  std::string text;
  for (const auto& sheet : book.select_nodes(("/*/" + any("sheets") + "/*").c_str())) {
    const std::string id = sheet.node().select_node(("@" + any("id")).c_str()).attribute().value();
    text += std::string(sheet.node().attribute("name").value()) + '\0' +
            cells_of(read_part(archive.get(), parts.at(id)), strings) + '\0';
  }
  return text;
}

}  // namespace boldloop
