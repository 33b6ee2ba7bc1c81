#include "ranking/contest.hpp"

#include <fmt/format.h>

#include "core/parallel.hpp"
#include "data/duplicates.hpp"
#include "data/sets.hpp"
#include "oracle/scores/flips.hpp"
#include "oracle/scores/probabilities.hpp"
#include "oracle/scores/set_scores.hpp"
#include "oracle/scores/shares.hpp"

namespace faultline::ranking {
namespace {

using oracle::Answered;
using oracle::Selector;

constexpr std::size_t kDrawnImages = 3000;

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
      if (oracle::top_class_criterion().judge(own, row, set.labels[row]).is_right)
        perfect.row(row) = own.row(row);
    }
  }
  const auto best = std::ranges::max_element(
      answers, {}, [&](const Matrix& own) { return oracle::accuracy(own, answered.set.labels); });
  const Matrix chosen = selector.choose(set.images, answers);
  const auto groups = data::DuplicateGroups::of(set);
  const auto judged = [&](const Matrix& scores) {
    return oracle::top_class_criterion().judge_all(scores, answered.set.labels);
  };
  const std::vector<oracle::Answer> of_chosen = judged(chosen);
  const std::vector<oracle::Answer> of_perfect = judged(perfect);
  const oracle::Flips flips = oracle::count_flips(judged(*best), of_chosen, set.labels, groups);
  std::int64_t decidable = 0;
  std::int64_t decided = 0;
  for (const std::size_t row : oracle::disputed_rows(answers)) {
    decidable += of_perfect[row].is_right ? 1 : 0;
    decided += of_chosen[row].is_right ? 1 : 0;
  }
  const auto right = [&](const Matrix& scores) {
    return oracle::accuracy_of(scores, answered.set.labels, groups.count).value_or(Share());
  };
  return {flips.outcome(),
          std::ssize(set.labels),
          right(chosen),
          right(*best),
          right(average),
          right(surest),
          right(perfect),
          static_cast<int>(best - answers.begin()),
          oracle::share_of(decided, decidable)};
}

/// Each model gets each picture as its file has it, as in every other command.
Answered answered_as_deployed(const data::ImageSet& set, const oracle::Inputs& inputs) {
  const auto count = static_cast<Index>(set.count());
  Answered answered{set,
                    std::vector(inputs.models.size(), Matrix(count, inputs.dataset.class_count()))};
  const data::ImageSource source = inputs.source(set);
  const data::Rows rows = data::all_rows(set.count());
  parallel_chunks(set.count(), 16, [&](std::size_t start, std::size_t size) {
    source.read_originals(
        std::span(rows).subspan(start, size),
        [&](data::ImageView images, std::size_t first) {
          for (std::size_t model = 0; model < inputs.models.size(); ++model)
            answered.answers[model].middleRows(static_cast<Index>(start + first),
                                               static_cast<Index>(images.count())) =
                inputs.models[model].log_probabilities(images);
        },
        oracle::needed_side(oracle::classifiers_of(inputs.models)));
  });
  return answered;
}

}  // namespace

SelectorContest::SelectorContest(const std::string& features, const std::string& target,
                                 repair::Material& material, const Random& random, Monitor& monitor)
    : inputs_(material.inputs), random_(random) {
  for (std::size_t t = 0; t < Selector::kTargetNames.size(); ++t) {
    for (std::size_t f = 0; f < Selector::kFeatureNames.size(); ++f) {
      if ((features == "auto" || features == Selector::kFeatureNames.at(f)) &&
          (target == "auto" || target == Selector::kTargetNames.at(t)))
        designs_.emplace_back(static_cast<Selector::Features>(f), static_cast<Selector::Target>(t));
    }
  }
  measuring_ = material.take_measuring(random_.fork("test"));
  training_ = material.training;
  const auto disputed = [&](const repair::FindingPool& pool) {
    if (pool.set.count() == 0) return pool;
    return pool.select(oracle::disputed_rows(
        Answered::of(pool.set, oracle::classifiers_of(inputs_.models)).answers));
  };
  pool_ = disputed(material.findings.not_made_from(measuring_.images));
  const bool are_photos = inputs_.dataset.holds_photos();
  if (are_photos || pool_.set.count() < repair::kFewestFindings) {
    monitor.say("Making the runs' edits on training images.");
    pool_.append(disputed(material.draw(training_, kDrawnImages, random_.fork("drawn"))));
  }
  parts_ =
      pool_.split(inputs_.dataset, "--train", "findings on which these models disagree", random_);
  if (are_photos) most_ = {.real = 1500, .agreed = 100, .findings = 600};
}

Selector SelectorContest::hold(const std::shared_ptr<const oracle::Backbone>& backbone,
                               SelectResult& result, Monitor& monitor) const {
  const auto answered = [&](data::ImageSet set) {
    return Answered::of(std::move(set), oracle::classifiers_of(inputs_.models));
  };
  data::ImageSet real = training_;
  for (const data::Images& unseen : {measuring_.images, data::select(pool_.seeds, parts_.held_out),
                                     data::select(pool_.seeds, parts_.validation)})
    real = real.select(data::rows_absent_from(real.images, unseen));
  // The models know their training images by heart. In a mild pose, those behave as new ones do.
  real = data::randomly_posed(data::sample_of(real, most_.real, random_), data::kMildPose,
                              random_.fork("poses"));
  const Answered real_checks =
      answered(data::take_from(real, real.count() / 3, random_)).disputed();
  const Answered found_checks = answered(pool_.set.select(parts_.validation));
  Answered examples =
      answered(data::sample_of(pool_.set.select(parts_.training), most_.findings, random_));
  const std::size_t findings = examples.set.count();
  examples.append(answered(data::take_from(real, most_.agreed, random_)));
  examples.append(answered(real).disputed());

  // The backbone remembers its embeddings, so the long wait is here, where it can be shown.
  if (backbone) backbone->embed(examples.set.images, {"embedding", 8}, monitor);

  Selector best;
  SelectorInfo info{.training_findings = static_cast<std::int64_t>(findings)};
  std::vector<SelectorTrial>& tried = info.validation;
  double best_score = -1;
  for (const auto& [features, target] : designs_) {
    monitor.progress("selector",
                     static_cast<double>(tried.size()) / static_cast<double>(designs_.size()),
                     fmt::format("forest {} of {}", tried.size() + 1, designs_.size()));
    Selector selector = Selector::learn(examples, features, target, result.ranking,
                                        random_.fork("forest"), backbone);
    const auto right = [&](const Answered& checks) {
      return oracle::accuracy_of(selector.choose(checks.set.images, checks.answers),
                                 checks.set.labels);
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
  if (best.backbone()) info.backbone = best.backbone()->name();
  result.selector = info;
  result.findings = on_findings;
  result.real = scores_on(answered_as_deployed(measuring_, inputs_), best);
  result.selector_accuracy = on_findings.selector.accuracy;
  result.best_single_accuracy = on_findings.best_single.accuracy;
  return best;
}

}  // namespace faultline::ranking
