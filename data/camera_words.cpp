#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/matrix.hpp"
#include "data/camera.hpp"
#include "data/edits.hpp"
#include "data/transforms.hpp"

namespace faultline::data {
namespace {

constexpr std::size_t kMostPictures = 24;
constexpr std::size_t kMostPhrases = 5;

/// Means over some pictures, with pixels from 0 to 1.
struct Looks {
  explicit Looks(ImageView images) {
    const auto [height, width, channels] = images.shape;
    const Matrix planar = to_planar(images);
    const auto count = static_cast<float>(planar.rows());
    for (const auto row : planar.rowwise()) {
      const Eigen::Map<const Matrix> planes(row.data(), channels, Index{height} * width);
      const RowVector grey = planes.colwise().mean();
      const Matrix& picture = greys.emplace_back(grey.reshaped<Eigen::RowMajor>(height, width));
      const Vector means = planes.rowwise().mean();
      for (int channel = 0; channel < 3; ++channel)
        colour[channel] += means[channel % channels] / count;
      light += grey.mean() / count;
      middle +=
          picture.block(height / 4, width / 4, (height + 1) / 2, (width + 1) / 2).mean() / count;
      contrast += std::sqrt((grey.array() - grey.mean()).square().mean()) / count;
      const Matrix balanced = planes.array().colwise() / (means.array() + 0.01F);
      saturation += (balanced.rowwise() - balanced.colwise().mean()).cwiseAbs().mean() / count;
    }
  }

  std::vector<Matrix> greys;
  std::array<float, 3> colour{};
  float light = 1e-4F;
  float middle = 1e-4F;
  float contrast = 1e-4F;
  float saturation = 0.02F;  ///< With what nobody would see.
};

/// How much of the sources' differences between pixels so far apart is left. Noise adds none.
float detail_kept(const Looks& before, const Looks& after, Index down, Index across) {
  float shared = 1e-6F;
  float own = 1e-6F;
  for (std::size_t row = 0; row < before.greys.size(); ++row) {
    const auto steps = [&](const Matrix& grey) -> Matrix {
      const Index height = std::max<Index>(0, grey.rows() - down);
      const Index width = std::max<Index>(0, grey.cols() - across);
      return grey.bottomRightCorner(height, width) - grey.topLeftCorner(height, width);
    };
    const Matrix source = steps(before.greys[row]);
    shared += source.cwiseProduct(steps(after.greys[row])).sum();
    own += source.squaredNorm();
  }
  return std::max(0.01F, shared / own);
}

/// The deviation of what two takes of a picture do not share between neighbouring pixels.
float noise_between(const Looks& first, const Looks& second) {
  float sum = 0;
  for (std::size_t row = 0; row < first.greys.size(); ++row) {
    const Matrix gap = first.greys[row] - second.greys[row];
    const Index width = std::max<Index>(1, gap.cols() - 2);
    sum += (gap.leftCols(width) - gap.rightCols(width)).array().square().mean() / 4;
  }
  return std::sqrt(sum / static_cast<float>(first.greys.size()));
}

}  // namespace

std::string describe(std::span<const CameraEdit> edits, ImageView sources) {
  const std::size_t count = std::min(kMostPictures, edits.size());
  sources = sources.slice(0, count);
  const auto take = [&](std::size_t number) {
    std::vector<Edits> all;
    for (const CameraEdit& edit : edits.first(count))
      all.push_back(
          {.seed = static_cast<std::uint32_t>(number * count + all.size()), .camera = edit});
    return Looks(edited(sources, all));
  };
  const Looks before(sources);
  const Looks after = take(0);

  // Each with how many times it exceeds what a person would just notice.
  std::vector<std::pair<float, std::string>> phrases;
  const auto add = [&](float change, float noticed, std::string more, std::string less) {
    if (std::abs(change) >= noticed && !(change > 0 ? more : less).empty())
      phrases.emplace_back(std::abs(change) / noticed, std::move(change > 0 ? more : less));
  };
  const auto stops_of = [&](const auto& measure) {
    return std::log2((measure(after) + 1e-4F) / (measure(before) + 1e-4F));
  };
  const float stops = stops_of([](const Looks& looks) { return looks.light; });
  add(stops, 0.15F, fmt::format("brighter by {:.1f} stops", stops),
      fmt::format("darker by {:.1f} stops", -stops));
  add(stops_of([](const Looks& looks) { return looks.light / looks.middle; }), 0.08F,
      "brighter towards the edges", "darker towards the edges");
  add(stops_of([](const Looks& looks) { return looks.contrast / looks.light + 0.02F; }), 0.25F,
      "higher in contrast", "lower in contrast");
  if (sources.shape.channels == 3) {
    const auto cast = [&](int channel, int other) {
      return stops_of([&](const Looks& looks) {
        return (looks.colour[channel] + 1e-3F) / (looks.colour[other] + 1e-3F);
      });
    };
    add(cast(0, 2), 0.08F, "redder", "bluer");
    add((cast(1, 0) + cast(1, 2)) / 2, 0.1F, "greener", "more magenta");
    add(stops_of([](const Looks& looks) {
          return looks.saturation / (looks.contrast / looks.light + 0.1F);
        }),
        0.35F, "more saturated", "less saturated");
  }
  const Index step = std::max(1, std::min(sources.shape.height, sources.shape.width) / 128);
  const float coarse = detail_kept(before, after, 12 * step, 12 * step);
  const float across = std::log2(detail_kept(before, after, 0, step) / coarse);
  const float down = std::log2(detail_kept(before, after, step, 0) / coarse);
  add(std::max(across, down), 0.3F, "sharper", "blurrier");
  add(down - across, 0.5F, "smeared sideways", "smeared up and down");
  add(noise_between(after, take(1)) / std::min(1.0F, coarse), 0.006F, "noisier", "");

  std::ranges::stable_sort(phrases, std::greater{}, &std::pair<float, std::string>::first);
  std::vector<std::string> words;
  for (const auto& [size, phrase] : phrases) {
    if (words.size() < kMostPhrases) words.push_back(phrase);
  }
  return words.empty() ? kLikeTheData : fmt::format("{}", fmt::join(words, ", "));
}

}  // namespace faultline::data
