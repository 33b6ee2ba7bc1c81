#include "apps/select/contest.hpp"

#include "apps/figures/shares.hpp"
#include "data/error.hpp"
#include "data/sets.hpp"
#include "oracle/scores/flips.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::apps {
namespace {

using oracle::Answered;
using oracle::Selector;

constexpr std::size_t kMostRealImages = 30'000;
constexpr std::size_t kMostAgreedImages = 8000;
constexpr std::size_t kMostFindings = 15'000;

/// The selector, each model, and the rules that need no training.
Json scores_on(const Answered& answered, const Selector& selector) {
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
  const auto groups = data::DuplicateGroups::of(set.images);
  const oracle::Flips flips = oracle::count_flips(*best, chosen, set.labels, groups);
  std::int64_t decidable = 0;
  std::int64_t decided = 0;
  for (const std::size_t row : oracle::disputed_rows(answers)) {
    decidable += oracle::answer_of(perfect, static_cast<Index>(row)) == set.labels[row] ? 1 : 0;
    decided += oracle::answer_of(chosen, static_cast<Index>(row)) == set.labels[row] ? 1 : 0;
  }
  const auto share_of = [&](const Matrix& scores) {
    return accuracy_json(scores, answered.set.labels, groups.count);
  };
  return {{"images", set.count()},
          {"selector", share_of(chosen)},
          {"best_single", share_of(*best)},
          {"best_single_model", best - answers.begin()},
          {"average", share_of(average)},
          {"most_confident", share_of(surest)},
          {"perfect", share_of(perfect)},
          {"right_choices", share_json(decided, decidable)},
          {"p_value", flips.p_value()},
          {"outcome", flips.favours_second()  ? "gain"
                      : flips.favours_first() ? "loss"
                                              : "no gain"}};
}

}  // namespace

Options selector_options() {
  return {{"train", "RUN", "A run whose findings train the selector. It may be repeated.", true},
          {"features", "WHAT", "What it sees: image, outputs or both (the best in validation)."},
          {"learn", "WHAT", "What its forest learns: model or class (likewise)."}};
}

SelectorContest::SelectorContest(const Arguments& arguments, const Inputs& inputs, Console& console)
    : inputs_(inputs), random_(seed_of(arguments)) {
  const std::string features = arguments.choice("features", {"auto", "image", "outputs", "both"});
  const std::string target = arguments.choice("learn", {"auto", "model", "class"});
  for (std::size_t t = 0; t < Selector::kTargetNames.size(); ++t) {
    for (std::size_t f = 0; f < Selector::kFeatureNames.size(); ++f) {
      if ((features == "auto" || features == Selector::kFeatureNames.at(f)) &&
          (target == "auto" || target == Selector::kTargetNames.at(t)))
        designs_.emplace_back(static_cast<Selector::Features>(f), static_cast<Selector::Target>(t));
    }
  }
  for (const RunFolder& run : runs_named(arguments, "train"))
    pool_.add_run(run, inputs.dataset, false, console);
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

Selector SelectorContest::hold(Json& result, Console& console) const {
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
  Answered lessons =
      answered(data::sample_of(pool_.set.select(parts_.training), kMostFindings, random_));
  const std::size_t findings = lessons.set.count();
  lessons.append(answered(data::take_from(real, kMostAgreedImages, random_)));
  lessons.append(answered(real).disputed());

  const std::vector<int> preference = result["ranking"];
  Selector best;
  Json tried = Json::array();
  double best_score = -1;
  for (const auto& [features, target] : designs_) {
    console.progress("selector",
                     static_cast<double>(tried.size()) / static_cast<double>(designs_.size()),
                     fmt::format("forest {} of {}", tried.size() + 1, designs_.size()));
    Selector selector =
        Selector::learn(lessons, features, target, preference, random_.fork("forest"));
    Json entry{{"features", Selector::kFeatureNames.at(static_cast<std::size_t>(features))},
               {"learns", Selector::kTargetNames.at(static_cast<std::size_t>(target))}};
    double score = 0;
    for (const auto& [name, checks] :
         {std::pair("findings", &found_checks), {"real", &real_checks}}) {
      entry[name] =
          accuracy_json(selector.choose(checks->set.images, checks->answers), checks->set.labels);
      // Laplace's rule keeps a handful of images from deciding.
      if (!entry[name].is_null())
        score +=
            (entry[name]["right"].get<double>() + 1) / (entry[name]["images"].get<double>() + 2);
    }
    if (score > best_score) {
      best_score = score;
      best = std::move(selector);
      result["selector"] = {{"features", entry["features"]}, {"learns", entry["learns"]}};
    }
    tried.push_back(entry);
  }
  result["selector"].update({{"training_findings", findings}, {"validation", tried}});
  result["findings"] = scores_on(answered(pool_.set.select(parts_.held_out)), best);
  result["real"] = scores_on(answered(measuring_), best);
  result["selector_accuracy"] = result["findings"]["selector"]["accuracy"];
  result["best_single_accuracy"] = result["findings"]["best_single"]["accuracy"];
  return best;
}

}  // namespace faultline::apps
