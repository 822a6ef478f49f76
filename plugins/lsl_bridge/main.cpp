// boldloop-lsl NAME MARKERS SCOPE: the lsl:// sink's child, with a packet socket as its standard
// input. As a process of its own, liblsl can be confined, may crash, and may bring another
// libstdc++.
#include <arpa/inet.h>
#include <lsl_cpp.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cmath>
#include <csignal>
#include <optional>
#include <set>
#include <thread>

#include "base/bytes.h"
#include "base/json.h"
#include "proto/feedback.pb.h"

namespace {
bool is_confined = true;
}

// liblsl binds its data and time ports to every interface, whatever its configuration says. It
// calls this in place of the C library's, and the kernel then keeps each socket to loopback.
extern "C" int socket(int domain, int type, int protocol) noexcept {
  const auto opened = static_cast<int>(syscall(SYS_socket, domain, type, protocol));
  if (opened < 0 || !is_confined || (domain != AF_INET && domain != AF_INET6) ||
      setsockopt(opened, SOL_SOCKET, SO_BINDTODEVICE, "lo", sizeof "lo") == 0)
    return opened;
  std::perror("boldloop-lsl needs Linux 5.7 or later to keep LSL to loopback");
  std::_Exit(1);
}

namespace boldloop {
namespace {

void tell_daemon(double stamp_s, std::string_view text) {
  constexpr std::size_t kMaxTextBytes = 4000;
  const std::string packet = to_bytes(false, stamp_s).append(text.substr(0, kMaxTextBytes));
  send(STDIN_FILENO, packet.data(), packet.size(), MSG_NOSIGNAL);
}

// Joining a multicast group would be announced on the network, even from a confined socket.
void forbid_multicast() {
  constexpr std::string_view kConfig =
      "[ports]\nIPv6=disable\n[multicast]\nResolveScope=machine\nInterfaces={127.0.0.1}\n"
      "[log]\nlevel=-2\n";
  const int file = memfd_create("lsl_api.cfg", 0);
  if (write(file, kConfig.data(), kConfig.size()) < 0) throw InputError("no memory is left");
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  setenv("LSLAPICFG", fmt::format("/proc/self/fd/{}", file).c_str(), 1);
}

// Every outlet listens on one port, so a query to 127.0.0.1 reaches only one of them. This more
// specific socket gets it instead, and repeats it as a broadcast on loopback, which all hear.
void repeat_queries() {
  const int relay = socket(AF_INET, SOCK_DGRAM, 0), yes = 1;
  for (const int option : {SO_REUSEADDR, SO_BROADCAST})
    setsockopt(relay, SOL_SOCKET, option, &yes, sizeof yes);
  sockaddr_in address{AF_INET, htons(16571), {inet_addr("127.0.0.1")}, {}};
  const auto* const generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(relay, generic, sizeof address) != 0) return;
  address.sin_addr.s_addr = inet_addr("127.255.255.255");
  std::array<char, 4096> query{};
  for (ssize_t size = 0; (size = read(relay, query.data(), query.size())) >= 0;)
    sendto(relay, query.data(), size, 0, generic, sizeof address);
}

// liblsl's own recovery would wait for ever for a sender that returns with another source_id.
void follow_markers(const std::string& name) {
  constexpr double kSilenceSeconds = 1, kPatienceSeconds = 2;
  while (true) {
    try {
      const auto found = lsl::resolve_stream("name", name, 1, kPatienceSeconds);
      if (found.empty()) continue;
      lsl::stream_inlet inlet(found[0], /*max_buflen=*/360, /*max_chunklen=*/0, /*recover=*/false);
      inlet.open_stream(kPatienceSeconds);
      tell_daemon(0, fmt::format("taking markers from {} on {}", name, found[0].hostname()));
      std::vector<std::string> sample;
      // An outlet can go without closing its connection, so silence is checked.
      do {
        for (double stamp_s = 0; (stamp_s = inlet.pull_sample(sample, kSilenceSeconds)) != 0;)
          tell_daemon(stamp_s, sample.at(0));
      } while (!lsl::resolve_stream("uid", found[0].uid(), 1, kPatienceSeconds).empty() ||
               inlet.samples_available() > 0);
      throw lsl::lost_error("");
    } catch (const std::exception&) {
      tell_daemon(0, fmt::format("lost {}. Markers are missed until it is back.", name));
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
    }
  }
}

// With a source_id, a consumer's inlet reconnects by itself after a restart.
lsl::stream_outlet open_outlet(const std::string& name, const std::string& type,
                               lsl::channel_format_t format,
                               const std::vector<std::string>& labels) {
  lsl::stream_info info(name, type, static_cast<int>(labels.size()), lsl::IRREGULAR_RATE, format,
                        fmt::format("boldloop:{}", name));
  auto channels = info.desc().append_child("channels");
  for (const auto& label : labels)
    channels.append_child("channel").append_child_value("label", label);
  return {info};
}

void publish_messages(const std::string& name) {
  auto feedback = open_outlet(name, "Feedback", lsl::cf_double64,
                              {"feedback", "reward", "signal", "run", "volume"});
  auto json = open_outlet(name + "-json", "Markers", lsl::cf_string, {"message"});
  // Apart, because a stream's channels are fixed and the classes come with the model.
  std::optional<lsl::stream_outlet> probabilities;
  std::vector<std::string> classes;
  tell_daemon(0, "the streams are open");

  std::vector<char> packet(1 << 18);
  pb::Feedback message;
  for (ssize_t size = 0; (size = read(STDIN_FILENO, packet.data(), packet.size())) > 0;) {
    if (!message.ParseFromArray(packet.data(), static_cast<int>(size))) continue;
    const double stamp_s = lsl::local_clock();
    const pb::Prediction& p = message.prediction();
    std::set named(message.model().classes().begin(), message.model().classes().end());
    for (const auto& each : p.probabilities()) named.insert(each.first);
    if (!named.empty() && !std::ranges::equal(named, classes)) {
      classes.assign(named.begin(), named.end());
      probabilities.emplace(
          open_outlet(name + "-probabilities", "Probabilities", lsl::cf_double64, classes));
    }
    if (message.has_prediction()) {
      const auto or_nan = [](bool is_given, double value) { return is_given ? value : NAN; };
      feedback.push_sample(
          std::vector<double>{or_nan(p.has_feedback(), p.feedback()),
                              or_nan(p.has_reward(), p.reward() ? 1 : 0),
                              or_nan(p.has_signal(), p.signal()), 1.0 * p.run(), 1.0 * p.volume()},
          stamp_s);
      std::vector<double> values(classes.size(), NAN);
      for (std::size_t k = 0; k < named.size(); ++k) values[k] = p.probabilities().at(classes[k]);
      if (probabilities) probabilities->push_sample(values, stamp_s);
    }
    json.push_sample(std::vector{body_to_json(message)}, stamp_s);
  }
}

}  // namespace
}  // namespace boldloop

int main(int count, char** arguments) {
  using namespace boldloop;
  try {
    if (count != 4) throw InputError("boldloop starts this itself. Give it --sink lsl://NAME.");
    static_cast<void>(std::signal(SIGINT, SIG_IGN));  // Ctrl-C is for the daemon.
    is_confined = std::string_view(arguments[3]) != "network";
    if (is_confined) forbid_multicast();
    std::thread(repeat_queries).detach();
    if (*arguments[2] != '\0') std::thread(follow_markers, arguments[2]).detach();
    publish_messages(arguments[1]);
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "boldloop-lsl: %s\n", error.what()));
    std::_Exit(1);
  }
  std::_Exit(0);  // The other threads never end.
}
