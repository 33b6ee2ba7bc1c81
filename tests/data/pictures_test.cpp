#include "data/formats/picture.hpp"
#include "tests/support.hpp"

namespace faultline::tests {

// tests/reference/make_pictures.py saves these files.
TEST_CASE("turned, translucent and Netpbm pictures come out as Pillow has them" *
          doctest::test_suite("references")) {
  const Path folder = located("references") / "pictures";
  if (lacks(folder / "files")) return;
  const std::vector<Path> files = list_folder(folder / "files");
  CHECK(files.size() == 34);
  for (const Path& file : files) {
    const std::string name = file.filename();
    CAPTURE(name);
    const auto check_as = [&](const std::string& entry, bool ignores_exif) {
      data::Turning turning{ignores_exif};
      const data::Images ours =
          data::decode_picture(contents(file), name, [](int) { return 65535; }, 0, &turning);
      const data::Array theirs = npz_entry(folder / "files.npz", entry);
      CHECK(ours.shape.height == theirs.shape.at(0));
      CHECK(ours.pixels == theirs.bytes);
      CHECK(turning.tagged == (name.starts_with("turn") && !name.starts_with("turn1") ? 1 : 0));
    };
    check_as(name, false);
    if (name.starts_with("turn"))
      check_as(name.ends_with("16.tif") ? "stored_grey" : "stored", true);
  }
}

TEST_CASE("a PGM's maximum value is white, and a damaged one is refused" *
          doctest::test_suite("data")) {
  using Pixels = std::vector<std::uint8_t>;
  CHECK(data::decode_picture("P2 3 1 15 0 1 15", "").pixels == Pixels{0, 17, 255});
  CHECK(data::decode_picture("P5 2 1 1000\n\x01\x2C\x03\xE8", "").pixels == Pixels{76, 255});
  const auto twelve_bits = [](int /*brightest*/) { return 4095; };
  CHECK(data::decode_picture("P2 2 1 65535 273 4095", "", twelve_bits).pixels == Pixels{17, 255});
  for (const auto& [bytes, cause] : {std::pair("P5 2 2 255\nabc", "truncated"),
                                     {"P2 3 1 255 100 100", "truncated"},
                                     {"P6 # no end", "truncated"},
                                     {"P2 2 1 15 1 x", "where a number should be"},
                                     {"P2 -2 1 15 1 1", "where a number should be"},
                                     {"P2 1 1 0 0", "maximum value"},
                                     {"P5 0 4 255\n", "no pixels"},
                                     {"P5 99999 99999 255\n", "past the limit"}}) {
    const std::string message = error_of([file = bytes] { data::decode_picture(file, "a.pgm"); });
    CHECK_HAS(message, cause);
  }
}

}  // namespace faultline::tests
