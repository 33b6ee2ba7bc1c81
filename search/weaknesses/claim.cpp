#include "search/weaknesses/claim.hpp"

#include <set>

namespace faultline::search {

void CurvePoint::take(std::span<const Trial> trials, Comparison comparison,
                      std::span<const int> of_rows) {
  std::set<int> different;
  for (const Trial& trial : trials) different.insert(of_rows[trial.row]);
  counts = {trials, comparison};
  pictures = static_cast<int>(different.size());
}

void Outcomes::add(MeasuredClaim claim) {
  if (claim.decision.is_confirmed()) {
    confirmed.push_back(std::move(claim));
  } else if (claim.decision.matters) {
    undecided.push_back(std::move(claim));
  } else if (claim.decision.interval.low > 0) {
    tolerated.push_back(std::move(claim));
  }
}

}  // namespace faultline::search
