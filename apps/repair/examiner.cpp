#include "apps/repair/examiner.hpp"

#include <fmt/format.h>

#include "apps/figures/shares.hpp"
#include "apps/runs/search_run.hpp"
#include "data/sets.hpp"
#include "oracle/repair/attacks.hpp"
#include "oracle/scores/flips.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::apps {
namespace {

constexpr std::size_t kAttacked = 1000;
constexpr std::size_t kCompared = 128;

Arguments search_arguments(const Arguments& arguments, const std::optional<Path>& generator,
                           std::int64_t queries) {
  Arguments own("retrain", {}, {});
  for (const Option& option : joined({data_options(),
                                      referee_options(),
                                      {{"force"}, {"pose"}, {"resume"}, {"checkpoint"}}})) {
    if (const auto text = arguments.text(option.name)) own.set(option.name, *text);
  }
  if (generator) own.set("generator", *generator);
  own.set("queries", std::to_string(queries));
  own.set("black-box", "true");
  return own;
}

}  // namespace

FreshSearch::FreshSearch(const Arguments& arguments, const oracle::Card& card,
                         const std::optional<Path>& generator, const Path& folder,
                         std::int64_t queries, Console& console)
    : arguments_(search_arguments(arguments, generator, queries)),
      folder_(folder),
      console_(console),
      testbed_(arguments_, {card}, RunFolder{folder}.generator(), console),
      random_(seed_of(arguments)) {
  testbed_.forget_tuning();
  if (!testbed_.draws_with_foreign() && (testbed_.file() == nullptr || !testbed_.file()->generator))
    arguments_.set("method", "anchored");
  std::ignore = SearchPlan(arguments_, 1, "nsga2");
}

Json FreshSearch::perform(const oracle::Model& model, const std::string& name,
                          std::uint64_t series) {
  console_.say(fmt::format("Searching afresh: {}.", name));
  if (testbed_.is_prepared()) testbed_.use_models({model});
  arguments_.set("output", folder_ / name);
  arguments_.set("seed", std::to_string(random_.fork("fresh", series).bits() >> 33U));
  Json summary = SearchRun("retrain", testbed_, arguments_, console_).perform({});
  // Every version is searched as the first was.
  if (summary.contains("method")) arguments_.set("method", summary["method"]);
  return summary;
}

Examiner::Examiner(const oracle::Model& original, data::ImageSet real, data::ImageSet held_out,
                   float epsilon, const data::Random& random)
    : real_(std::move(real)),
      held_out_(std::move(held_out)),
      original_answers_(original.log_probabilities(real_.images)),
      epsilon_(epsilon),
      random_(random) {}

Json Examiner::examine(const oracle::Model& model) const {
  const Matrix answers = model.log_probabilities(real_.images);
  const oracle::Flips flips = oracle::count_flips(original_answers_, answers, real_.labels);
  Json result{
      {"clean", accuracy_json(answers, real_.labels)},
      {"new_mistakes", flips.only_second_wrong},
      {"mended_mistakes", flips.only_first_wrong},
      {"p_value", flips.p_value()},
      {"held_out", accuracy_json(model.log_probabilities(held_out_.images), held_out_.labels)}};
  const oracle::Gradients gradients(model.graph(real_.images.shape));
  const data::ImageSet some = data::sample_of(real_, kAttacked, random_.fork("attacked"));
  for (const auto& [name, attack] : {std::pair("fgsm", oracle::Attack::fgsm(epsilon_)),
                                     {"pgd", oracle::Attack::pgd(epsilon_)}}) {
    result[name] = accuracy_json(
        model.log_probabilities(attack.on(gradients, some, random_.fork(name))), some.labels);
  }
  return result;
}

float Examiner::difference(const oracle::Graph& graph, const oracle::Model& saved) const {
  const data::Images images = data::sample_of(real_, kCompared, random_).images;
  const Matrix trained =
      oracle::log_softmax(oracle::Gradients(graph).logits(data::to_planar(images)));
  return (trained.array().exp() - saved.log_probabilities(images).array().exp()).abs().maxCoeff();
}

}  // namespace faultline::apps
