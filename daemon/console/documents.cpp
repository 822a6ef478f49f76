#include "console/documents.h"

#include "review/embedded.h"

namespace boldloop {

std::string operator_page() {
  return with_scripts(
      embedded_operator_html(),
      {embedded_chart_min_js(), embedded_charts_js(), embedded_link_js(), embedded_traces_js(),
       embedded_brain_js(), embedded_controls_js(), embedded_operator_js()});
}

std::string participant_page() {
  return with_scripts(
      embedded_participant_html(),
      {embedded_link_js(), embedded_cues_js(), embedded_gauge_js(), embedded_participant_js()});
}

}  // namespace boldloop
