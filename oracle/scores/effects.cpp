#include "oracle/scores/effects.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <numeric>

namespace faultline::oracle {
namespace {

struct Moments {
  explicit Moments(std::span<const double> values)
      : freedom(static_cast<double>(values.size()) - 1),
        mean(std::reduce(values.begin(), values.end()) / (freedom + 1)) {
    for (const double value : values)
      variance_of_mean += freedom > 0 ? std::pow(value - mean, 2) / freedom / (freedom + 1) : 0;
  }
  double freedom;
  double mean;
  double variance_of_mean = 0;
};

}  // namespace

Interval mean_interval(std::span<const double> values) {
  const auto [freedom, mean, variance] = Moments(values);
  const double half_width =
      freedom > 0 ? quantile(boost::math::students_t(freedom), 0.975) * std::sqrt(variance) : 0;
  return {mean, mean - half_width, mean + half_width};
}

double superiority(std::span<const double> a, std::span<const double> b) {
  double wins = 0;
  for (const double x : a) {
    for (const double y : b) wins += x > y ? 1 : x == y ? 0.5 : 0;
  }
  return wins / static_cast<double>(a.size() * b.size());
}

std::optional<double> welch_p_value(std::span<const double> a, std::span<const double> b) {
  const Moments x(a);
  const Moments y(b);
  const double variance = x.variance_of_mean + y.variance_of_mean;
  if (x.freedom < 1 || y.freedom < 1 || variance <= 0) return {};
  const double freedom =
      variance * variance /
      (std::pow(x.variance_of_mean, 2) / x.freedom + std::pow(y.variance_of_mean, 2) / y.freedom);
  return 2 *
         cdf(boost::math::students_t(freedom), -std::abs(x.mean - y.mean) / std::sqrt(variance));
}

}  // namespace faultline::oracle
