#include "engine/explanation/judging.hpp"

#include "engine/report/weakness_words.hpp"
#include "engine/weaknesses/remeasure.hpp"
#include "oracle/scores/real_question.hpp"
#include "ranking/recommendation.hpp"
#include "search/measurement.hpp"
#include "search/weaknesses/stored_images.hpp"

namespace faultline {

void judge_mending(const oracle::Inputs& inputs, const oracle::Model& mended,
                   const WeaknessesToMend& weaknesses, Mending& mending, Monitor& monitor) {
  const std::vector models{inputs.models[0], inputs.models[1], mended};
  const data::ImageSet& real = inputs.dataset.measuring();
  const search::Answers answers = search::answers_on(models, real, inputs.dataset, monitor);
  if (monitor.stop_requested()) return;
  mending.images = std::ssize(answers.rows);
  // No cache knows these, so their latency is real.
  Random random(std::random_device{}());
  data::Images noise = data::Images::blank(mended.form.image, 64);
  for (std::uint8_t& pixel : noise.pixels) pixel = static_cast<std::uint8_t>(random.bits());
  for (const oracle::Model& model : models)
    mending.models.push_back({model.title,
                              oracle::accuracy(answers.of_model[mending.models.size()]),
                              ranking::size_of(model), ranking::latency_of(model, noise)});

  const oracle::Allowances allowances{oracle::Change::conversion};
  const oracle::RealQuestion against_candidate(answers.pairs(1, 2), allowances);
  bool does_harm =
      against_candidate.verdict() == GateVerdict::fail || against_candidate.flips.favours_first();
  bool gains = mending.models[2].accuracy > mending.models[1].accuracy;
  bool is_cured =
      oracle::RealQuestion(answers.pairs(0, 2), allowances).verdict() == GateVerdict::pass;
  for (std::size_t number = 0; const std::size_t place : weaknesses.places) {
    const search::StoredImages images(weaknesses.images[number++], inputs.dataset);
    if (images.count() == 0) continue;
    const auto& [group, before, after] = mending.weaknesses.emplace_back(
        MendedWeakness{weakness_group(weaknesses.run.weaknesses[place], names_in(weaknesses.run)),
                       remeasured(weaknesses.run, place, images, models[1]),
                       remeasured(weaknesses.run, place, images, mended)});
    does_harm = does_harm || after.other_accuracy - after.accuracy > before.interval[1];
    gains = gains || after.accuracy > before.accuracy;
    is_cured = is_cured && after.status == "closed";
  }
  mending.outcome = does_harm ? "harm" : is_cured ? "mended" : gains ? "better" : "no gain";
}

}  // namespace faultline
