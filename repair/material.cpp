#include "repair/material.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "data/duplicates.hpp"
#include "data/picture_reader.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"

namespace faultline::repair {
namespace {

constexpr std::size_t kFewestDraws = 2000;
constexpr std::size_t kMostDraws = 30'000;
constexpr double kOwnClassShare = 0.3;
/// Of the draws, where there are weaknesses too.
constexpr double kLooseShare = 0.15;
constexpr double kCameraShare = 0.7;

}  // namespace

RemeasuredWeakness KnownWeakness::measured_on(const oracle::Classifier& model) const {
  return images.weakness(*run, place, model);
}

void Material::hold_photos(Monitor& monitor) {
  const oracle::Inputs& listed = listed_.emplace(inputs);
  data::Framing framing =
      weaknesses.empty() ? listed.framing() : weaknesses[0].framing.value_or(listed.framing());
  // A repaired model is fed by the framing. Left open, a crop might be guessed for it alone.
  if (!framing.resizing) framing.resizing.emplace();
  for (const auto& [split, set] : listed.dataset.splits)
    inputs.dataset.splits[split] = data::training_sample(
        {set, listed.dataset, framing}, "the split " + quote(data::name_of(split)), monitor);
  inputs.dataset.framing = framing;
}

void Material::add_weaknesses(const RunResult& run, const std::vector<data::WeaknessImages>& stored,
                              const std::string& name, Monitor& monitor) {
  const auto summary = std::make_shared<const RunResult>(run);
  for (std::size_t place = 0; place < stored.size(); ++place) {
    const data::WeaknessImages& own = stored[place];
    for (const std::uint32_t checksum : own.checksums)
      confirming_.emplace(own.framing.has_value(), checksum);
    search::StoredImages images(own, inputs.dataset);
    if (images.count() == 0) {
      monitor.warn(
          fmt::format("The data has none of the images of weakness {} of {}, so it is left out.",
                      place + 1, name));
      continue;
    }
    weaknesses.push_back(
        {summary, place, std::move(images), own.edits, own.shape.width, own.framing});
  }
}

void Material::add_edits_of(const data::ReviewedFindings& found) {
  for (const std::size_t row : found.trusted_rows()) {
    const data::Edits& edits = found.findings.records[row].origin.edits;
    if (!edits.is_empty())
      loose_edits_.push_back(
          {found.label(row),
           data::at_width(edits, found.findings.images.shape.width, inputs.dataset.shape().width)});
  }
}

bool Material::confirms(const data::ImageSet& real, std::size_t row) const {
  const auto is_known = [&](bool by_file) {
    return confirming_.contains({by_file, data::identity_checksum(real, row, by_file)});
  };
  return is_known(false) || (!real.files.empty() && is_known(true));
}

data::ImageSet Material::without_confirming(const data::ImageSet& real) const {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < real.count(); ++row) {
    if (!confirms(real, row)) rows.push_back(row);
  }
  return real.select(rows);
}

FindingPool Material::without_confirming(const FindingPool& pool) const {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < pool.seeds.count(); ++row) {
    if (!confirming_.contains({false, data::checksum_of(pool.seeds[row])})) rows.push_back(row);
  }
  return pool.select(rows).not_made_from(set_aside_.images);
}

void Material::set_confirming_images_aside() {
  training = inputs.dataset.training();
  if (inputs.dataset.has_unseen_split())
    training =
        training.select(data::rows_absent_from(training.images, inputs.dataset.measuring().images));
  if (confirming_.empty()) return;
  std::vector<std::size_t> confirming;
  for (std::size_t row = 0; row < training.count(); ++row) {
    if (confirms(training, row)) confirming.push_back(row);
  }
  if (confirming.empty()) return;
  const auto groups = data::DuplicateGroups::of(training);
  std::set<int> pictures;
  for (const std::size_t row : confirming) pictures.insert(groups.of_row[row]);
  std::array<std::vector<std::size_t>, 2> rows;
  for (std::size_t row = 0; row < training.count(); ++row)
    rows.at(pictures.count(groups.of_row[row])).push_back(row);
  set_aside_ = training.select(rows[1]);
  training = training.select(rows[0]);
}

void Material::add_set(data::ImageSet set, const Path& path, Monitor& monitor) {
  const auto given = std::ssize(set.labels);
  set = without_confirming(set);
  const auto leave_out = [&](data::ImageView others) {
    if (others.count() > 0 && set.count() > 0)
      set =
          set.select(data::rows_absent_from(set.images, data::converted(others, set.images.shape)));
  };
  if (inputs.dataset.has_unseen_split()) leave_out(inputs.dataset.measuring().images);
  leave_out(set_aside_.images);
  for (const KnownWeakness& weakness : weaknesses) leave_out(weakness.images.pixels().images);
  if (set.count() == 0)
    throw InputError(path, "all its images are among those that measure the result",
                     "Add other images, or the run itself.");
  if (std::ssize(set.labels) < given)
    monitor.note(fmt::format("{} images of {} measure the result, so they are not trained on.",
                             with_commas(given - std::ssize(set.labels)), last_name(path)));
  data::append(added, set);
}

