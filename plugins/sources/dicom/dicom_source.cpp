#include "plugins/sources/dicom/dicom_source.h"

#include <dcmtk/dcmnet/scp.h>
#include <netinet/tcp.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <thread>

#include "base/error.h"
#include "plugins/formats/dicom/parser_process.h"
#include "plugins/sources/intake.h"
#include "plugins/transport/gate.h"
#include "plugins/transport/tcp_listener.h"

namespace boldloop {
namespace {

// One association. DCMTK speaks the network protocol and passes each object on as it came, so
// that it is parsed like any file: in the parser's process.
class StorageProvider final : public DcmSCP {
 public:
  StorageProvider(int socket, std::function<void(std::string)> on_object)
      : socket_(socket), on_object_(std::move(on_object)) {
    constexpr unsigned kSetUpSeconds = 5, kIdleSeconds = 600;
    setHostLookupEnabled(OFFalse);
    setRespondWithCalledAETitle(OFTrue);
    setMaxReceivePDULength(ASC_MAXIMUMPDUSIZE);
    setACSETimeout(kSetUpSeconds);
    setDIMSEBlockingMode(DIMSE_NONBLOCKING);
    setDIMSETimeout(kIdleSeconds);
    OFList<OFString> syntaxes;
    for (const char* syntax :
         {UID_LittleEndianExplicitTransferSyntax, UID_LittleEndianImplicitTransferSyntax,
          UID_BigEndianExplicitTransferSyntax, UID_JPEGProcess14SV1TransferSyntax,
          UID_JPEGProcess14TransferSyntax, UID_JPEGLSLosslessTransferSyntax,
          UID_JPEG2000LosslessOnlyTransferSyntax, UID_RLELosslessTransferSyntax}) {
      syntaxes.emplace_back(syntax);
    }
    addPresentationContext(UID_VerificationSOPClass, syntaxes);
    // Other standard objects are taken and ignored, so that the scanner's queue does not stop at
    // them.
    for (int i = 0; i < numberOfDcmLongSCUStorageSOPClassUIDs; ++i)
      addPresentationContext(dcmLongSCUStorageSOPClassUIDs[i], syntaxes);
  }

 protected:
  OFCondition handleIncomingCommand(T_DIMSE_Message* message,
                                    const DcmPresentationContextInfo& context) override {
    if (message->CommandField != DIMSE_C_STORE_RQ)
      return DcmSCP::handleIncomingCommand(message, context);
    // In memory, so that no patient's details reach a disk.
    const File memory(fdopen(memfd_create("dicom", MFD_CLOEXEC), "r"));
    if (!memory) return EC_MemoryExhausted;
    const std::string path = fmt::format("/proc/self/fd/{}", fileno(memory.get()));
    const OFCondition received =
        receiveSTORERequest(message->msg.CStoreRQ, context.presentationContextID, path);
    if (received.bad()) return received;
    on_object_(path);
    const OFCondition sent =
        sendSTOREResponse(context.presentationContextID, message->msg.CStoreRQ, STATUS_Success);
    // Senders write in small parts and wait for each to be acknowledged, which would cost 40 ms.
    const int yes = 1;
    setsockopt(socket_, IPPROTO_TCP, TCP_QUICKACK, &yes, sizeof yes);
    return sent;
  }

  void notifyRECEIVEProgress(const unsigned long byte_count) override {
    if (byte_count > kMaxScanFileBytes) shutdown(socket_, SHUT_RDWR);
  }

  OFBool stopAfterCurrentAssociation() override { return OFTrue; }

 private:
  int socket_;
  std::function<void(std::string)> on_object_;
};

// Serves one association at a time, on a thread of its own. It accepts connections itself, because
// DCMTK would listen on every interface.
class DicomSource final : public Source {
 public:
  DicomSource(const std::string& url, const SourceContext& context)
      : acceptor_(listen_on(parse_address(url, "dicom"), own_loop_)), intake_(context) {
    warn_if_open(parse_address(url, "dicom"), false);
    OFLog::configure(OFLogger::OFF_LOG_LEVEL);  // It would print what it receives.
    about(url, [&] { decoder_.start(); });
    thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
  }

  [[nodiscard]] std::string url() const override { return url_of(acceptor_, "dicom"); }

 private:
  void serve(const std::stop_token& stop) {
    const std::stop_callback wake_acceptor(
        stop, [this] { shutdown(acceptor_.native_handle(), SHUT_RDWR); });
    while (!stop.stop_requested()) {
      boost::system::error_code error;
      boost::asio::ip::tcp::endpoint from;
      boost::asio::ip::tcp::socket peer = acceptor_.accept(from, error);
      if (error) std::this_thread::sleep_for(std::chrono::milliseconds(5));
      if (error || !admit(peer, from)) continue;
      const int socket = peer.native_handle();

      const std::stop_callback wake_provider(stop, [socket] { shutdown(socket, SHUT_RDWR); });
      dcmExternalSocketHandle.set(dup(socket));  // DCMTK closes its copy.
      StorageProvider(socket, [&](const std::string& path) { take(path, stop); }).listen();
    }
  }

  void take(const std::string& path, const std::stop_token& stop) {
    const auto time = Clock::now();
    try {
      intake_.post(decoder_.parse(read_file(path, kMaxScanFileBytes)), time, stop);
    } catch (const std::exception& error) {
      intake_.post_notice(NoticeKind::kBadMessage, fmt::format("DICOM object: {}", error.what()));
    }
  }

  boost::asio::io_context own_loop_;
  boost::asio::ip::tcp::acceptor acceptor_;
  DicomParser decoder_;
  Intake intake_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Source> open_dicom_source(const std::string& url, const SourceContext& context) {
  return std::make_unique<DicomSource>(url, context);
}

}  // namespace boldloop
