#include "apps/select/ranking.hpp"

#include <numeric>

#include "apps/figures/measurement.hpp"
#include "apps/figures/shares.hpp"
#include "apps/options/generator_checks.hpp"
#include "data/findings.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "oracle/scores/flips.hpp"
#include "oracle/scores/probabilities.hpp"
#include "oracle/selection/selector.hpp"

namespace faultline::apps {
namespace {

constexpr std::size_t kWeaknesses = 3;

/// The rows whose label the referee accepts.
std::vector<std::size_t> vetted_rows(const data::ImageSet& set, const gan::GeneratorFile& file) {
  return file.referee.confirmed_rows({data::converted(set.images, file.shape), set.labels});
}

/// A model's rank is one more than the number of models that are clearly better.
Json standing_on(const std::string& name, const oracle::Answered& answered,
                 const data::DuplicateGroups& groups) {
  const auto& [set, answers] = answered;
  Json models = Json::array();
  for (const Matrix& own : answers) {
    models.push_back(accuracy_json(own, set.labels, groups.count));
    models.back()["rank"] =
        1 + std::ranges::count_if(answers, [&](const Matrix& other) {
          return oracle::count_flips(own, other, answered.set.labels, groups).favours_second();
        });
  }
  return {{"name", name}, {"images", set.count()}, {"pictures", groups.count}, {"models", models}};
}

/// The mistakes of one model that some other avoids: the classes and the kinds with the most.
Json weaknesses_of(std::size_t model, const oracle::Answered& all,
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
  const auto worst = [](std::vector<Json> entries, const char* key) {
    std::ranges::sort(entries, {}, [&](const Json& entry) {
      return std::pair(-entry[key].get<double>(),
                       entry.dump(-1, ' ', false, Json::error_handler_t::replace));
    });
    entries.resize(std::min(entries.size(), kWeaknesses));
    return entries;
  };
  std::vector<Json> by_class;
  by_class.reserve(classes.size());
  for (const auto& [label, count] : classes)
    by_class.push_back(
        {{"label", names[label]}, {"count", count}, {"share", 1.0 * count / images[label]}});
  std::vector<Json> by_kind;
  by_kind.reserve(kinds.size());
  for (const auto& [kind, count] : kinds)
    by_kind.push_back({{"label", names[kind.first]},
                       {"answer", data::answer_name(names, kind.second)},
                       {"count", count}});
  return {{"classes", worst(by_class, "share")}, {"kinds", worst(by_kind, "count")}};
}

}  // namespace

Json rank_models(const Inputs& inputs, const gan::GeneratorFile* file, std::size_t samples,
                 const data::Random& random, Console& console) {
  const auto& [dataset, models] = inputs;
  Json sets = Json::array();
  oracle::Answered all;
  const auto add = [&, classifiers = classifiers_of(models)](const char* name, data::ImageSet set,
                                                             const data::DuplicateGroups& groups) {
    if (set.count() == 0) return;
    set.images = data::converted(set.images, inputs.dataset.shape());
    const oracle::Answered answered = oracle::Answered::of(std::move(set), classifiers);
    sets.push_back(standing_on(name, answered, groups));
    all.append(answered);
  };
  const data::ImageSet& real = dataset.measuring();
  const auto pictures = data::DuplicateGroups::of(real.images);
  add("real", real, pictures);
  if (const std::string remark =
          duplicates_and_ties(static_cast<int>(real.count()), pictures.count, 0);
      !remark.empty())
    console.note(remark.substr(1));
  for (std::size_t model = 0; model < models.size(); ++model)
    warn_of_missing_answers(models[model], all.answers[model], console);
  // Only a referee can vouch that an image in a wide pose keeps its label.
  const data::ImageSet posed = data::randomly_posed(
      data::sample_of(real.select(pictures.first_rows()), samples, random),
      file != nullptr ? data::kWidePose : data::kMildPose, random.fork("poses"));
  const auto add_drawn = [&](const char* name, const data::ImageSet& set) {
    const data::ImageSet sure = file != nullptr ? set.select(vetted_rows(set, *file)) : set;
    add(name, sure, data::DuplicateGroups::none(sure.count()));
  };
  add_drawn("posed", posed);
  if (file != nullptr && file->generator) {
    const gan::Generator& generator = file->plain_generator("");
    data::Random draws = random.fork("samples");
    if (const auto weakness =
            generator_weakness(generator, models, {{"models", sets[0]["models"]}})) {
      console.note(*weakness + ", so the models are not ranked on them.");
    } else {
      add_drawn("generated", generator.sample(samples, draws));
    }
  }

  std::vector<int> order(models.size());
  std::iota(order.begin(), order.end(), 0);
  // Real images decide; the other sets only settle what those leave open.
  std::ranges::sort(order, {}, [&](int model) {
    return std::tuple(sets[0]["models"][model]["rank"].get<int>(),
                      -oracle::accuracy(all.answers[model], all.set.labels), model);
  });
  Json result{{"models", Json::array()}, {"ranking", order}, {"sets", sets}};
  for (std::size_t model = 0; model < models.size(); ++model) {
    result["models"].push_back({{"name", models[model].title},
                                {"accuracy", sets[0]["models"][model]["accuracy"]},
                                {"weaknesses", weaknesses_of(model, all, dataset.class_names)}});
  }
  return result;
}

}  // namespace faultline::apps
