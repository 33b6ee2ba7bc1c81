#include "search/weaknesses/learned.hpp"

#include <utility>

#include "core/ranks.hpp"
#include "gan/editor_training.hpp"
#include "search/weaknesses/latent_race.hpp"
#include "search/weaknesses/learned_condition.hpp"
#include "search/weaknesses/settings.hpp"

namespace faultline::search {
namespace {

bool are_opposed(Comparison a, Comparison b) { return a.weaker == b.other && a.other == b.weaker; }

/// The greatest drop that the same search surely found against the other model.
double opposite_drop(const Claim& claim, std::span<const MeasuredClaim> all) {
  double most = 0;
  for (const MeasuredClaim& other : all) {
    if (are_opposed(claim.comparison, other.comparison) &&
        claim.rule.classes.empty() == other.rule.classes.empty())
      most = std::max(most, other.decision.interval.low);
  }
  return most;
}

}  // namespace

LearnedBudget::LearnedBudget(std::int64_t named_queries, double queries_per_second,
                             std::optional<double> seconds)
    : named_queries_(named_queries),
      queries_per_second_(queries_per_second),
      seconds_(seconds),
      affordable_(-ranks::greatest(seconds ? -*seconds * queries_per_second : -1e15)) {}

bool LearnedBudget::lacks_time() const {
  return affordable_ < static_cast<double>(kLearned.fewest_queries);
}

double LearnedBudget::missing_seconds() const {
  return 4 * static_cast<double>(kLearned.fewest_queries) / queries_per_second_;
}

bool LearnedBudget::can_aim(data::ImageShape shape) const {
  return kLearned.aiming_share * affordable_ >=
         static_cast<double>(kLearned.fewest_aimed_steps * gan::editor_batch(shape) *
                             kLearned.queries_per_gradient);
}

Budget LearnedBudget::for_editor(bool is_aimed) const {
  if (!is_aimed) return {kLearned.plain_editor_steps, share_of_rest(kLearned.plain_training_share)};
  return {std::clamp(named_queries_ / kLearned.named_queries_per_step, kLearned.fewest_aimed_steps,
                     gan::kUsualEditorSteps),
          share_of_rest(kLearned.aiming_share)};
}

Budget LearnedBudget::for_search() const {
  auto queries = static_cast<double>(
      std::max(kLearned.fewest_queries, named_queries_ / kLearned.named_queries_per_learned));
  if (seconds_)
    queries = -ranks::greatest(
        -std::min(queries, queries_per_second_ * share_of_rest(kLearned.search_share).value_or(0)));
  return {std::llround(queries), share_of_rest(1)};
}

std::optional<double> LearnedBudget::share_of_rest(double share) const {
  if (!seconds_) return {};
  return share * std::max(0.0, *seconds_ - clock_.seconds());
}

data::ImageSet editor_images(const data::ImageSource& real, const RowsByClass& rows) {
  const std::size_t each =
      1 + real.shape().count_at_same_cost(kLearned.most_editor_images) / rows.size();
  data::Rows some;
  for (const auto& [label, members] : rows)
    std::copy_n(members.begin(), std::min(each, members.size()), std::back_inserter(some));
  return real.select(some);
}

std::vector<Rule> families_of(const gan::Editor& editor, const LearnedWeaknesses& searched,
                              std::optional<int> wrong_model) {
  std::vector<data::Fields> kinds = data::field_kinds(editor.layout().channels);
  kinds.push_back(LearnedCondition::of_all_fields(editor).fields);
  std::optional<int> aim;
  if (wrong_model) aim = std::min(*wrong_model, gan::kAims) - 1;
  std::vector<Rule> rules;
  rules.reserve(kinds.size());
  for (const data::Fields& kind : kinds)
    rules.push_back(
        {.learned = std::make_shared<LearnedCondition>(LearnedCondition{editor, aim, kind})});
  for (const MeasuredClaim& claim : searched.measured) {
    const int weaker = claim.comparison.weaker + 1;
    if (claim.counts.drop() >= kLearned.promising_drop && wrong_model.value_or(weaker) == weaker)
      rules.push_back(claim.rule);
  }
  return rules;
}

LearnedWeaknesses find_learned_weaknesses(Trials& trials, HeldOut& held_out,
                                          const gan::Editor& editor, bool evolves) {
  Random random = Random(trials.setup.seed).fork("learned");
  const WeaknessSetup& setup = trials.setup;
  // An aimed GAN finds some gap between any two trainings, so there only the surplus is a weakness.
  const bool is_retrained = setup.allowances.change == oracle::Change::retraining;
  const std::vector<Comparison> comparisons =
      comparisons_of(setup.runner.model_count(), setup.tests_only_last && !is_retrained);
  const std::int64_t each =
      std::llround(kLearned.racing_share * static_cast<double>(setup.queries)) /
      std::ssize(comparisons);
  std::vector<Claim> claims;
  for (const Comparison comparison : comparisons)
    std::ranges::move(race_latents(trials, editor, comparison, each, evolves, random),
                      std::back_inserter(claims));

  const auto for_chance = [&](const Claim& claim, std::span<const MeasuredClaim> all) {
    return is_retrained ? std::min(kLearned.most_for_opposite,
                                   kLearned.times_opposite * opposite_drop(claim, all))
                        : 0;
  };
  LearnedWeaknesses found;
  found.measured = held_out.confirm(trials, claims, random, for_chance);
  for (const MeasuredClaim& claim : found.measured) {
    if (setup.tests_only_last && claim.comparison.weaker == 0) continue;
    const bool is_sure = claim.decision.interval.low > 0;
    if (!is_sure ||
        HeldOut::unedited_drop(trials, claim) < kLearned.drop_without_edit * claim.counts.drop())
      found.add(claim);
  }
  trials.finish();
  found.queries = trials.spent();
  return found;
}

}  // namespace faultline::search
