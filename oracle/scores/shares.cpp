#include "oracle/scores/shares.hpp"

#include <algorithm>

#include "oracle/scores/intervals.hpp"

namespace faultline::oracle {

std::optional<Share> share_of(std::int64_t right, std::int64_t images, std::int64_t pictures) {
  if (images == 0) return {};
  const double value = static_cast<double>(right) / static_cast<double>(images);
  const auto evidence = static_cast<double>(std::min(images, pictures));
  const Interval interval = share_interval(value * evidence, evidence);
  return Share{value, interval.low, interval.high, right, images};
}

std::optional<Share> accuracy_of(std::span<const Answer> answers, std::int64_t pictures) {
  return share_of(std::ranges::count(answers, true, &Answer::is_right), std::ssize(answers),
                  pictures);
}

std::optional<Share> accuracy_of(const Matrix& scores, std::span<const int> labels,
                                 std::int64_t pictures) {
  return accuracy_of(top_class_criterion().judge_all(scores, labels), pictures);
}

}  // namespace faultline::oracle
