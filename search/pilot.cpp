#include "search/pilot.hpp"

namespace faultline::search {

bool would_tuning_pay(MethodSetup setup, const std::function<Campaign(data::Budget)>& blank,
                      double seconds) {
  constexpr std::int64_t kGainOfTuning = 2;
  constexpr int kRoundsToSetUp = 3;
  setup.variant = "latent";
  const auto yield = [&](const std::unique_ptr<Method>& method) {
    // The first rounds set the populations up, which a long search would not feel.
    Campaign first_rounds = blank({.count = INT64_MAX});
    for (int round = 0; round < kRoundsToSetUp; ++round) method->step(first_rounds);
    Campaign campaign = blank({.seconds = seconds});
    data::Monitor silent;
    run(*method, campaign, silent);
    return static_cast<double>(campaign.funnel().distinct) / campaign.seconds();
  };
  return kGainOfTuning * yield(make_nsga2(setup)) >= yield(make_anchored(setup));
}

}  // namespace faultline::search
