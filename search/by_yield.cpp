#include "search/by_yield.hpp"

#include <array>
#include <cmath>
#include <tuple>

#include "core/ranks.hpp"

namespace faultline::search {
namespace {

/// A method's share goes by this power of its yield, but is at least so much of the best one's.
constexpr double kYieldPower = 3;
constexpr double kLeastYieldShare = 0.04;
/// What it has made counts half after so many more of its queries.
constexpr double kYieldHalfLife = 1000;

class ByYield final : public Method {
 public:
  explicit ByYield(std::vector<std::unique_ptr<Method>> methods) {
    for (auto& method : methods) parts_.push_back({std::move(method)});
  }

  void step(Evaluator& evaluator) override {
    Part& part = *std::ranges::min_element(parts_, {}, [](const Part& one) {
      return std::pair(one.method->reached_goal(), one.next_turn);
    });
    const Funnel before = evaluator.funnel();
    part.method->step(evaluator);
    const auto queries = static_cast<double>(evaluator.funnel().queries - before.queries);
    const double kept = std::exp2(-queries / kYieldHalfLife);
    part.queries = kept * part.queries + queries;
    part.findings =
        kept * part.findings + static_cast<double>(evaluator.funnel().distinct - before.distinct);
    if (!goes_by_all_ranks_) set_shares();
    part.next_turn += std::max(1.0, queries) / part.share;
  }

  /// The methods' queries differ in cost, so ranks with shares of their own would wait for each
  /// other.
  void agree_with_ranks() override {
    for (Part& part : parts_) {
      part.method->agree_with_ranks();
      std::array means{static_cast<float>(part.queries), static_cast<float>(part.findings),
                       static_cast<float>(part.next_turn)};
      ranks::average(means);
      std::tie(part.queries, part.findings, part.next_turn) = std::tuple_cat(means);
    }
    set_shares();
    goes_by_all_ranks_ = true;
  }

  [[nodiscard]] bool reached_goal() const override {
    return std::ranges::all_of(parts_, [](const Part& one) { return one.method->reached_goal(); });
  }

 private:
  struct Part {
    /// One that has not run yet sets no standard for the others.
    [[nodiscard]] double yield() const {
      return queries > 0 ? (findings + 1) / (queries + 1) : 1e-9;
    }

    std::unique_ptr<Method> method;
    double queries = 0;
    double findings = 0;
    double share = 1;
    double next_turn = 0;
  };

  void set_shares() {
    double best = 0;
    for (const Part& part : parts_) best = std::max(best, part.yield());
    for (Part& part : parts_)
      part.share = std::max(kLeastYieldShare, std::pow(part.yield() / best, kYieldPower));
  }

  std::vector<Part> parts_;
  bool goes_by_all_ranks_ = false;
};

}  // namespace

std::unique_ptr<Method> shared_by_yield(std::vector<std::unique_ptr<Method>> methods) {
  if (methods.size() == 1) return std::move(methods[0]);
  return std::make_unique<ByYield>(std::move(methods));
}

}  // namespace faultline::search
