// Puts a learned edit into words: what its strongest fields do, and where.
#include <fmt/ranges.h>

#include <map>
#include <optional>
#include <utility>

#include "data/learned_edit.hpp"

namespace faultline::data {
namespace {

/// A field is named when it is this strong beside the strongest.
constexpr float kNamedStrength = 0.6F;
/// A region is named when it holds this share of a field's energy.
constexpr float kRegionEnergy = 0.45F;
/// Otherwise the stronger of its two directions is described alone, when that holds this share.
constexpr float kOneWayEnergy = 0.75F;
/// The whole picture is named unless a part fits so much better.
constexpr float kBetterThanWhole = 1.1F;
constexpr const char* kWhole = "the picture";

struct FieldWords {
  const char* more;
  const char* less;
  const char* mixed;
};
constexpr std::array<FieldWords, kFieldCount> kFieldWords{
    {{"moves {} right", "moves {} left", "warps the picture sideways"},
     {"moves {} down", "moves {} up", "warps the picture up and down"},
     {"thickens light lines in {}", "thins light lines in {}", "makes lines unevenly thick"},
     {"sharpens {}", "blurs {}", "makes the sharpness uneven"},
     {"brightens {}", "darkens {}", "makes the light uneven"},
     {"brightens {}", "darkens {}", "makes the light uneven"},
     {"brightens {}", "darkens {}", "makes the light uneven"},
     {"strengthens the colours of {}", "fades the colours of {}", "makes the colours uneven"},
     {"makes {} redder", "makes {} bluer", "makes the colours uneven"},
     {"makes {} greener", "makes {} more purple", "makes the colours uneven"}}};

/// Each region's weights, of length 1. The whole picture is the first.
std::vector<std::pair<const char*, RowVector>> regions() {
  using Grid = Eigen::Array<float, kFieldSide, kFieldSide, Eigen::RowMajor>;
  const Grid x = RowVector::LinSpaced(kFieldSide, -1, 1).replicate(kFieldSide, 1);
  const Grid y = x.transpose();
  const Grid out = x.square() + y.square();
  std::vector<std::pair<const char*, RowVector>> all;
  const auto add = [&](const char* name, const Grid& weights) {
    all.emplace_back(
        name, Eigen::Map<const RowVector>(weights.data(), kFieldArea).cwiseMax(0).normalized());
  };
  add(kWhole, Grid::Ones());
  add("the edges and corners", out - 0.3F);
  add("the middle", 1 - out);
  add("the left side", 0.3F - x);
  add("the right side", 0.3F + x);
  add("the top", 0.3F - y);
  add("the bottom", 0.3F + y);
  add("the top left", -x - y);
  add("the top right", x - y);
  add("the bottom left", y - x);
  add("the bottom right", x + y);
  return all;
}

/// Such as "darkens the top", where one region holds enough of the field.
std::optional<std::string> words_by_region(const RowVector& field, const FieldWords& words) {
  const char* region = "";
  float best = 0;
  for (float handicap = kBetterThanWhole; const auto& [name, weights] : regions()) {
    const float fit = std::exchange(handicap, 1) * weights.dot(field);
    if (std::abs(fit) > std::abs(best)) std::tie(region, best) = std::pair(name, fit);
  }
  if (best * best < kRegionEnergy * field.squaredNorm()) return {};
  return fmt::format(fmt::runtime(best > 0 ? words.more : words.less), region);
}

std::string words_for(const RowVector& field, const FieldWords& words) {
  if (const auto whole = words_by_region(field, words)) return *whole;
  RowVector most = field.cwiseMax(0);
  RowVector rest = field.cwiseMin(0);
  if (rest.norm() > most.norm()) most.swap(rest);
  const auto first = words_by_region(most, words);
  if (most.squaredNorm() >= kOneWayEnergy * field.squaredNorm())
    return first.value_or(fmt::format(fmt::runtime(most.sum() > 0 ? words.more : words.less),
                                      "parts of the picture"));
  const auto second = words_by_region(rest, words);
  if (!first || !second) return words.mixed;
  std::string both = *first + " but " + *second;
  if (both.find(kWhole) != std::string::npos) return words.mixed;
  return both;
}

}  // namespace

std::string describe(std::span<const LearnedEdit> edits, const RowVector& brightening) {
  Matrix sums = Matrix::Zero(kFieldCount, kFieldArea);
  for (const LearnedEdit& edit : edits)
    sums += edit.values().reshaped<Eigen::RowMajor>(kFieldCount, kFieldArea);
  // The three fields of light look alike, so they are told as one, by their effect on mid grey.
  const auto row_of = [&](Field field) { return sums.row(static_cast<Index>(field)); };
  row_of(Field::exposure) += 0.4F * row_of(Field::midtones) + 0.45F * row_of(Field::lift);
  row_of(Field::midtones).setZero();
  row_of(Field::lift).setZero();
  if (!brightening.isZero())
    row_of(Field::exposure) = row_of(Field::exposure).norm() * brightening.normalized();

  std::multimap<float, int, std::greater<>> by_strength;
  for (int field = 0; field < kFieldCount; ++field)
    by_strength.emplace(sums.row(field).norm(), field);
  std::vector<std::string> parts;
  for (const auto& [strength, field] : by_strength) {
    if (parts.size() == 2 || strength <= kNamedStrength * by_strength.begin()->first) break;
    std::string part = words_for(sums.row(field), kFieldWords.at(field));
    if (std::ranges::count(parts, part) == 0) parts.push_back(std::move(part));
  }
  return fmt::format("{}", fmt::join(parts, " and "));
}

}  // namespace faultline::data