void Material::keep_weaknesses_of(const oracle::Classifier& model) {
  std::erase_if(weaknesses, [&](const KnownWeakness& weakness) {
    return weakness.measured_on(model).status == "closed";
  });
}

data::ImageSet Material::take_measuring(const Random& random) {
  if (inputs.dataset.has_unseen_split()) return inputs.dataset.measuring();
  const std::size_t fifth = inputs.dataset.training().count() / 5;
  data::ImageSet measuring = set_aside_;
  if (measuring.count() < fifth) {
    const data::ImageSet more = data::split_off(training, fifth - measuring.count(), random);
    if (measuring.count() == 0) {
      measuring = more;
    } else {
      // Both are parts of one split, so they can still be measured as their files have them.
      data::append(measuring, more);
      measuring.files = set_aside_.files;
      measuring.files.insert(measuring.files.end(), more.files.begin(), more.files.end());
    }
  }
  added = added.select(data::rows_absent_from(added.images, measuring.images));
  return measuring;
}

std::size_t Material::usual_draws(std::size_t real) const {
  if (!can_draw()) return 0;
  return std::min(std::clamp(real, kFewestDraws, kMostDraws),
                  data::most_training_images(inputs.dataset.shape()) / 2);
}

FindingPool Material::draw(const data::ImageSet& real, std::size_t count, Random random) const {
  if (!can_draw() || count == 0 || real.count() == 0) return {};
  const auto members = real.rows_by_class(inputs.dataset.class_count());
  const auto any_of = [&](const auto& list) -> const auto& {
    return list[random.below(list.size())];
  };
  // The training images themselves are the material for a loss on all unedited ones.
  std::vector<const KnownWeakness*> sources_of_edits;
  for (const KnownWeakness& weakness : weaknesses) {
    const Weakness& told = weakness.run->weaknesses.at(weakness.place);
    if (!told.classes.empty() || !told.conditions.empty()) sources_of_edits.push_back(&weakness);
  }
  if (sources_of_edits.empty() && !weaknesses.empty()) sources_of_edits = {weaknesses.data()};
  std::vector<std::size_t> rows(count);
  std::vector<data::Edits> edits(count);
  for (std::size_t i = 0; i < count; ++i) {
    if (camera &&
        ((weaknesses.empty() && loose_edits_.empty()) || random.uniform() < kCameraShare)) {
      rows[i] = random.below(real.count());
      edits[i] = camera->camera.draw(random);
      continue;
    }
    int label = 0;
    if (weaknesses.empty() || (!loose_edits_.empty() && random.uniform() < kLooseShare)) {
      const LooseEdit& loose = any_of(loose_edits_);
      std::tie(label, edits[i]) = std::tie(loose.label, loose.edits);
    } else {
      const KnownWeakness& weakness = *any_of(sources_of_edits);
      label = any_of(weakness.images.labels());
      edits[i] = data::at_width(any_of(weakness.edits), weakness.width, real.images.shape.width);
    }
    edits[i].seed = static_cast<std::uint32_t>(random.bits());
    rows[i] = random.uniform() < kOwnClassShare && !members[label].empty()
                  ? any_of(members[label])
                  : random.below(real.count());
  }
  const data::ImageSet sources = real.select(rows);
  FindingPool drawn{{data::edited(sources.images, edits), sources.labels}, sources.images, {}};
  for (std::size_t i = 0; i < count; ++i)
    drawn.lineages.push_back({.label = sources.labels[i], .number = static_cast<int>(rows[i])});
  return drawn;
}

data::ImageSet picks_of(const data::ImageSet& set, std::size_t count, Random random) {
  std::vector<std::size_t> rows(count);
  for (std::size_t& row : rows) row = random.below(set.count());
  return set.select(rows);
}

data::ImageSet randomly_edited(const data::ImageSet& set, const data::EditRanges& ranges,
                               Random random) {
  std::vector<data::Edits> edits(set.count());
  for (data::Edits& own : edits) {
    own.seed = static_cast<std::uint32_t>(random.bits());
    for (const std::size_t range : random.choose(1 + random.below(2), ranges.size()))
      ranges[range].set_share(std::sqrt(random.uniform()), own);
  }
  return {data::edited(set.images, edits), set.labels};
}

oracle::TrainingSets with_edited(oracle::TrainingSets real, const data::ImageSet& more,
                                 const data::EditRanges& ranges, const Random& random) {
  const data::ImageSet picks = picks_of(real.training, more.count(), random.fork("picks"));
  data::append(real.training, more);
  data::append(real.training, randomly_edited(picks, ranges, random.fork("edits")));
  return real;
}

}  // namespace faultline::repair
