#include "engine/runs/finding_pool.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "core/text.hpp"
#include "data/class_names.hpp"
#include "data/sets.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/runs/resume.hpp"
#include "engine/weaknesses/remeasure.hpp"
#include "search/methods.hpp"

namespace faultline {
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

InputError of_other_data(const RunFolder& run, const std::string& cause) {
  return {run.path, "its findings are not of this data: " + cause,
          "Give the --data that the run was made with."};
}

}  // namespace

void FindingPool::add(const data::ReviewedFindings& found, std::span<const std::size_t> rows,
                      const RunFolder& run, const std::optional<data::ImageSource>& sources,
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
      data::as_classes_of(found.select(rows), found.findings.class_names, dataset, run.path);
  if (!are_photos && !(sources && &sources->listing() == &dataset.training()) &&
      !resembles(more, dataset))
    throw of_other_data(run, "they do not resemble its images of the same class");
  more.images = data::converted(more.images, dataset.shape());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto seed = static_cast<std::size_t>(found.findings.records[rows[i]].origin.seed_index);
    seeds.append(sources && seed < sources->count() ? (*sources)[seed].view() : more.images[i]);
    lineages.push_back(oracle::Lineage::of(found.findings, rows[i]));
  }
  data::append(set, more);
}

void FindingPool::add_run(const RunFolder& run, const data::Dataset& dataset,
                          const data::Dataset& whole, bool unvetted, Job& job) {
  const auto sources = sources_of(run.summary_if_any(), whole,
                                  dataset.framing.value_or(data::Framing{dataset.shape()}), job);
  const auto add_traced = [&](const data::ReviewedFindings& some,
                              const std::vector<std::size_t>& some_rows) {
    FindingPool more;
    more.add(some, some_rows, run, sources, dataset);
    std::vector<std::size_t> traced;
    for (std::size_t i = 0; i < some_rows.size(); ++i) {
      if (std::cmp_less(some.findings.records[some_rows[i]].origin.seed_index,
                        sources ? sources->count() : 0))
        traced.push_back(i);
    }
    if (traced.size() < some_rows.size())
      job.note(fmt::format(
          "The data of {} has moved or changed. Its findings that are made from real images are "
          "left out, since those images may be among the ones that measure the result.",
          run.name()));
    append(more.select(traced));
  };
  const data::ReviewedFindings found = run.read_findings();
  const std::vector<std::size_t> rows = found.trusted_rows();
  add_traced(found, rows);
  auto failures = unvetted ? run.read_unvetted() : std::nullopt;
  if (!found.is_reliable()) {
    if (rows.empty() && !failures)
      throw InputError(run.path,
                       "it is unreliable, and no person has confirmed any of its findings",
                       "Label some with `faultline review`, or search again with a generator that "
                       "was trained for longer.");
    job.note(fmt::format(
        "The run {} is unreliable, so only the {} findings that a person labelled are used.",
        run.name(), rows.size()));
  }
  if (failures) {
    const data::ReviewedFindings kept{std::move(*failures), {}};
    add_traced(kept, kept.usable_rows());
    job.note(
        fmt::format("{} also holds {} unvetted failures, which count with their seeds' labels.",
                    run.name(), with_commas(std::ssize(kept.findings.records))));
  }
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

std::optional<data::ImageSource> sources_of(const RunResult& summary, const data::Dataset& dataset,
                                            const data::Framing& framing, const Job& job) {
  const auto are_sources = [&](const data::ImageSet& set) {
    return (set.is_listed() || set.images.shape == framing.shape) &&
           summary.data.training_sha256 == pixels_hash(set);
  };
  if (are_sources(dataset.training()))
    return data::ImageSource(dataset.training(), dataset, framing);
  const DataOptions options = data_of_run(
      {.split = summary.settings.split.value_or(""), .limit = summary.settings.limit}, summary);
  // What is said of that data is not about this command's.
  try {
    Job silent = job.silenced();
    const data::Dataset own =
        (summary.referee.backbone ? list_inputs(options, silent) : load_inputs(options, silent))
            .dataset;
    if (!are_sources(own.training())) return {};
    return data::ImageSource(std::make_shared<data::ImageSet>(own.training()), own, framing);
  } catch (const InputError&) {
    return {};
  }
}

void require_same_classes(const data::Findings& findings, const RunFolder& run,
                          const data::Dataset& dataset) {
  if (findings.class_names.size() != dataset.class_names.size())
    throw of_other_data(run, fmt::format("they have {} classes, and it has {}",
                                         findings.class_names.size(), dataset.class_count()));
}

bool edits_measuring_images(const RunResult& summary) {
  return is_one_of(summary.method, {search::kEditsMethod, kGateMethod});
}

bool is_made_from_measuring_split(const RunResult& summary, const data::Dataset& dataset) {
  if (edits_measuring_images(summary)) return true;
  if (!dataset.has_unseen_split()) return false;
  const std::optional<std::string>& source = summary.data.training_sha256;
  return source == pixels_hash(dataset.measuring()) && source != pixels_hash(dataset.training());
}

std::optional<Path> generator_for(const Path& given, const std::vector<RunFolder>& runs, Job& job) {
  if (!given.empty()) return given;
  for (const RunFolder& run : runs) {
    const GeneratorInfo used = run.summary_if_any().generator;
    for (const Path& path : {run.generator(), used.path}) {
      if (!std::filesystem::is_regular_file(path) || used.sha256 != sha256_of_file(path)) continue;
      job.note(fmt::format("The generator file is the run's, {}.", path.filename().native()));
      if (used.own) job.note("The run used a generator of your own. That needs --generator here.");
      return path;
    }
  }
  return {};
}

}  // namespace faultline
