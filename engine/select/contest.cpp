#include "engine/select/contest.hpp"

#include <fmt/format.h>

#include "data/duplicates.hpp"
#include "data/sets.hpp"
#include "engine/figures/measurement.hpp"
#include "engine/figures/scores.hpp"
#include "oracle/scores/flips.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline {
namespace {

using oracle::Answered;
using oracle::Selector;

constexpr std::size_t kMostRealImages = 30'000;
constexpr std::size_t kMostAgreedImages = 8000;
constexpr std::size_t kMostFindings = 15'000;

/// The selector, each model, and the rules that need no training.
SelectorScores scores_on(const Answered& answered, const Selector& selector) {
  const auto& [set, answers] = answered;
  Matrix average = Matrix::Zero(answers[0].rows(), answers[0].cols());
  Matrix surest = answers[0];
  Matrix perfect = answers[0];
  for (const Matrix& own : answers) {
    average.array() += own.array().exp();
    for (Index row = 0; row < own.rows(); ++row) {
      const auto lead = [&](const Matrix& of) {
        return oracle::margin(of, row, top_class(of, row));
      };
      if (std::pair(own.row(row).maxCoeff(), lead(own)) >
          std::pair(surest.row(row).maxCoeff(), lead(surest)))
        surest.row(row) = own.row(row);
      if (oracle::answer_of(own, row) == set.labels[row]) perfect.row(row) = own.row(row);
    }
  }
  const auto best = std::ranges::max_element(
      answers, {}, [&](const Matrix& own) { return oracle::accuracy(own, answered.set.labels); });
  const Matrix chosen = selector.choose(set.images, answers);
  const auto groups = data::DuplicateGroups::of(set);
  const oracle::Flips flips = oracle::count_flips(*best, chosen, set.labels, groups);
  std::int64_t decidable = 0;
  std::int64_t decided = 0;
  for (const std::size_t row : oracle::disputed_rows(answers)) {
    decidable += oracle::answer_of(perfect, static_cast<Index>(row)) == set.labels[row] ? 1 : 0;
    decided += oracle::answer_of(chosen, static_cast<Index>(row)) == set.labels[row] ? 1 : 0;
  }
  const auto right = [&](const Matrix& scores) {
    return accuracy_of(scores, answered.set.labels, groups.count).value_or(Share());
  };
  return {outcome_of(flips),
          std::ssize(set.labels),
          right(chosen),
          right(*best),
          right(average),
          right(surest),
          right(perfect),
          static_cast<int>(best - answers.begin()),
          share_of(decided, decidable)};
}

}  // namespace

SelectorContest::SelectorContest(const SelectOptions& options, const Inputs& inputs, Job& job)
    : inputs_(inputs), random_(options.seed) {
  const std::string& features = options.features;
  const std::string& target = options.learn;
  for (std::size_t t = 0; t < Selector::kTargetNames.size(); ++t) {
    for (std::size_t f = 0; f < Selector::kFeatureNames.size(); ++f) {
      if ((features == "auto" || features == Selector::kFeatureNames.at(f)) &&
          (target == "auto" || target == Selector::kTargetNames.at(t)))
        designs_.emplace_back(static_cast<Selector::Features>(f), static_cast<Selector::Target>(t));
    }
  }
  for (const RunFolder& run : existing_runs(options.runs))
    pool_.add_run(run, inputs.dataset, false, job);
  const data::Dataset& dataset = inputs.dataset;
  training_ = dataset.training();
  measuring_ = dataset.has_unseen_split()
                   ? dataset.measuring()
                   : data::split_off(training_, training_.count() / 5, random_.fork("test"));
  pool_ = pool_.not_made_from(measuring_.images);
  pool_ = pool_.select(
      oracle::disputed_rows(Answered::of(pool_.set, classifiers_of(inputs.models)).answers));
  parts_ =
      pool_.split(inputs.dataset, "--train", "findings on which these models disagree", random_);
}

Selector SelectorContest::hold(SelectResult& result, Job& job) const {
  const auto answered = [&](data::ImageSet set) {
    return Answered::of(std::move(set), classifiers_of(inputs_.models));
  };
  data::ImageSet real = training_;
  for (const data::Images& unseen : {measuring_.images, data::select(pool_.seeds, parts_.held_out),
                                     data::select(pool_.seeds, parts_.validation)})
    real = real.select(data::rows_absent_from(real.images, unseen));
  // The models know their training images by heart. In a mild pose, those behave as new ones do.
  real = data::randomly_posed(data::sample_of(real, kMostRealImages, random_), data::kMildPose,
                              random_.fork("poses"));
  const Answered real_checks =
      answered(data::take_from(real, real.count() / 3, random_)).disputed();
  const Answered found_checks = answered(pool_.set.select(parts_.validation));
  Answered examples =
      answered(data::sample_of(pool_.set.select(parts_.training), kMostFindings, random_));
  const std::size_t findings = examples.set.count();
  examples.append(answered(data::take_from(real, kMostAgreedImages, random_)));
  examples.append(answered(real).disputed());

  Selector best;
  SelectorInfo info{.training_findings = static_cast<std::int64_t>(findings)};
  std::vector<SelectorTrial>& tried = info.validation;
  double best_score = -1;
  for (const auto& [features, target] : designs_) {
    job.progress("selector",
                 static_cast<double>(tried.size()) / static_cast<double>(designs_.size()),
                 fmt::format("forest {} of {}", tried.size() + 1, designs_.size()));
    Selector selector =
        Selector::learn(examples, features, target, result.ranking, random_.fork("forest"));
    const auto right = [&](const Answered& checks) {
      return accuracy_of(selector.choose(checks.set.images, checks.answers), checks.set.labels);
    };
    const SelectorTrial& trial = tried.emplace_back(
        SelectorTrial{std::string(Selector::kFeatureNames.at(static_cast<std::size_t>(features))),
                      std::string(Selector::kTargetNames.at(static_cast<std::size_t>(target))),
                      right(found_checks), right(real_checks)});
    double score = 0;
    for (const std::optional<Share>& share : {trial.findings, trial.real}) {
      // Laplace's rule keeps a handful of images from deciding.
      if (share)
        score += static_cast<double>(share->right + 1) / static_cast<double>(share->images + 2);
    }
    if (score > best_score) {
      best_score = score;
      best = std::move(selector);
      info.features = trial.features;
      info.learns = trial.learns;
    }
  }

  const SelectorScores on_findings = scores_on(answered(pool_.set.select(parts_.held_out)), best);
  result.selector = info;
  result.findings = on_findings;
  result.real = scores_on(answered(measuring_), best);
  result.selector_accuracy = on_findings.selector.accuracy;
  result.best_single_accuracy = on_findings.best_single.accuracy;
  return best;
}

}  // namespace faultline
