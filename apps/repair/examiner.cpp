#include "apps/repair/examiner.hpp"

#include "apps/figures/shares.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "oracle/gradients/attacks.hpp"
#include "oracle/scores/flips.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::apps {
namespace {

constexpr std::size_t kAttacked = 1000;
constexpr std::size_t kCompared = 128;

}  // namespace

Examiner::Examiner(const oracle::Model& original, data::ImageSet real, data::ImageSet held_out,
                   float epsilon, const data::Random& random)
    : real_(std::move(real)),
      held_out_(std::move(held_out)),
      groups_(data::DuplicateGroups::of(real_.images)),
      original_answers_(original.log_probabilities(real_.images)),
      epsilon_(epsilon),
      random_(random) {}

Json Examiner::examine(const oracle::Model& model) const {
  const Matrix answers = model.log_probabilities(real_.images);
  const oracle::Flips flips =
      oracle::count_flips(original_answers_, answers, real_.labels, groups_);
  Json result{
      {"clean", accuracy_json(answers, real_.labels, groups_.count)},
      {"new_mistakes", flips.only_second_wrong},
      {"mended_mistakes", flips.only_first_wrong},
      {"p_value", flips.p_value()},
      {"is_worse", flips.favours_first()},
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

oracle::Flips Examiner::compare(const oracle::Model& first, const oracle::Model& second) const {
  return oracle::count_flips(first.log_probabilities(real_.images),
                             second.log_probabilities(real_.images), real_.labels, groups_);
}

float Examiner::difference(const oracle::Graph& graph, const oracle::Model& saved) const {
  const data::Images images = data::sample_of(real_, kCompared, random_).images;
  const Matrix trained =
      oracle::log_softmax(oracle::Gradients(graph).logits(data::to_planar(images)));
  return (trained.array().exp() - saved.log_probabilities(images).array().exp()).abs().maxCoeff();
}

}  // namespace faultline::apps
