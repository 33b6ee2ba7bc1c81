#include <fmt/format.h>

#include "core/text.hpp"
#include "data/transforms.hpp"
#include "engine/engine.hpp"
#include "engine/figures/coverage.hpp"
#include "engine/inputs/generator_checks.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/job.hpp"
#include "engine/options/option.hpp"
#include "engine/options/tables.hpp"
#include "gan/generator_file.hpp"

namespace faultline {
namespace {

data::Images realistic_of(const data::Images& images, const gan::GeneratorFile& file, Job& job) {
  const auto verdicts = file.referee.assess(data::converted(images, file.shape));
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < verdicts.size(); ++row) {
    if (verdicts[row].realistic) rows.push_back(row);
  }
  job.note(fmt::format("Only the {} realistic images of {} are counted.",
                       with_commas(std::ssize(rows)), with_commas(std::ssize(verdicts))));
  return data::select(images, rows);
}

}  // namespace

CoverageResult measure_coverage(const MeasureCoverageOptions& options, const Context& context) {
  validate(options, coverage_table);
  Job job("coverage", context);
  auto [dataset, models] = load_inputs(options.data, job, {job.card(options.model)});
  const oracle::Graph graph =
      require_graph(models[0], dataset.shape(), "its neurons cannot be read");
  data::Images images = options.set.empty()
                            ? dataset.measuring().images
                            : load_set(options.set, options.data, job, false).measuring().images;
  if (images.shape != dataset.shape())
    job.note(fmt::format("The set's {} images are converted to the data's, {}.",
                         images.shape.describe(), dataset.shape().describe()));
  if (!options.generator.empty())
    images = realistic_of(images, load_generator_for(options.generator, dataset, job), job);
  if (!dataset.has_unseen_split())
    job.note("The data has one split, so the real images also gave the ranges and densities.");
  const CoverageMeter meter(graph, models[0].title, dataset.shape(), dataset, options.coverage);
  return {meter.measure(images), job.notes()};
}

}  // namespace faultline
