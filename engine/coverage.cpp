#include <fmt/format.h>

#include "core/text.hpp"
#include "data/transforms.hpp"
#include "engine/engine.hpp"
#include "engine/job.hpp"
#include "engine/options/option.hpp"
#include "engine/options/tables.hpp"
#include "engine/runs/testbed.hpp"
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
  Inputs inputs = list_inputs(options.data, job, {job.card(options.model)});
  data::Dataset& dataset = inputs.dataset;
  const data::Framing framing =
      dataset.measuring().is_listed() ? inputs.framing() : data::Framing{dataset.shape()};
  const oracle::Graph graph =
      oracle::require_graph(inputs.models[0], framing.shape, "its neurons cannot be read");
  const data::ImageSource measuring(dataset.measuring(), dataset, framing);
  std::optional<data::ImageSet> set;
  if (!options.set.empty()) set = load_set(options.set, options.data, job, false).measuring();
  if (set && set->images.shape != framing.shape)
    job.note(fmt::format("The set's {} images are converted to the data's, {}.",
                         set->images.shape.describe(), framing.shape.describe()));
  if (!options.generator.empty())
    set = {realistic_of(
        set ? set->images : measuring.read(measuring.readable(data::all_rows(measuring.count()))),
        open_generator(options.generator, dataset, job), job)};
  if (!dataset.has_unseen_split())
    job.note("The data has one split, so the real images also gave the ranges and densities.");
  const oracle::CoverageMeter meter(
      graph,
      meter_setup(options.coverage, inputs, {dataset.training(), dataset, framing}, measuring),
      job);
  return {meter.measure(set ? data::ImageSource(*set) : measuring, job), job.notes()};
}

}  // namespace faultline
