#include "ranking/test_sets.hpp"

#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "gan/suitability.hpp"

namespace faultline::ranking {
namespace {

constexpr float kLeastStrength = 0.4F;
/// Further takes of one picture add next to nothing.
constexpr std::size_t kMostRounds = 4;

data::ImageSet vetted(const data::ImageSet& set, const gan::GeneratorFile& file) {
  return set.select(
      file.referee.confirmed_rows({data::converted(set.images, file.shape), set.labels}));
}

}  // namespace

TestSet unrelated_images(std::string name, data::ImageSet set) {
  const std::size_t count = set.count();
  return {std::move(name), std::move(set), data::DuplicateGroups::none(count)};
}

data::Framing framing_of_sets(const oracle::Inputs& inputs) {
  return inputs.dataset.measuring().is_listed() ? inputs.framing()
                                                : data::Framing{inputs.dataset.shape()};
}

std::optional<std::string> unfit_to_rank(const gan::Generator& generator,
                                         const oracle::CnnReferee& referee,
                                         const std::vector<oracle::Model>& models,
                                         double best_accuracy) {
  if (auto weakness = gan::generator_weakness(generator, models, best_accuracy)) return weakness;
  if (gan::is_weak(referee.calibration))
    return "The referee is too weak to vouch for generated images";
  return {};
}

TestSet posed_set(const TestSet& real, const gan::GeneratorFile* file, std::size_t count,
                  const Random& random) {
  // Only a referee can vouch that an image in a wide pose keeps its label.
  data::ImageSet posed = data::randomly_posed(
      data::sample_of(real.set.select(real.pictures.first_rows()), count, random),
      file != nullptr ? data::kWidePose : data::kMildPose, random.fork("poses"));
  posed.files.clear();  // They hold the pictures before the pose.
  return unrelated_images("posed", file != nullptr ? vetted(posed, *file) : posed);
}

TestSet generated_set(const gan::GeneratorFile& file, std::size_t count, Random random) {
  return unrelated_images("generated",
                          vetted(file.plain_generator("").sample(count, random), file));
}

TestSet edited_set(const TestSet& real, const data::EditRange& range, std::size_t count,
                   Random random) {
  const std::vector<std::size_t> firsts = real.pictures.first_rows();
  std::vector<std::size_t> rows = random.choose(count, firsts.size());
  TestSet edited{.name = range.words(), .pictures = {.count = real.pictures.count}};
  std::vector<data::Edits> edits(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    edited.pictures.of_row.push_back(static_cast<int>(rows[i]));
    rows[i] = firsts[rows[i]];
    range.set_share(random.uniform(kLeastStrength, 1), edits[i]);
    edits[i].seed = static_cast<std::uint32_t>(random.bits());
  }
  const data::ImageSet sources = real.set.select(rows);
  edited.set = {data::edited(sources.images, edits), sources.labels};
  return edited;
}

TestSet field_set(const TestSet& real, const gan::Camera& camera, std::size_t count,
                  Random random) {
  const std::vector<std::size_t> firsts = real.pictures.first_rows();
  const std::size_t rounds = std::clamp(count / firsts.size(), 1UL, kMostRounds);
  TestSet field{.name = kFieldSet, .pictures = {.count = real.pictures.count}};
  std::vector<std::size_t> rows;
  for (std::size_t round = 0; round < rounds; ++round) {
    for (const std::size_t picture : random.choose(count, firsts.size())) {
      field.pictures.of_row.push_back(static_cast<int>(picture));
      rows.push_back(firsts[picture]);
    }
  }
  const data::ImageSet sources = real.set.select(rows);
  field.set = {camera.sample(sources.images, random), sources.labels};
  return field;
}

}  // namespace faultline::ranking
