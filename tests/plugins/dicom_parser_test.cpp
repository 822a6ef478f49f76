#include "plugins/formats/dicom/parser_process.h"
#include "tests/support.h"

namespace boldloop {

TEST(DicomParser, AnswersAfterEachDamagedFile) {
  DicomParser parser;
  // Only the child knows these words, so they show that it is there.
  const auto parse_cut_gzip = [&] { parser.parse("\x1f\x8b"); };
  EXPECT_THAT(parse_cut_gzip, is_refused_with("or unzips to over"));
  EXPECT_THAT([&] { parser.read("/no/such/file", Depth::kVoxels); },
              is_refused_with("the DICOM parser failed on it"));
  EXPECT_THAT(parse_cut_gzip, is_refused_with("or unzips to over"));
}

}  // namespace boldloop
