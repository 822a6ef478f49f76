#pragma once

#include <string>

namespace boldloop {

// Each is one HTML file, with its scripts inside.
std::string operator_page();
std::string participant_page();

// The files in assets/. boldloop_embed() in CMake defines these.
std::string_view embedded_link_js();
std::string_view embedded_operator_html();
std::string_view embedded_operator_js();
std::string_view embedded_traces_js();
std::string_view embedded_brain_js();
std::string_view embedded_controls_js();
std::string_view embedded_participant_html();
std::string_view embedded_participant_js();
std::string_view embedded_cues_js();
std::string_view embedded_gauge_js();

}  // namespace boldloop
