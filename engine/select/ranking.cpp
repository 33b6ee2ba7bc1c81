#include "engine/select/ranking.hpp"

#include <fmt/ranges.h>

#include <map>
#include <numeric>

#include "data/duplicates.hpp"
#include "data/results/findings.hpp"
#include "data/transforms.hpp"
#include "engine/figures/measurement.hpp"
#include "engine/figures/scores.hpp"
#include "engine/inputs/generator_checks.hpp"
#include "engine/report/sentences.hpp"
#include "oracle/scores/flips.hpp"
#include "oracle/scores/probabilities.hpp"
#include "oracle/selection/selector.hpp"

namespace faultline {
namespace {

constexpr std::size_t kWeaknesses = 3;

/// The rows whose label the referee accepts.
std::vector<std::size_t> vetted_rows(const data::ImageSet& set, const gan::GeneratorFile& file) {
  return file.referee.confirmed_rows({data::converted(set.images, file.shape), set.labels});
}

/// A model's rank is one more than the number of models that are clearly better.
RankedSet ranks_on(const std::string& name, const oracle::Answered& answered,
                   const data::DuplicateGroups& groups) {
  const std::vector<int>& labels = answered.set.labels;
  RankedSet ranked{name, std::ssize(labels), groups.count};
  for (const Matrix& own : answered.answers) {
    const auto better = std::ranges::count_if(answered.answers, [&](const Matrix& other) {
      return oracle::count_flips(own, other, labels, groups).favours_second();
    });
    ranked.models.push_back(
        {accuracy_of(own, labels, groups.count).value_or(Share()), 1 + static_cast<int>(better)});
  }
  return ranked;
}

/// The mistakes of one model that some other avoids: the classes and the kinds with the most.
AvoidableMistakes weaknesses_of(std::size_t model, const oracle::Answered& all,
                                const std::vector<std::string>& names) {
  const auto& [set, answers] = all;
  std::map<int, int> images;
  std::map<int, int> classes;
  std::map<std::pair<int, int>, int> kinds;
  for (Index row = 0; row < answers[model].rows(); ++row) {
    const int label = set.labels[row];
    const int answer = oracle::answer_of(answers[model], row);
    ++images[label];
    if (answer == label || std::ranges::none_of(answers, [&](const Matrix& other) {
          return oracle::answer_of(other, row) == label;
        }))
      continue;
    ++classes[label];
    ++kinds[{label, answer}];
  }
  AvoidableMistakes worst;
  for (const auto& [label, count] : classes)
    worst.classes.push_back({names[label], count, 1.0 * count / images[label]});
  for (const auto& [kind, count] : kinds)
    worst.kinds.push_back({names[kind.first], data::answer_name(names, kind.second), count});
  std::ranges::sort(worst.classes, {},
                    [](const WeakClass& weak) { return std::pair(-weak.share, weak.label); });
  std::ranges::sort(worst.kinds, {}, [](const WeakKind& weak) {
    return std::tuple(-weak.count, weak.label, weak.answer);
  });
  worst.classes.resize(std::min(worst.classes.size(), kWeaknesses));
  worst.kinds.resize(std::min(worst.kinds.size(), kWeaknesses));
  return worst;
}

}  // namespace

SelectResult rank_models(const Inputs& inputs, const gan::GeneratorFile* file, std::size_t samples,
                         const Random& random, Job& job) {
  const auto& [dataset, models] = inputs;
  std::vector<RankedSet> sets;
  oracle::Answered all;
  const auto add = [&, classifiers = classifiers_of(models)](const char* name, data::ImageSet set,
                                                             const data::DuplicateGroups& groups) {
    if (set.count() == 0) return;
    set.images = data::converted(set.images, inputs.dataset.shape());
    const oracle::Answered answered = oracle::Answered::of(std::move(set), classifiers);
    sets.push_back(ranks_on(name, answered, groups));
    all.append(answered);
  };
  const data::ImageSet& real = dataset.measuring();
  const auto pictures = data::DuplicateGroups::of(real);
  add("real", real, pictures);
  if (const std::string remark =
          duplicates_and_ties(static_cast<int>(real.count()), pictures.count, 0);
      !remark.empty())
    job.note(remark.substr(1));
  for (std::size_t model = 0; model < models.size(); ++model)
    warn_of_missing_answers(models[model], all.answers[model], job);
  // Only a referee can vouch that an image in a wide pose keeps its label.
  const data::ImageSet posed = data::randomly_posed(
      data::sample_of(real.select(pictures.first_rows()), samples, random),
      file != nullptr ? data::kWidePose : data::kMildPose, random.fork("poses"));
  const auto add_vetted = [&](const char* name, const data::ImageSet& set) {
    const data::ImageSet sure = file != nullptr ? set.select(vetted_rows(set, *file)) : set;
    add(name, sure, data::DuplicateGroups::none(sure.count()));
  };
  add_vetted("posed", posed);
  if (file != nullptr && file->generator) {
    const gan::Generator& generator = file->plain_generator("");
    Random stream = random.fork("samples");
    if (const auto weakness = generator_weakness(
            generator, models, std::ranges::max(sets[0].models, {}, &Share::accuracy).accuracy)) {
      job.note(*weakness + ", so the models are not ranked on them.");
    } else {
      add_vetted("generated", generator.sample(samples, stream));
    }
  }

  std::vector<int> order(models.size());
  std::iota(order.begin(), order.end(), 0);
  // Real images decide; the other sets only settle what those leave open.
  std::ranges::sort(order, {}, [&](int model) {
    return std::tuple(sets[0].models[model].rank,
                      -oracle::accuracy(all.answers[model], all.set.labels), model);
  });
  SelectResult result{.ranking = order, .sets = sets};
  for (std::size_t model = 0; model < models.size(); ++model)
    result.models.push_back({models[model].title, sets[0].models[model].accuracy,
                             weaknesses_of(model, all, dataset.class_names)});
  return result;
}

}  // namespace faultline
