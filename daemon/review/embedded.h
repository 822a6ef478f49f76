#pragma once

#include <fmt/ranges.h>

#include <boost/algorithm/string/replace.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace boldloop {

// The files in assets/, and Chart.js. boldloop_embed() in CMake defines these.
std::string_view embedded_report_html();
std::string_view embedded_report_js();
std::string_view embedded_plots_js();
std::string_view embedded_charts_js();
std::string_view embedded_chart_min_js();

inline std::string with_scripts(std::string_view html,
                                const std::vector<std::string_view>& scripts) {
  return boost::replace_first_copy(std::string(html), "/* SCRIPTS */",
                                   fmt::to_string(fmt::join(scripts, "\n")));
}

}  // namespace boldloop
