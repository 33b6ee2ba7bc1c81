#include "repair/outcome.hpp"

#include "data/duplicates.hpp"
#include "oracle/scores/flips.hpp"
#include "oracle/scores/shares.hpp"

namespace faultline::repair {

std::vector<RepairedWeakness> repaired_weaknesses(const std::vector<KnownWeakness>& weaknesses,
                                                  const oracle::Model& before,
                                                  const oracle::Model& after,
                                                  const oracle::Model* control) {
  std::vector<RepairedWeakness> all;
  for (const KnownWeakness& known : weaknesses) {
    RepairedWeakness& now = all.emplace_back(
        RepairedWeakness{.before = known.measured_on(before), .after = known.measured_on(after)});
    if (const double gap = now.before.other_accuracy - now.before.accuracy; gap > 0)
      now.gap_closed = (now.after.accuracy - now.before.accuracy) / gap;
    if (control == nullptr) continue;
    const search::StoredImages& images = known.images;
    now.control = known.measured_on(*control);
    now.against_control =
        oracle::count_flips(images.answers_of(*control), images.answers_of(after), images.labels(),
                            data::DuplicateGroups::none(images.count()))
            .outcome();
  }
  return all;
}

RepairedField repaired_field(const gan::TrainedCamera& camera, const data::ImageSet& measuring,
                             const oracle::Model& before, const oracle::Model& after,
                             const oracle::Model* control) {
  Random random(0);
  const data::Images images = camera.camera.sample(measuring.images, random);
  const auto pictures = data::DuplicateGroups::of(measuring);
  std::vector models{static_cast<const oracle::Classifier*>(&before)};
  models.push_back(&after);
  if (control != nullptr) models.push_back(control);
  const search::ModelAnswers answers =
      search::Runner(models, measuring).ask_all(images, measuring.labels).answers;
  const auto accuracy = [&](std::size_t model) {
    return oracle::accuracy_of(answers[model], pictures.count).value_or(Share());
  };
  RepairedField field{camera.info, accuracy(0), accuracy(1)};
  if (control == nullptr) return field;
  field.control = accuracy(2);
  field.against_control =
      oracle::count_flips(answers[2], answers[1], measuring.labels, pictures).outcome();
  return field;
}

std::optional<std::string> overall_outcome(const RetrainResult& result) {
  if (result.new_weaknesses && !result.new_weaknesses->empty()) return "harm";
  if (result.after && result.after->is_worse) {
    // The control has had as long to forget those images, so a loss against it is no forgetting.
    const bool loses_to_control =
        result.against_control && result.against_control->outcome == "loss";
    return !result.training_overlap || loses_to_control ? "harm" : "undecided";
  }
  if (!result.control) return {};
  const auto is_gain = [](const std::optional<PairedOutcome>& paired) {
    return paired && paired->outcome == "gain";
  };
  // Held-out findings resemble those that were trained on, so known weaknesses are the fairer test.
  const bool gains =
      result.weaknesses.empty()
          ? result.after && result.after->held_out.low > result.control->held_out.high
          : std::ranges::any_of(result.weaknesses, is_gain, &RepairedWeakness::against_control);
  if (result.field && is_gain(result.field->against_control)) return "gain";
  return gains || is_gain(result.against_control) ? "gain" : "no gain";
}

}  // namespace faultline::repair
