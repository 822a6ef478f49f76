#include "plugins/registry/registry.h"

#include <fmt/ranges.h>

#include <map>

#include "base/error.h"
#include "plugins/sinks/afni/afni_sink.h"
#include "plugins/sinks/file/file_sink.h"
#include "plugins/sinks/lsl/lsl_sink.h"
#include "plugins/sinks/opennft/opennft_sink.h"
#include "plugins/sinks/pyneal/pyneal_sink.h"
#include "plugins/sinks/tcp/tcp_sink.h"
#include "plugins/sinks/udp/udp_sink.h"
#include "plugins/sinks/zmq/zmq_sink.h"
#include "plugins/sources/afni/afni_source.h"
#include "plugins/sources/dicom/dicom_source.h"
#include "plugins/sources/fieldtrip/fieldtrip_source.h"
#include "plugins/sources/folder/folder_source.h"
#include "plugins/sources/murfi/murfi_source.h"
#include "plugins/sources/pyneal/pyneal_source.h"
#include "plugins/sources/zmq/zmq_source.h"

namespace boldloop {
namespace {

template <typename Near, typename Far>
using Protocols = std::map<std::string, std::pair<std::function<Near>, std::function<Far>>>;

auto& source_protocols() {
  static Protocols<decltype(open_source), decltype(open_sender)> protocols{
      {"afni", {open_afni_source, open_afni_sender}},
      {"dicom", {open_dicom_source, open_dicom_sender}},
      {"fieldtrip", {open_fieldtrip_source, open_fieldtrip_sender}},
      {"folder", {open_folder_source, open_folder_sender}},
      {"murfi", {open_murfi_source, open_murfi_sender}},
      {"pyneal", {open_pyneal_source, open_pyneal_sender}},
      {"zmq", {open_zmq_source, open_zmq_sender}}};
  return protocols;
}

auto& sink_protocols() {
  static Protocols<decltype(open_sink), decltype(open_subscriber)> protocols{
      {"afni", {open_afni_sink, nullptr}},
      {"file", {open_file_sink, nullptr}},
      {"lsl", {open_lsl_sink, nullptr}},
      {"opennft", {open_opennft_sink, nullptr}},
      {"pyneal", {open_pyneal_sink, nullptr}},
      {"tcp", {open_tcp_sink, open_tcp_subscriber}},
      {"udp", {open_udp_sink, open_udp_subscriber}},
      {"zmq", {open_zmq_sink, open_zmq_subscriber}},
      {"zmq+json", {open_zmq_sink, open_zmq_subscriber}}};
  return protocols;
}

template <int kEnd>
const auto& opener_for(const auto& protocols, const std::string& url) {
  std::vector<std::string> schemes;
  for (const auto& [scheme, ends] : protocols) {
    if (!std::get<kEnd>(ends)) continue;
    if (url.starts_with(scheme + ':')) return std::get<kEnd>(ends);
    schemes.push_back(scheme + (scheme == "folder" || scheme == "file" ? ":PATH" : "://..."));
  }
  throw InputError("{}: is not a kind of address that works here. Write {}", url,
                   fmt::join(schemes, " or "));
}

void add_protocol(auto& protocols, const std::string& scheme, const auto& open) {
  if (!protocols.try_emplace(scheme, open, nullptr).second) {
    throw InputError(
        "two plugins are called \"{}\". Rename one, or list it once in plugins.libraries.", scheme);
  }
}

}  // namespace

std::unique_ptr<Source> open_source(const std::string& url, const SourceContext& context) {
  return opener_for<0>(source_protocols(), url)(url, context);
}

std::unique_ptr<Sender> open_sender(const std::string& url, const SenderOptions& options) {
  return opener_for<1>(source_protocols(), url)(url, options);
}

std::unique_ptr<Sink> open_sink(const std::string& url, const SinkContext& context) {
  return opener_for<0>(sink_protocols(), url)(url, context);
}

std::unique_ptr<Subscriber> open_subscriber(const std::string& url) {
  return opener_for<1>(sink_protocols(), url)(url);
}

void register_source(const std::string& scheme, const std::function<decltype(open_source)>& open) {
  add_protocol(source_protocols(), scheme, open);
}

void register_sink(const std::string& scheme, const std::function<decltype(open_sink)>& open) {
  add_protocol(sink_protocols(), scheme, open);
}

}  // namespace boldloop
