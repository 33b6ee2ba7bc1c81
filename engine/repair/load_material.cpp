#include "engine/repair/load_material.hpp"

#include <fmt/format.h>

#include "data/formats/zip.hpp"
#include "engine/runs/run_findings.hpp"
#include "gan/generator_file.hpp"
#include "repair/export_files.hpp"

namespace faultline {
namespace {

/// Whether the run read photographs as it needed them, as we then must.
bool lists_photos(const RunFolder& run) {
  const RunResult summary = run.summary_if_any();
  const auto stored = run.read_weakness_images(summary);
  return (edits_measuring_images(summary) || summary.referee.backbone) &&
         (stored.empty() || stored[0].framing);
}

bool is_marked_held_out(const Path& set) {
  if (is_directory(set)) return exists(set / repair::kHeldOutMark);
  if (extension_of(set) != ".npz") return exists(set.parent_path() / repair::kHeldOutMark);
  return std::ranges::count(data::ZipArchive(set).names(),
                            std::string(repair::kHeldOutMark) + ".npy") > 0;
}

void add_findings(const RunFolder& run, bool unvetted, repair::Material& material, Job& job) {
  const data::Dataset& dataset = material.inputs.dataset;
  const data::Dataset& whole = material.whole().dataset;
  if (!is_made_from_measuring_split(run.summary_if_any(), whole))
    return material.findings.append(findings_to_learn(run, dataset, whole, unvetted, job));
  const data::ReviewedFindings found = run.read_findings();
  repair::require_same_classes(found.findings, run.path, dataset);
  material.add_edits_of(found);
  job.note(
      fmt::format("The findings of {} are made from the images that measure the result, so "
                  "their edits are made again on training images.",
                  run.name()));
}

data::ImageSet set_to_add(const Path& path, const data::Dataset& dataset,
                          const DataOptions& options, Job& job) {
  data::ImageSet set = load_set_like(
      path, dataset, dataset.framing.value_or(data::Framing{dataset.shape()}), false, options, job);
  if (is_marked_held_out(path))
    throw InputError(path, "it was exported from the images that measure the result",
                     "Add the run itself, or export it with --for training.");
  return set;
}

}  // namespace

std::vector<RunFolder> runs_among(const std::vector<Path>& runs_and_sets) {
  std::vector<RunFolder> runs;
  for (const Path& path : runs_and_sets) {
    if (const auto run = RunFolder::at(path)) runs.push_back(*run);
  }
  return runs;
}

std::unique_ptr<repair::Material> load_material(const std::vector<Path>& runs_and_sets,
                                                const DataOptions& data,
                                                const std::vector<oracle::Card>& cards,
                                                bool unvetted, Job& job) {
  const std::vector<RunFolder> runs = runs_among(runs_and_sets);
  auto material = std::make_unique<repair::Material>(std::ranges::all_of(runs, lists_photos)
                                                         ? list_inputs(data, job, cards)
                                                         : load_inputs(data, job, cards));
  for (const RunFolder& run : runs) {
    const RunResult summary = run.summary_if_any();
    material->add_weaknesses(summary, run.read_weakness_images(summary), run.name(), job);
    if (!summary.field || !summary.field->camera || summary.field->camera->status != kExplained)
      continue;
    material->camera = gan::load_camera(run.camera());
    if (!material->camera || material->camera->info != summary.field->camera)
      throw InputError(run.camera(), "it is missing, or is not the camera of this run",
                       "Make the run again.");
  }
  if (material->inputs.dataset.measuring().is_listed()) material->hold_photos(job);
  for (const RunFolder& run : runs) add_findings(run, unvetted, *material, job);
  material->set_confirming_images_aside();
  material->findings = material->without_confirming(material->findings);
  for (const Path& path : runs_and_sets) {
    if (!RunFolder::at(path))
      material->add_set(set_to_add(path, material->inputs.dataset, data, job), path, job);
  }
  return material;
}

}  // namespace faultline
