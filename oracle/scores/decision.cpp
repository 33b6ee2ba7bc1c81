#include "oracle/scores/decision.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace faultline::oracle {
namespace {

constexpr double kConversionOnRealImages = 0.01;
constexpr double kConversionOnAllClasses = 0.05;
constexpr double kConversionOnSomeClasses = 0.10;

/// Training again with another seed can add this share to a model's errors on real images.
constexpr double kUsualAddedErrors = 0.05;
/// Two trainings of one recipe differ more on narrower groups. By the number of conditions.
constexpr std::array kRetrainingOnAllClasses{0.02, 0.03, 0.10, 0.20};
constexpr std::array kRetrainingOnSomeClasses{0.05, 0.07, 0.25, 0.38};
/// They also differ more where both are often wrong: by this share of the errors.
constexpr double kShareOfErrors = 0.25;

/// A model is broken when it loses so much more than is allowed: on the real images, or a quarter
/// of its errors if that is more; and on a class or a group.
constexpr double kBrokenOnRealImages = 0.01;
constexpr double kBrokenOnGroup = 0.20;

constexpr double kMostPicturesAskedFor = 1e6;

}  // namespace

Allowance Allowances::on_real_images(double errors) const {
  const double drop = real_drop.value_or(change == Change::conversion ? kConversionOnRealImages
                                                                      : kUsualAddedErrors * errors);
  // For an accurate model the default is a few images, so an unsure drop is given what a
  // conversion gets.
  return {drop, real_drop.value_or(std::max(drop, kConversionOnRealImages)),
          drop + std::max(kBrokenOnRealImages, kShareOfErrors * errors)};
}

Allowance Allowances::on_real_class(double errors) const {
  const bool is_conversion = change == Change::conversion;
  const double drop = real_drop.value_or(0) +
                      (is_conversion ? kConversionOnSomeClasses : kRetrainingOnSomeClasses[0]);
  return {drop, drop + (is_conversion ? 0 : kShareOfErrors * errors), drop + kBrokenOnGroup};
}

Allowance Allowances::on_group(bool of_all_classes, int conditions, double errors) const {
  if (group_drop) return of_group(*group_drop);
  if (change == Change::conversion)
    return of_group(of_all_classes ? kConversionOnAllClasses : kConversionOnSomeClasses);
  return of_group(
      (of_all_classes ? kRetrainingOnAllClasses : kRetrainingOnSomeClasses).at(conditions) +
      kShareOfErrors * errors);
}

Allowance Allowances::of_group(double drop) { return {drop, drop, drop + kBrokenOnGroup}; }

Decision decide(const PairedCounts& counts, const Allowance& allowance, double risk) {
  Decision decision{.interval = counts.interval(risk),
                    .most = counts.interval().high,
                    .allowed = allowance.drop,
                    .pictures = counts.total};
  if (decision.interval.low > allowance.drop) {
    decision.status = Status::confirmed;
  } else if (decision.most <= allowance.drop) {
    decision.status = Status::ruled_out;
  } else {
    decision.matters = counts.total == 0 || decision.interval.value > allowance.usual ||
                       decision.most > allowance.broken;
  }
  return decision;
}

std::optional<double> pictures_to_decide(const PairedCounts& counts, const Allowance& allowance,
                                         double risk) {
  constexpr double kStep = 1.1;
  double total = counts.total;
  while (total < kMostPicturesAskedFor) {
    total = std::ceil(kStep * total + 0.5);
    const double times = counts.total > 0 ? total / counts.total : 0;
    if (!decide({times * counts.lost, times * counts.gained, total}, allowance, risk).matters)
      return total;
  }
  return {};
}

}  // namespace faultline::oracle
