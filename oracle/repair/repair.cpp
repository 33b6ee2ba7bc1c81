#include "oracle/repair/repair.hpp"

#include <cmath>

#include "data/sets.hpp"
#include "oracle/graph/session.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::oracle {
namespace {

constexpr double kWeightOfReal = 10;
/// More often, and a few findings would only be learnt by heart.
constexpr std::int64_t kMostRepeats = 20;

double accuracy_on(const Session& session, const data::ImageSet& set) {
  if (set.count() == 0) return 0;
  return accuracy(session.run(data::to_planar(set.images))[0], set.labels);
}

data::ImageSet mixed(data::ImageSet real, const data::ImageSet& findings, double share) {
  if (findings.count() == 0) return real;
  const double wanted = share / (1 - share) * static_cast<double>(real.count());
  const std::int64_t repeats = std::clamp<std::int64_t>(
      std::llround(wanted / static_cast<double>(findings.count())), 1, kMostRepeats);
  for (std::int64_t i = 0; i < repeats; ++i) data::append(real, findings);
  return real;
}

}  // namespace

Repaired repair(Graph graph, const Lessons& real, const Lessons& findings, double share,
                FitOptions options, data::Random random, data::Monitor& monitor) {
  Repaired best{graph};
  double best_score = -1;
  options.checkpoint = [&](Graph candidate, std::int64_t steps) {
    const Session session(candidate, "a checkpoint");
    const double score = kWeightOfReal * accuracy_on(session, real.validation) +
                         accuracy_on(session, findings.validation);
    if (score < best_score) return;
    best_score = score;
    best = {std::move(candidate), 0, steps};
  };
  const std::int64_t steps = fit(std::move(graph), mixed(real.training, findings.training, share),
                                 options, random, monitor)
                                 .steps;
  best.steps = steps;
  return best;
}

}  // namespace faultline::oracle
