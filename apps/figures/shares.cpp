#include "apps/figures/shares.hpp"

#include <fmt/format.h>

#include "oracle/scores/intervals.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::apps {

Json share_json(std::int64_t right, std::int64_t images, std::int64_t pictures) {
  if (images == 0) return nullptr;
  const double value = static_cast<double>(right) / static_cast<double>(images);
  const auto evidence = static_cast<double>(std::min(images, pictures));
  const auto [share, low, high] = oracle::share_interval(value * evidence, evidence);
  return {{"accuracy", value}, {"low", low}, {"high", high}, {"right", right}, {"images", images}};
}

Json accuracy_json(const Matrix& scores, std::span<const int> labels, std::int64_t pictures) {
  std::int64_t right = 0;
  for (Index row = 0; row < scores.rows(); ++row)
    right += oracle::answer_of(scores, row) == labels[row] ? 1 : 0;
  return share_json(right, scores.rows(), pictures);
}

std::string share_text(const Json& share) {
  if (share.is_null()) return "-";
  const int decimals = share["images"] >= 2000 ? 2 : 1;
  return fmt::format("{} ({:.{}f} to {:.{}f})", percent(share["accuracy"], decimals),
                     100 * share["low"].get<double>(), decimals, 100 * share["high"].get<double>(),
                     decimals);
}

}  // namespace faultline::apps
