#include "engine/report/plot.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/text.hpp"

namespace faultline {
namespace {

constexpr double kLetterWidth = 6.5;
constexpr double kLineHeight = 13;

/// The height nearest to `wanted`, and not below `lowest`, at which no other name stands.
double free_height(double wanted, double lowest, const std::vector<double>& taken) {
  for (int shift = 0;; shift = shift > 0 ? -shift : 1 - shift) {
    const double level = wanted + shift;
    if (level <= lowest && std::ranges::none_of(taken, [&](double other) {
          return std::abs(other - level) < kLineHeight;
        }))
      return level;
  }
}

/// Multiples of 1, 2 or 5 times a power of ten, which divide the range into at most `parts`.
std::vector<double> ticks(double low, double high, double parts) {
  const double power = std::pow(10, std::floor(std::log10((high - low) / parts)));
  double step = 10 * power;
  for (const double factor : {5, 2, 1}) {
    if (parts * factor * power >= high - low) step = factor * power;
  }
  std::vector<double> values;
  for (auto i = std::llround(std::ceil(low / step)); static_cast<double>(i) * step <= high; ++i)
    values.push_back(static_cast<double>(i) * step);
  return values;
}

std::string tick_text(double value) {
  return value >= 1000 && value < 1e9 ? with_commas(std::llround(value))
                                      : fmt::format("{:g}", value);
}

}  // namespace

View Plot::view() const {
  const auto along = [&](double x) { return logarithmic_x ? std::log10(std::max(1.0, x)) : x; };
  double last = logarithmic_x ? 1 : 1e-3;
  double low = 0;
  double high = least_top;
  for (const Line& line : lines) {
    for (const auto& [x, y] : line.points) {
      if (!std::isfinite(x + y)) return nullptr;
      last = std::max(last, along(x));
      low = std::min(low, y);
      high = std::max(high, y);
    }
  }
  const double left = std::max(40.0, width / 9);
  double name_width = 24;
  for (const Line& line : lines)
    name_width = std::max(name_width, 10 + kLetterWidth * static_cast<double>(line.name.size()));
  const double right = width - (lines.size() > 1 ? std::min(name_width, width / 2) : 24);
  const double bottom = height - 42;
  const auto x_at = [&](double x) { return std::lerp(left, right, x / last); };
  const auto y_at = [&](double y) { return std::lerp(bottom, 12.0, (y - low) / (high - low)); };

  View plot{{"id", id},
            {"title", title},
            {"x_name", x_name},
            {"width", width},
            {"height", height},
            {"left", std::round(left)},
            {"right", std::round(right)},
            {"bottom", bottom},
            {"lines", View::array()}};
  for (const double y : ticks(low, high, std::max(3.0, height / 54)))
    plot["y_ticks"].push_back({{"at", std::round(y_at(y))}, {"text", tick_text(y)}});
  for (const double x : ticks(0, last, logarithmic_x ? last : std::max(3.0, width / 100)))
    plot["x_ticks"].push_back(
        {{"at", std::round(x_at(x))}, {"text", tick_text(logarithmic_x ? std::pow(10, x) : x)}});
  std::vector<double> name_heights;
  for (const Line& line : lines) {
    if (line.points.empty()) continue;
    std::string points;
    for (const auto& [x, y] : line.points)
      points += fmt::format("{:.1f},{:.1f} ", x_at(along(x)), y_at(y));
    std::string band;
    for (std::size_t i = 0; i < line.band.size(); ++i) {
      const double x = x_at(along(line.points[i].first));
      band = fmt::format("{0:.1f},{1:.1f} {2}{0:.1f},{3:.1f} ", x, y_at(line.band[i].first), band,
                         y_at(line.band[i].second));
    }
    name_heights.push_back(
        free_height(y_at(line.points.back().second) + 4, bottom + 4, name_heights));
    plot["lines"].push_back({{"name", line.name},
                             {"colour", line.colour},
                             {"points", points},
                             {"band", band},
                             {"name_at", std::round(name_heights.back())}});
  }
  return plot;
}

}  // namespace faultline
