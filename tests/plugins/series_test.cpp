#include "plugins/formats/series.h"

#include "plugins/sources/folder/likely_names.h"
#include "tests/support.h"

namespace boldloop {

RC_GTEST_PROP(Series, AnyOrderRepeatOrLossGivesOnlyRightVolumes, ()) {
  const int slices = *rc::gen::inRange(2, 7), volumes = *rc::gen::inRange(3, 7);
  const auto numbering = *rc::gen::element(Piece::SCANNER, Piece::INSTANCE);
  const int lost = *rc::gen::resize(100, rc::gen::inRange(0, slices * volumes));
  Pieces pieces;
  for (int i = 0; i < slices * volumes; ++i) {
    const int volume = i / slices;
    Grid grid = upright_grid({1, 1, 1}, 3);
    grid.to_world.translate(Eigen::Vector3d(0, 0, i % slices));
    Piece piece;
    to_proto(pack({grid, Eigen::ArrayXf::Constant(1, static_cast<float>(i))}),
             *piece.mutable_image());
    piece.set_is_slice(true);
    piece.set_numbering(numbering);
    piece.set_instance(i + 1);
    if (numbering == Piece::SCANNER) piece.mutable_image()->set_index(volume);
    pieces.insert(pieces.end(), i == lost ? 0 : *rc::gen::element(1, 2), piece);
  }
  std::ranges::shuffle(pieces, std::mt19937(*rc::gen::arbitrary<unsigned>()));
  Series series(pieces.front(), 0);
  for (const Piece& piece : pieces) series.add(piece);
  series.settle();

  const auto whole = series.take_whole();
  RC_ASSERT(std::ssize(whole) == volumes - 1);
  for (const auto& [index, parts] : whole) {
    const Volume volume = unpacked(build_volume(parts));
    RC_ASSERT(volume.grid.size.z() == slices);
    for (int z = 0; z < slices; ++z)
      RC_ASSERT(volume.voxels[z] == static_cast<float>((index * slices) + z));
  }
}

TEST(LikelyNames, FollowEachVendorsCounting) {
  using testing::Contains;
  EXPECT_THAT(likely_next_names("001_000013_000099.dcm"), Contains("001_000013_000100.dcm"));
  EXPECT_THAT(likely_next_names("001_000013_000209.dcm"), Contains("001_000014_000001.dcm"));
  EXPECT_THAT(likely_next_names("i2862289.MRDC.9"), Contains("i2862290.MRDC.10"));
  EXPECT_THAT(likely_next_names("99"), Contains("100"));
  EXPECT_THAT(likely_next_names("notes"), testing::IsEmpty());
}

}  // namespace boldloop
