#include "engine/runs/run_findings.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/runs/resume.hpp"
#include "engine/weaknesses/remeasure.hpp"
#include "search/methods.hpp"

namespace faultline {

repair::FindingPool findings_to_learn(const RunFolder& run, const data::Dataset& dataset,
                                      const data::Dataset& whole, bool unvetted, Job& job) {
  const auto sources = sources_of(run.summary_if_any(), whole,
                                  dataset.framing.value_or(data::Framing{dataset.shape()}), job);
  repair::FindingPool pool;
  const auto add_traced = [&](const data::ReviewedFindings& some,
                              const std::vector<std::size_t>& some_rows) {
    repair::FindingPool more;
    more.add(some, some_rows, run.path, sources, dataset);
    std::vector<std::size_t> traced;
    for (std::size_t i = 0; i < some_rows.size(); ++i) {
      if (std::cmp_less(some.findings.records[some_rows[i]].origin.source_row,
                        sources ? sources->count() : 0))
        traced.push_back(i);
    }
    if (traced.size() < some_rows.size())
      job.note(fmt::format(
          "The data of {} has moved or changed. Its findings that are made from real images are "
          "left out, since those images may be among the ones that measure the result.",
          run.name()));
    pool.append(more.select(traced));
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
  return pool;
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
