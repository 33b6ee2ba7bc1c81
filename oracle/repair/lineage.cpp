#include "oracle/repair/lineage.hpp"

#include <map>
#include <set>

#include "core/parallel.hpp"
#include "oracle/referee/duplicate_index.hpp"

namespace faultline::oracle {
namespace {

using Rows = std::vector<std::size_t>;

constexpr std::array kShares{0.75, 0.10, 0.15};

}  // namespace

void drop_duplicates(Rows& rows, data::ImageView images, data::ImageView originals,
                     const PixelDistance& pixel_distance) {
  const auto crop_of = [&](std::size_t row) { return pixel_distance.crops(originals[row]); };
  DuplicateIndex index(pixel_distance.radius());
  for (std::size_t row = 0; row < originals.count(); ++row)
    index.add(pixel_distance.embeddings(crop_of(row)).row(0), row);
  parallel_for(rows.size(), [&](std::size_t i) {
    if (index.has_duplicate(pixel_distance.shifted_crops(images[rows[i]]), crop_of))
      rows[i] = SIZE_MAX;
  });
  std::erase(rows, SIZE_MAX);
}

Lineage Lineage::of(const data::Findings& findings, std::size_t row) {
  const data::Finding& finding = findings.records[row];
  if (finding.origin.source_row >= 0)
    return {finding.label, Basis::seed, finding.origin.source_row};
  if (finding.origin.lineage >= 0)
    return {finding.label, Basis::population, finding.origin.lineage};
  return {finding.label, Basis::period, static_cast<int>(10 * row / findings.records.size())};
}

Partition split_by_lineage(data::ImageView images, std::span<const Lineage> lineages,
                           const PixelDistance& pixel_distance, Random random) {
  std::map<Lineage, Rows> members;
  for (std::size_t row = 0; row < lineages.size(); ++row) members[lineages[row]].push_back(row);
  std::vector<const Rows*> families;
  families.reserve(members.size());
  for (const auto& [lineage, rows] : members) families.push_back(&rows);

  std::array<Rows, 3> parts;
  std::set<int> trained_classes;
  for (const std::size_t pick : random.choose(families.size(), families.size())) {
    const Rows& family = *families[pick];
    // It goes where the share that results is least over the wanted one.
    const auto fullness = [&](std::size_t part) {
      return (static_cast<double>(parts.at(part).size()) + static_cast<double>(family.size()) / 2) /
             kShares.at(part);
    };
    const std::size_t part = trained_classes.insert(lineages[family[0]].label).second
                                 ? 0
                                 : std::ranges::min({0UL, 2UL, 1UL}, {}, fullness);
    std::ranges::copy(family, std::back_inserter(parts.at(part)));
  }
  for (Rows& part : parts) std::ranges::sort(part);
  const data::Images trained = data::select(images, parts[0]);
  for (Rows& part : std::span(parts).subspan(1))
    drop_duplicates(part, images, trained, pixel_distance);
  return {parts[0], parts[1], parts[2]};
}

}  // namespace faultline::oracle
