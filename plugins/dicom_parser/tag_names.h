#pragma once

#include <cstdint>

// Every attribute that boldloop reads. None of them describes the patient.
namespace boldloop::tag {

using Tag = std::uint32_t;

inline constexpr Tag kImageType = 0x0008'0008;
inline constexpr Tag kSopClass = 0x0008'0016;
inline constexpr Tag kAcquisitionTime = 0x0008'0032;
inline constexpr Tag kManufacturer = 0x0008'0070;
inline constexpr Tag kSeriesDescription = 0x0008'103e;  // Searched for set words, never kept.
inline constexpr Tag kFrameType = 0x0008'9007;
inline constexpr Tag kComplexComponent = 0x0008'9208;
inline constexpr Tag kScanningSequence = 0x0018'0020;
inline constexpr Tag kAcquisitionType = 0x0018'0023;
inline constexpr Tag kSliceThickness = 0x0018'0050;
inline constexpr Tag kRepetitionTime = 0x0018'0080;
inline constexpr Tag kEchoTime = 0x0018'0081;
inline constexpr Tag kEchoNumber = 0x0018'0086;
inline constexpr Tag kSliceSpacing = 0x0018'0088;
inline constexpr Tag kSoftware = 0x0018'1020;
inline constexpr Tag kTriggerTime = 0x0018'1060;
inline constexpr Tag kIsEchoPlanar = 0x0018'9018;
inline constexpr Tag kFrameDateTime = 0x0018'9074;
inline constexpr Tag kEffectiveEchoTime = 0x0018'9082;
inline constexpr Tag kStudyUid = 0x0020'000d;
inline constexpr Tag kSeriesUid = 0x0020'000e;
inline constexpr Tag kSeriesNumber = 0x0020'0011;
inline constexpr Tag kAcquisitionNumber = 0x0020'0012;
inline constexpr Tag kInstanceNumber = 0x0020'0013;
inline constexpr Tag kPosition = 0x0020'0032;
inline constexpr Tag kOrientation = 0x0020'0037;
inline constexpr Tag kTemporalIdentifier = 0x0020'0100;
inline constexpr Tag kTemporalPositions = 0x0020'0105;
inline constexpr Tag kImagesInAcquisition = 0x0020'1002;
inline constexpr Tag kPlaceInStack = 0x0020'9057;
inline constexpr Tag kTemporalIndex = 0x0020'9128;
inline constexpr Tag kSamplesPerPixel = 0x0028'0002;
inline constexpr Tag kFrameCount = 0x0028'0008;
inline constexpr Tag kRows = 0x0028'0010;
inline constexpr Tag kColumns = 0x0028'0011;
inline constexpr Tag kPixelSpacing = 0x0028'0030;
inline constexpr Tag kBitsAllocated = 0x0028'0100;
inline constexpr Tag kBitsStored = 0x0028'0101;
inline constexpr Tag kIsSigned = 0x0028'0103;
inline constexpr Tag kRescaleIntercept = 0x0028'1052;
inline constexpr Tag kRescaleSlope = 0x0028'1053;
inline constexpr Tag kIsLossy = 0x0028'2110;
inline constexpr Tag kSharedGroups = 0x5200'9229;
inline constexpr Tag kFrameGroups = 0x5200'9230;
inline constexpr Tag kPixelData = 0x7fe0'0010;

inline constexpr Tag kSiemensMosaicCount = 0x0019'100a;
inline constexpr Tag kSiemensMosaicTimes = 0x0019'1029;
inline constexpr Tag kSiemensXaProtocol = 0x0021'1019;
inline constexpr Tag kSiemensXaImageType = 0x0021'1175;
inline constexpr Tag kSiemensCsaImage = 0x0029'1010;
inline constexpr Tag kSiemensCsaSeries = 0x0029'1020;
inline constexpr Tag kNextPrivateBlock = 0x0100;

inline constexpr Tag kGeEchoCount = 0x0019'107e;
inline constexpr Tag kGeSequence = 0x0019'109c;      // Searched for set words, never kept.
inline constexpr Tag kGeSequenceKind = 0x0019'109e;  // The same.
inline constexpr Tag kGeRawDataNumber = 0x0019'10a2;
inline constexpr Tag kGeResearchEchoCount = 0x0019'10a9;
inline constexpr Tag kGePolarityMode = 0x0019'10b3;
inline constexpr Tag kGeSliceCount = 0x0021'104f;
inline constexpr Tag kGeSliceTimer = 0x0021'105e;
inline constexpr Tag kGeProtocol = 0x0025'101b;  // Only its timing is read.
inline constexpr Tag kGeComponent = 0x0043'102f;
inline constexpr Tag kGeGroupDelay = 0x0043'107c;
inline constexpr Tag kGeBandCount = 0x0043'10b6;

inline constexpr Tag kPhilipsEchoCount = 0x2001'1014;
inline constexpr Tag kPhilipsSliceCount = 0x2001'1018;
inline constexpr Tag kPhilipsScaleSlope = 0x2005'100e;
inline constexpr Tag kPhilipsVolumeStart = 0x2005'10a0;

}  // namespace boldloop::tag
