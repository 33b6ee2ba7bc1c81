#include "tests/support.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <iostream>
#include <numbers>

#include "core/error.hpp"
#include "core/random.hpp"
#include "data/dataset.hpp"
#include "data/formats/ini.hpp"
#include "data/formats/npy.hpp"
#include "data/formats/zip.hpp"

namespace faultline::tests {
namespace {

bool skipped = false;

struct TemporaryRoot {
  TemporaryRoot() {
    std::string name = std::filesystem::temp_directory_path() / "faultline-tests-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("no temporary folder");
    path = name;
  }
  ~TemporaryRoot() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
  Path path;
};

}  // namespace

Path located(const std::string& key) {
  static const std::vector<data::IniEntry> entries = data::read_ini(
      data::open_stream(std::filesystem::read_symlink("/proc/self/exe").concat(".ini")));
  const auto entry = std::ranges::find(entries, key, &data::IniEntry::key);
  REQUIRE(entry != entries.end());
  return entry->value;
}

void skip(const std::string& reason) {
  std::cout << "skipped: " << reason << '\n';
  skipped = true;
}

bool lacks(const Path& needed) {
  if (std::filesystem::exists(needed)) return false;
  skip("there is no " + needed.native());
  return true;
}

Path fixture(const Path& name, const std::function<void(const Path&)>& make) {
  Path path = located("fixtures") / name;
  const Path done = Path(path).concat(".done");
  const int lock = open(Path(path).concat(".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  const std::shared_ptr<void> release(nullptr, [lock](void*) { close(lock); });
  REQUIRE(lockf(lock, F_LOCK, 0) == 0);
  if (!std::filesystem::exists(done)) {
    std::filesystem::remove_all(path);
    make(path);
    written(done, "");
  }
  return path;
}

bool anything_skipped() { return skipped; }

Path scratch() {
  static const TemporaryRoot root;
  static int count = 0;
  Path folder = root.path / std::to_string(++count);
  std::filesystem::create_directory(folder);
  return folder;
}

Path written(const Path& path, const std::string& bytes) {
  std::filesystem::create_directories(path.parent_path());
  write_file(path, bytes);
  return path;
}

std::string contents(const Path& path) { return read_file(path, 1 << 30); }

Path source_file(const std::string& name) { return located("source") / name; }

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(no error)";
}

data::ImageSet bars(std::size_t count, data::ImageShape shape, int classes, std::uint64_t seed) {
  Random random(seed);
  data::ImageSet set{{shape, {}}, {}};
  for (std::size_t i = 0; i < count; ++i) {
    const int label = set.labels.emplace_back(static_cast<int>(i % classes));
    const double angle =
        (label + static_cast<double>(random.uniform(-0.3F, 0.3F))) * std::numbers::pi / classes;
    const double left = shape.width / 2.0 + random.uniform(-1.5F, 0.5F);
    const double top = shape.height / 2.0 + random.uniform(-1.5F, 0.5F);
    const double length =
        random.uniform(0.2F, 0.35F) * static_cast<float>(std::min(shape.height, shape.width));
    const double thickness = length * random.uniform(0.25F, 0.5F);
    const double brightness = random.uniform(150, 255);
    for (int y = 0; y < shape.height; ++y) {
      for (int x = 0; x < shape.width; ++x) {
        const double along = ((x - left) * std::cos(angle) + (y - top) * std::sin(angle)) / length;
        const double across =
            ((y - top) * std::cos(angle) - (x - left) * std::sin(angle)) / thickness;
        for (int c = 0; c < shape.channels; ++c) {
          set.images.pixels.push_back(data::to_pixel(static_cast<float>(
              brightness * std::exp(-std::pow(along, 4) - across * across) / (1 + 3 * c))));
        }
      }
    }
  }
  return set;
}

data::ImageSet as_frames(const data::ImageSet& set, int frames, float noise, std::uint64_t seed) {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < set.count(); ++row) rows.insert(rows.end(), frames, row);
  data::ImageSet video = set.select(rows);
  Random random(seed);
  for (std::uint8_t& pixel : video.images.pixels)
    pixel = data::to_pixel(static_cast<float>(pixel) + noise * random.normal());
  return video;
}

const data::ImageSet& example_images() {
  static const data::ImageSet images =
      data::load_dataset(source_file("examples/fashion-mnist")).training();
  return images;
}

Path saved(const data::ImageSet& set, const Path& path) {
  const auto [height, width, channels] = set.images.shape;
  const std::vector<int> sides{static_cast<int>(set.count()), height, width, channels};
  std::map<std::string, std::string> entries{
      {"x.npy", data::encode_npy({set.images.pixels.data(), {sides.begin(), sides.end()}})}};
  if (!set.labels.empty()) entries["y.npy"] = data::encode_npy(set.labels);
  return written(path, data::encode_zip(entries));
}

data::Array npz_entry(const Path& path, const std::string& name) {
  return data::read_npy(*data::ZipArchive(path).open(name + ".npy"));
}

}  // namespace faultline::tests
