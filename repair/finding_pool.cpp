#include "repair/finding_pool.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "core/error.hpp"
#include "core/text.hpp"
#include "data/class_names.hpp"
#include "data/sets.hpp"

namespace faultline::repair {
namespace {

constexpr std::size_t kProbes = 400;
constexpr std::size_t kNeighbours = 5000;

oracle::PixelDistance pixel_distance_of(const data::Dataset& dataset) {
  return oracle::PixelDistance::learn(dataset.training().images, Random(0));
}

/// Findings of this data lie nearest to real images of their own class, as real images do.
bool resembles(const data::ImageSet& findings, const data::Dataset& dataset) {
  const Random random(0);
  data::ImageSet real = data::sample_of(dataset.training(), kNeighbours + kProbes, random);
  real.images = data::converted(real.images, findings.images.shape);
  const data::ImageSet others = data::take_from(real, std::min(kProbes, real.count() / 4), random);
  if (others.count() == 0) return true;
  const oracle::PixelDistance pixel_distance = oracle::PixelDistance::learn(real.images, random);
  const auto agreement = [&](const data::ImageSet& set) {
    const std::vector<std::size_t> nearest = pixel_distance.nearest(set.images, real.images);
    double alike = 0;
    for (std::size_t row = 0; row < set.count(); ++row)
      alike += real.labels[nearest[row]] == set.labels[row] ? 1 : 0;
    return alike / static_cast<double>(set.count());
  };
  const data::ImageSet some = data::sample_of(findings, kProbes, random);
  const double chance = 1.0 / static_cast<double>(real.present_classes().size());
  return agreement(some) + 0.5 / std::sqrt(some.count()) >=
         std::lerp(chance, agreement(others), 0.3);
}

InputError of_other_data(const Path& run, const std::string& cause) {
  return {run, "its findings are not of this data: " + cause,
          "Give the --data that the run was made with."};
}

}  // namespace

void FindingPool::add(const data::ReviewedFindings& found, std::span<const std::size_t> rows,
                      const Path& run, const std::optional<data::ImageSource>& sources,
                      const data::Dataset& dataset) {
  if (rows.empty()) return;
  const data::ImageShape shape = found.findings.images.shape;
  const bool are_photos = sources && sources->file_framing();
  if (!are_photos && data::fitted(dataset.shape(), std::max(shape.height, shape.width)) != shape) {
    throw of_other_data(run, fmt::format("they are {}, and it is {}", shape.describe(),
                                         dataset.shape().describe()));
  }
  require_same_classes(found.findings, run, dataset);
  data::ImageSet more =
      data::as_classes_of(found.select(rows), found.findings.class_names, dataset, run);
  if (!are_photos && !(sources && &sources->listing() == &dataset.training()) &&
      !resembles(more, dataset))
    throw of_other_data(run, "they do not resemble its images of the same class");
  more.images = data::converted(more.images, dataset.shape());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto seed = static_cast<std::size_t>(found.findings.records[rows[i]].origin.source_row);
    seeds.append(sources && seed < sources->count() ? (*sources)[seed].view() : more.images[i]);
    lineages.push_back(oracle::Lineage::of(found.findings, rows[i]));
  }
  data::append(set, more);
}

void FindingPool::append(const FindingPool& more) {
  if (more.set.count() == 0) return;
  data::append(set, more.set);
  seeds.append(more.seeds);
  lineages.insert(lineages.end(), more.lineages.begin(), more.lineages.end());
}

FindingPool FindingPool::select(std::span<const std::size_t> rows) const {
  FindingPool some{set.select(rows), data::select(seeds, rows), {}};
  for (const std::size_t row : rows) some.lineages.push_back(lineages[row]);
  return some;
}

FindingPool FindingPool::mistakes_of(const oracle::Classifier& model) const {
  if (set.count() == 0) return *this;
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; const oracle::Answer& answer : model.answers(set.images, set.labels)) {
    if (!answer.is_right) rows.push_back(row);
    ++row;
  }
  return select(rows);
}

FindingPool FindingPool::not_made_from(data::ImageView real) const {
  return real.count() == 0 || set.count() == 0 ? *this
                                               : select(data::rows_absent_from(seeds, real));
}

FindingPool FindingPool::unrelated_to(const FindingPool& others,
                                      const data::Dataset& dataset) const {
  const std::set<oracle::Lineage> taken(others.lineages.begin(), others.lineages.end());
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < lineages.size(); ++row) {
    if (!taken.contains(lineages[row])) rows.push_back(row);
  }
  oracle::drop_duplicates(rows, set.images, others.set.images, pixel_distance_of(dataset));
  return select(rows);
}

oracle::Partition FindingPool::split(const data::Dataset& dataset, const std::string& option,
                                     const std::string& what, const Random& random) const {
  const char* cure = "Search for longer, with more --queries, or give more runs.";
  if (set.count() < kFewestFindings) {
    throw InputError(option,
                     fmt::format("there are too few {}: {}, and {} are needed", what, set.count(),
                                 kFewestFindings),
                     cure);
  }
  oracle::Partition parts = oracle::split_by_lineage(
      set.images, lineages, pixel_distance_of(dataset), random.fork("split"));
  if (parts.held_out.empty())
    throw InputError(option, fmt::format("too few of the {} are unrelated to hold any out", what),
                     cure);
  return parts;
}

void require_same_classes(const data::Findings& findings, const Path& run,
                          const data::Dataset& dataset) {
  if (findings.class_names.size() != dataset.class_names.size())
    throw of_other_data(run, fmt::format("they have {} classes, and it has {}",
                                         findings.class_names.size(), dataset.class_count()));
}

}  // namespace faultline::repair
