#include "search/weaknesses/exploration.hpp"

#include <algorithm>

#include "search/weaknesses/settings.hpp"

namespace faultline::search {
namespace {

/// Hands out the searched images, with the classes in turn, so that a rare class is searched too.
class ClassTurns {
 public:
  ClassTurns(const Trials& trials, const Random& random) : searched_(trials.searched()) {
    for (const auto& [label, rows] : searched_)
      shufflers_.try_emplace(label, rows.size(), random.fork("class", label));
  }

  std::size_t next_of(int label) { return searched_.at(label)[shufflers_.at(label).next(1)[0]]; }
  std::size_t next() {
    if (turn_ == searched_.end()) turn_ = searched_.begin();
    return next_of(turn_++->first);
  }

 private:
  const RowsByClass& searched_;
  RowsByClass::const_iterator turn_ = searched_.begin();
  std::map<int, Shuffler> shufflers_;
};

data::Edits mixed_edits(const data::EditRanges& ranges, Random& random) {
  Rule rule;
  for (const std::size_t range :
       random.choose(2 + random.below(kNamed.most_mixed_edits - 1), ranges.size()))
    rule.edits.push_back({static_cast<int>(range), kNamed.weakest_mixed_edit, 1});
  return rule.draw_edits(ranges, random);
}

data::Edits without_one(data::Edits edits, Random& random) {
  std::vector<float*> used;
  for (float& strength : edits.strengths) {
    if (strength != 0) used.push_back(&strength);
  }
  for (auto& [name, strength] : edits.own) used.push_back(&strength);
  if (used.size() > 1) *used[random.below(used.size())] = 0;
  std::erase_if(edits.own, [](const auto& entry) { return entry.second == 0; });
  return edits;
}

/// A difference that is due to the edits comes again on other images, and one that is due to chance
/// dies out. So a narrow fault that was hit once or twice grows into a rule.
void add_variations(Trials& trials, ClassTurns& rows, std::size_t queries, Random& random,
                    std::vector<Trial>& mixed) {
  std::vector<Trial> parents = mixed;
  const auto agree = [&](const Trial& trial) {
    if (trials.setup.tests_only_last) return Comparison{1, 0}.loss(trial) <= 0;
    return std::ranges::adjacent_find(trial.is_right, std::not_equal_to{}) == trial.is_right.end();
  };
  for (std::size_t generation = 0; generation < kNamed.varied_generations; ++generation) {
    std::erase_if(parents, agree);
    std::vector<Trial> children;
    for (const std::size_t pick : random.choose(queries / 3, parents.size())) {
      const Trial& parent = parents[pick];
      for (const data::Edits& edits : {parent.edits, without_one(parent.edits, random)})
        children.push_back({rows.next_of(trials.label_of(parent)), edits});
    }
    trials.run(children);
    queries -= children.size();
    mixed.insert(mixed.end(), children.begin(), children.end());
    parents = std::move(children);
  }
}

}  // namespace

Exploration explore(Trials& trials, Random random) {
  const data::EditRanges& ranges = trials.setup.ranges;
  const auto queries = [&](double share) {
    return static_cast<std::size_t>(share * static_cast<double>(trials.budget()));
  };
  Exploration seen;
  std::size_t left = queries(ranges.empty() ? 0.5 : kNamed.unedited_share);
  // The small classes go first, and leave what they cannot use to the others.
  std::multimap<std::size_t, int> by_size;
  for (const auto& [label, rows] : trials.searched()) by_size.emplace(rows.size(), label);
  for (std::size_t classes = by_size.size(); const auto& [size, label] : by_size) {
    const std::size_t even = (left + classes - 1) / classes;
    const std::vector<Trial> some = trials.draw({{label}}, even, random);
    seen.unedited.insert(seen.unedited.end(), some.begin(), some.end());
    left -= some.size();
    --classes;
  }
  // Else a lone model's baselines would cost as much again.
  for (Trial& trial : seen.unedited)
    trial.baseline_row = seen.unedited[random.below(seen.unedited.size())].row;
  trials.run(seen.unedited);
  seen.soft_loss = SoftLoss(seen.unedited);

  ClassTurns rows(trials, random);
  const bool mixes = trials.setup.most_conditions > 1 && ranges.size() > 1;
  const double more = 1 + (mixes ? 0 : kNamed.mixed_share + kNamed.varied_share) /
                              (kNamed.stronger_half_share + 3 * kNamed.other_step_share);
  seen.steps = steps_of(ranges);
  for (Step& step : seen.steps) {
    const double share =
        step.strengths.is_stronger_half() ? kNamed.stronger_half_share : kNamed.other_step_share;
    while (step.trials.size() < queries(more * share) / ranges.size())
      step.trials.push_back({rows.next(), step.rule().draw_edits(ranges, random)});
    trials.run(step.trials);
  }
  if (!mixes) return seen;
  while (seen.mixed.size() < queries(kNamed.mixed_share))
    seen.mixed.push_back({rows.next(), mixed_edits(ranges, random)});
  trials.run(seen.mixed);
  add_variations(trials, rows, queries(kNamed.varied_share), random, seen.mixed);
  return seen;
}

}  // namespace faultline::search
