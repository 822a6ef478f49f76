#pragma once

#include <string_view>

namespace boldloop {

// The files in assets/, and Chart.js. boldloop_embed() in CMake defines these.
std::string_view embedded_report_html();
std::string_view embedded_report_js();
std::string_view embedded_charts_js();
std::string_view embedded_chart_min_js();

}  // namespace boldloop
