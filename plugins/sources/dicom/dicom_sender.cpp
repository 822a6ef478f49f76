#include <dcmtk/dcmdata/dctk.h>
#include <dcmtk/dcmnet/scu.h>
#include <fmt/ranges.h>

#include "base/error.h"
#include "plugins/formats/piece.h"
#include "plugins/sources/dicom/dicom_source.h"
#include "plugins/transport/tcp_client.h"

namespace boldloop {
namespace {

std::string new_uid() {
  std::array<char, 100> uid{};
  return dcmGenerateUniqueIdentifier(uid.data());
}

// DICOM has no floating-point MR images.
PackedVolume as_16_bit(const PackedVolume& volume) {
  if (voxel_bytes(volume.type) == 2) return volume;
  Eigen::ArrayXf values = unpacked(volume).voxels;
  values = values.isFinite().select(values, 0);
  const float slope = std::max(1e-30F, values.abs().maxCoeff() / 32'000);
  const Eigen::ArrayX<std::int16_t> stored = (values / slope).round().cast<std::int16_t>();
  return {volume.grid,
          VoxelType::kInt16,
          slope,
          0,
          {reinterpret_cast<const char*>(stored.data()), stored.size() * sizeof(std::int16_t)}};
}

// Sends each volume as a bare enhanced MR object, with nothing from the run's own headers.
class DicomSender final : public Sender {
 public:
  DicomSender(const std::string& url, const SenderOptions& options) : run_(options.run) {
    const Address address = parse_address(url, "dicom");
    OFLog::configure(OFLogger::OFF_LOG_LEVEL);
    setenv("TCP_NODELAY", "1", 0);  // NOLINT(concurrency-mt-unsafe): DCMTK has no other switch.
    user_.setPeerHostName(address.host);
    user_.setPeerPort(address.port);
    user_.setDIMSEBlockingMode(DIMSE_NONBLOCKING);
    user_.setDIMSETimeout(static_cast<Uint32>(options.patience_s));
    const OFList<OFString> syntaxes{UID_LittleEndianExplicitTransferSyntax};
    user_.addPresentationContext(UID_EnhancedMRImageStorage, syntaxes);
    retry_until_answered(address, options.patience_s, [&] {
      return user_.initNetwork().good() && user_.negotiateAssociation().good();
    });
  }

  void send(int index, const PackedVolume& stored) override {
    if (stored.is_missing()) return;
    DcmDataset object;
    describe(index, as_16_bit(stored), object);
    Uint16 status = 0;
    if (user_
            .sendSTORERequest(
                user_.findPresentationContextID(UID_EnhancedMRImageStorage,
                                                UID_LittleEndianExplicitTransferSyntax),
                "", &object, status)
            .bad() ||
        status != STATUS_Success) {
      throw std::runtime_error(
          fmt::format("the DICOM receiver did not take volume {}. See its log.", index));
    }
  }

  void finish(int /*volume_count*/) override { user_.releaseAssociation(); }

 private:
  void describe(int index, const PackedVolume& volume, DcmDataset& object) const {
    const auto put = [](DcmItem& item, const DcmTagKey& tag, const auto& value) {
      item.putAndInsertString(tag, fmt::to_string(value).c_str());
    };
    const auto decimals = [](const auto& values) {
      return fmt::format("{:.9g}", fmt::join(values, "\\"));
    };
    const auto item = [](DcmItem& parent, const DcmTagKey& sequence, int place = 0) -> DcmItem& {
      DcmItem* found = nullptr;
      parent.findOrCreateSequenceItem(sequence, found, place);
      return *found;
    };
    const Grid& grid = volume.grid;
    const Eigen::Affine3d to_lps = flip_lps_ras(grid.to_world);
    put(object, DCM_SOPClassUID, UID_EnhancedMRImageStorage);
    put(object, DCM_SOPInstanceUID, new_uid());
    put(object, DCM_SeriesInstanceUID, series_uid_);
    put(object, DCM_InstanceNumber, index + 1);
    put(object, DCM_NumberOfTemporalPositions, run_.volume_count);
    put(object, DCM_PhotometricInterpretation, "MONOCHROME2");
    put(object, DCM_SamplesPerPixel, 1);
    put(object, DCM_Columns, grid.size.x());
    put(object, DCM_Rows, grid.size.y());
    put(object, DCM_NumberOfFrames, grid.size.z());
    put(object, DCM_BitsAllocated, 16);
    put(object, DCM_BitsStored, 16);
    put(object, DCM_HighBit, 15);
    put(object, DCM_PixelRepresentation, volume.type == VoxelType::kInt16 ? 1 : 0);
    object.putAndInsertUint16Array(
        DCM_PixelData, reinterpret_cast<const Uint16*>(volume.bytes.data()), grid.voxel_count());

    DcmItem& shared = item(object, DCM_SharedFunctionalGroupsSequence);
    put(item(shared, DCM_MRTimingAndRelatedParametersSequence), DCM_RepetitionTime,
        decimals(std::array{1000 * run_.tr_s}));
    put(item(shared, DCM_PixelValueTransformationSequence), DCM_RescaleSlope,
        decimals(std::array{volume.slope}));
    put(item(shared, DCM_PixelValueTransformationSequence), DCM_RescaleIntercept,
        decimals(std::array{volume.intercept}));
    put(item(shared, DCM_PixelMeasuresSequence), DCM_PixelSpacing,
        decimals(std::array{grid.voxel_mm().y(), grid.voxel_mm().x()}));
    put(item(shared, DCM_PixelMeasuresSequence), DCM_SliceThickness,
        decimals(std::array{grid.voxel_mm().z()}));
    put(item(shared, DCM_PlaneOrientationSequence), DCM_ImageOrientationPatient,
        decimals(to_lps.linear().col(0).normalized()) + '\\' +
            decimals(to_lps.linear().col(1).normalized()));
    for (int z = 0; z < grid.size.z(); ++z) {
      DcmItem& frame = item(object, DCM_PerFrameFunctionalGroupsSequence, z);
      put(item(frame, DCM_FrameContentSequence), DCM_TemporalPositionIndex, index + 1);
      put(item(frame, DCM_PlanePositionSequence), DCM_ImagePositionPatient,
          decimals(to_lps * Eigen::Vector3d(0, 0, z)));
    }
  }

  RunInfo run_;
  DcmSCU user_;
  std::string series_uid_ = new_uid();
};

}  // namespace

std::unique_ptr<Sender> open_dicom_sender(const std::string& url, const SenderOptions& options) {
  return std::make_unique<DicomSender>(url, options);
}

}  // namespace boldloop
