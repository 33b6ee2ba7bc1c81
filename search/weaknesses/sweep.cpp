#include "search/weaknesses/sweep.hpp"

#include <cmath>
#include <map>

#include "search/weaknesses/settings.hpp"

namespace faultline::search {
namespace {

struct MeanLoss {
  [[nodiscard]] double mean() const { return sum / std::max(1.0, count); }

  double sum = 0;
  double count = 0;
  double other_right = 0;
};

bool is_open(const Trials& trials, const Step& step, Comparison comparison) {
  return std::ssize(step.trials) < kNamed.most_trials_per_picture * trials.searched_count() &&
         oracle::decide(counts_of(trials, step, comparison), allowance_of(trials, step, comparison))
             .matters;
}

/// By class, and under -1 for all.
std::map<int, MeanLoss> losses_by_class(const Trials& trials, const Step& step,
                                        Comparison comparison,
                                        const std::function<double(const Trial&)>& loss) {
  std::map<int, MeanLoss> losses;
  for (const Trial& trial : step.trials) {
    const double lost = loss(trial);
    for (const int label : {-1, trials.label_of(trial)}) {
      MeanLoss& own = losses[label];
      own = {own.sum + lost, own.count + 1,
             own.other_right + (trial.is_right[comparison.other] ? 1 : 0)};
    }
  }
  return losses;
}

}  // namespace

std::vector<Step> steps_of(const data::EditRanges& ranges) {
  std::vector<Step> steps;
  for (int range = 0; range < std::ssize(ranges); ++range) {
    for (const auto& [low, high] : {std::pair(0.0F, 0.25F), {0.25F, 0.5F}, {0.5F, 1}, {1, 1}})
      steps.push_back({{range, low, high}});
  }
  return steps;
}

oracle::PairedCounts counts_of(const Trials& trials, const Step& step, Comparison comparison) {
  std::map<int, std::pair<int, MeanLoss>> pictures;
  std::map<int, double> pictures_of_class;
  for (const Trial& trial : step.trials) {
    const auto [entry, is_new] =
        pictures.try_emplace(trials.picture_of(trial.row), trials.label_of(trial), MeanLoss());
    if (is_new) ++pictures_of_class[trials.label_of(trial)];
    entry->second.second.sum += comparison.loss(trial);
    ++entry->second.second.count;
  }
  oracle::WeightedDrops drops;
  for (const auto& [number, picture] : pictures) {
    const auto& [label, losses] = picture;
    drops.add(losses.mean(), trials.class_size(label) / pictures_of_class[label]);
  }
  return drops.counts();
}

oracle::Allowance allowance_of(const Trials& trials, const Step& step, Comparison comparison) {
  return allowance_of(
      trials.setup, step.rule(),
      step.trials.empty() ? 1 : TrialCounts(step.trials, comparison).other_accuracy());
}

std::int64_t open_step_trials(const Trials& trials, std::span<const Step> steps,
                              Comparison comparison) {
  std::size_t count = 0;
  for (const Step& step : steps) {
    if (is_open(trials, step, comparison))
      count += std::max(kNamed.fewest_added_trials, step.trials.size());
  }
  return static_cast<std::int64_t>(count);
}

void settle_steps(Trials& trials, std::span<Step> steps, Comparison comparison,
                  std::int64_t ceiling, Random random) {
  std::multimap<std::size_t, Step*> cheapest_first;
  const auto queue_if_open = [&](Step& step) {
    if (is_open(trials, step, comparison))
      cheapest_first.emplace(std::max(kNamed.fewest_added_trials, step.trials.size()), &step);
  };
  std::ranges::for_each(steps, queue_if_open);
  while (!cheapest_first.empty()) {
    const auto [count, step] = *cheapest_first.begin();
    cheapest_first.erase(cheapest_first.begin());
    if (trials.spent() + static_cast<std::int64_t>(count) > ceiling) return;
    std::vector<Trial> more = trials.draw(step->rule(), count, random);
    trials.run(more);
    std::ranges::move(more, std::back_inserter(step->trials));
    queue_if_open(*step);
  }
}

std::vector<Lead> step_leads(const Trials& trials, std::span<const Step> steps,
                             Comparison comparison,
                             const std::function<double(const Trial&)>& loss) {
  std::map<int, std::map<int, MeanLoss>> in_stronger_half;
  for (const Step& step : steps) {
    if (step.strengths.is_stronger_half())
      in_stronger_half[step.strengths.range] = losses_by_class(trials, step, comparison, loss);
  }
  std::vector<Lead> leads;
  for (const Step& step : steps) {
    for (const auto& [label, own] : losses_by_class(trials, step, comparison, loss)) {
      if (own.sum < kNamed.least_lead_loss ||
          in_stronger_half[step.strengths.range][label].mean() >=
              kNamed.share_in_stronger_half * own.mean())
        continue;
      Lead lead{step.rule(), own.mean(), own.other_right / own.count};
      if (label >= 0) lead.rule.classes = {label};
      lead.score = (lead.drop - allowance_of(trials.setup, lead.rule, lead.other_accuracy).drop) *
                   std::sqrt(own.count);
      if (lead.score > 0) leads.push_back(lead);
    }
  }
  std::ranges::stable_sort(leads, std::greater{}, &Lead::score);
  return leads;
}

}  // namespace faultline::search
