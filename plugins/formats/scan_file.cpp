#include "plugins/formats/scan_file.h"

#include <boost/algorithm/string.hpp>
#include <regex>

#include "base/error.h"
#include "base/gzip.h"
#include "plugins/formats/brik.h"
#include "plugins/formats/dicom/signature.h"
#include "plugins/formats/foreign.h"
#include "plugins/formats/mgh.h"
#include "plugins/formats/parrec.h"
#include "volume/nifti.h"

namespace boldloop {
namespace {

// What comes before a volume's number in a name, the number, and the rest. It is the last long
// number, or else the last one.
bool split_at_number(const std::string& name, std::smatch& parts) {
  // SPM repeats the number: f-0005-00012-000012-01.nii.
  static const std::array forms{std::regex(R"((.*-)\d{5}-(\d{6})(-\d\d\..*))"),
                                std::regex(R"((.*\D|)(\d{3,9})(\D.*|))"),
                                std::regex(R"((.*\D|)(\d{1,9})(\D*))")};
  return std::ranges::any_of(forms,
                             [&](const auto& form) { return std::regex_match(name, parts, form); });
}

// A file of one volume is numbered by its name. What is left of it, with the folder, is the series.
void number_by_name(const Path& path, Piece& piece) {
  const std::string name = path.filename().string();
  std::smatch parts;
  if (!split_at_number(name, parts)) return;
  piece.set_series(series_key((path.parent_path() / (parts.str(1) + '#' + parts.str(3))).string()));
  piece.set_numbering(Piece::NAME);
  const int number = std::stoi(parts[2]);
  piece.mutable_image()->set_index(number);
  constexpr int kEarlyNumbers = 16;  // Only a series' first pieces are asked.
  const auto width = parts.str(2).starts_with('0') ? parts.length(2) : 1;
  for (int first = std::min(1, number); first >= 0 && number < kEarlyNumbers; --first) {
    std::error_code ignored;
    if (exists(path.parent_path() /
                   fmt::format("{}{:0{}}{}", parts.str(1), first, width, parts.str(3)),
               ignored))
      piece.set_first_number(first);
  }
}

// `own` is the path's place in a pair: 0 for the header, 1 for the voxels.
std::optional<Path> other_half(const Path& path, int own) {
  static const std::array<std::array<std::string, 2>, 3> pairs{
      {{".hdr", ".img"}, {".par", ".rec"}, {".head", ".brik"}}};
  const std::string ending =
      boost::to_lower_copy((path.extension() == ".gz" ? path.stem() : path).extension().string());
  for (const auto& pair : pairs) {
    if (ending == pair.at(own))
      return find_companion(path, {pair.at(1 - own), pair.at(1 - own) + ".gz"});
  }
  return std::nullopt;
}

Pieces volume_file_pieces(RunReader& run, const Path& path, Depth depth) {
  const RunInfo& info = run.info;
  Pieces pieces;
  std::size_t size_bytes = 0;
  for (int index = 0; index < info.volume_count; ++index) {
    PackedVolume volume = run.next();
    size_bytes += volume.bytes.size();
    if (size_bytes > kMaxScanFileBytes) {
      throw InputError("holds more than the limit of {} MiB. Give it as a run of its own.",
                       kMaxScanFileBytes >> 20);
    }
    if (depth == Depth::kHeaders) volume.bytes = std::string();
    Piece& piece = pieces.emplace_back();
    to_proto(std::move(volume), *piece.mutable_image());
    piece.mutable_image()->set_index(index);
    piece.mutable_image()->set_tr_s(info.tr_s);
    piece.mutable_slice_times_s()->Assign(info.slice_times_s.begin(), info.slice_times_s.end());
    piece.set_format(info.format);
    piece.set_space(static_cast<unsigned>(info.space));
    piece.set_series(series_key(path.string()));
    piece.set_key_recurs(true);
    if (info.volume_count == 1) number_by_name(path, piece);
    if (info.volume_count > 1) piece.mutable_image()->set_expected_count(info.volume_count);
  }
  return pieces;
}

}  // namespace

FileKind kind_of(const Path& path) {
  std::string first(kNiftiHeaderBytes, '\0');
  first.resize(InputStream(path).read(first));
  if (looks_like_dicom(first)) return FileKind::kDicom;
  if (looks_like_nifti(first)) return FileKind::kNifti;
  if (looks_like_mgh(first)) return FileKind::kMgh;
  if (looks_like_par(first)) return FileKind::kPar;
  return looks_like_afni_head(first) ? FileKind::kAfniHead : FileKind::kUnknown;
}

Path header_of(const Path& path) { return other_half(path, 1).value_or(path); }

std::optional<Path> voxels_of(const Path& header) { return other_half(header, 0); }

Path unnumbered(const Path& path) {
  const std::string name = path.filename().string();
  std::smatch parts;
  if (!split_at_number(name, parts)) return path;
  const std::string stem = boost::trim_right_copy_if(parts.str(1), boost::is_any_of("_-."));
  return path.parent_path() / (stem + parts.str(3));
}

bool is_temporary(const Path& path) {
  const std::string name = boost::to_lower_copy(path.filename().string());
  return name.starts_with('.') ||
         std::ranges::any_of(std::array{".tmp", ".temp", ".part", ".partial", ".filepart", "~"},
                             [&](const char* ending) { return name.ends_with(ending); });
}

std::string safe_name(const Path& path) {
  std::string name = path.filename().string();
  if (const auto at = name.find(".MR."); at != std::string::npos) name.replace(0, at, "*");
  if (name.contains('^')) name = "*" + path.extension().string();
  std::ranges::replace_if(name, [](char c) { return c < ' ' || c > '~'; }, '?');
  return name;
}

std::unique_ptr<RunReader> open_volume_file(const Path& path) {
  const FileKind kind = about(path.string(), [&] { return kind_of(path); });
  if (kind == FileKind::kNifti) return open_nifti(path);
  if (kind == FileKind::kMgh) return open_mgh(path);
  return kind == FileKind::kAfniHead ? open_brik(path) : nullptr;
}

Pieces read_scan_file(const Path& path, DicomParser& dicom, Depth depth) {
  switch (kind_of(path)) {
    case FileKind::kDicom:
      return dicom.read(path, depth);
    case FileKind::kPar:
      return read_parrec(path, depth);
    case FileKind::kUnknown:
      if (const std::string foreign = foreign_format(path); !foreign.empty())
        throw InputError("{}", foreign);
      throw InputError(
          "is not a DICOM, NIfTI, Analyze, MGH, PAR or AFNI image, or is truncated. Check the "
          "export.");
    default:
      try {
        if (const auto run = open_volume_file(path)) return volume_file_pieces(*run, path, depth);
        throw InputError("changed while it was read. Copy it again.");
      } catch (const InputError& error) {
        throw InputError("{}",
                         boost::erase_first_copy(std::string(error.what()), path.string() + ": "));
      }
  }
}

}  // namespace boldloop
