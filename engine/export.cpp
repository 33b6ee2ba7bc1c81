#include <fmt/ranges.h>

#include "core/random.hpp"
#include "core/text.hpp"
#include "data/class_names.hpp"
#include "data/formats/csv.hpp"
#include "data/results/findings.hpp"
#include "data/results/review.hpp"
#include "data/sets.hpp"
#include "engine/engine.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/job.hpp"
#include "engine/options/option.hpp"
#include "engine/options/tables.hpp"
#include "engine/repair/load_material.hpp"
#include "engine/repair/selection_choice.hpp"
#include "engine/runs/outputs.hpp"
#include "engine/runs/run_findings.hpp"
#include "engine/runs/run_folder.hpp"
#include "engine/weaknesses/remeasure.hpp"
#include "oracle/gradients/gradients.hpp"
#include "oracle/models/model.hpp"
#include "repair/export_files.hpp"

namespace faultline {
namespace {

namespace fs = std::filesystem;

/// A label and then each model's answer; -1 for any.
using Pattern = std::vector<int>;

std::vector<Pattern> kind_patterns(const std::vector<std::string>& kinds,
                                   const data::Findings& findings) {
  std::vector<Pattern> patterns;
  for (const std::string& text : kinds) {
    Pattern& pattern = patterns.emplace_back();
    for (const std::string& word : split(text, ":"))
      pattern.push_back(data::class_or_any(word, findings.class_names, "--kind"));
    if (pattern.empty() || pattern.size() > 1 + findings.model_names.size())
      throw invalid_value("kind", text, "a label and then each model's answer, such as 4:4:9");
    pattern.resize(1 + findings.model_names.size(), data::kAnyClass);
  }
  return patterns;
}

std::vector<std::size_t> chosen_rows(const data::ReviewedFindings& run,
                                     const ExportOptions& options) {
  const std::string& verdict = options.verdict;
  const std::optional<int> wrong = options.wrong;
  if (wrong && *wrong > std::ssize(run.findings.model_names))
    throw invalid_value(
        "wrong", std::to_string(*wrong),
        fmt::format("a whole number from 1 to {}", run.findings.model_names.size()));
  const std::vector<Pattern> patterns = kind_patterns(options.kinds, run.findings);
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < run.findings.records.size(); ++row) {
    Pattern kind = run.findings.records[row].predictions;
    kind.insert(kind.begin(), run.label(row));
    const auto matches = [&](const Pattern& pattern) {
      return std::ranges::equal(pattern, kind, [](int wanted, int is) {
        return wanted == data::kAnyClass || wanted == is;
      });
    };
    const data::ReviewStatus status = run.status(row);
    if ((verdict == "all" ||
         verdict == data::kReviewStatusNames.at(static_cast<std::size_t>(status)) ||
         (verdict == "usable" && status != data::ReviewStatus::unrecognisable)) &&
        (!wrong || kind[*wrong] != kind[0]) &&
        (patterns.empty() || std::ranges::any_of(patterns, matches))) {
      rows.push_back(row);
    }
  }
  return rows;
}

void select_within_budget(repair::Export& chosen, const RunFolder& folder,
                          const ExportOptions& options, Job& job) {
  const SelectionChoice selection(options.selection);
  if (selection.needs_measures()) std::ignore = job.required(options.model, "model");
  chosen.measures = Matrix(chosen.rows.size(), 0);
  std::size_t real_images = 0;
  if (!options.model.empty() || selection.needs_data()) {
    std::vector<oracle::Card> cards;
    if (!options.model.empty()) cards.push_back(job.card(options.model));
    const auto [dataset, models] = load_inputs(options.data, job, cards);
    real_images = dataset.training().count();
    for (const oracle::Model& model : models) {
      repair::FindingPool pool;
      pool.add(chosen.run, chosen.rows, folder.path,
               sources_of(folder.summary_if_any(), dataset, {dataset.shape()}, job), dataset);
      chosen.measures = selection.measures(
          oracle::Gradients(oracle::require_graph(model, dataset.shape(), "it gives no measures")),
          pool);
    }
  }
  std::vector<std::size_t> kept =
      selection.rows(chosen.measures, real_images, Random(options.seed));
  chosen.measures = chosen.measures(kept, Eigen::all).eval();
  for (std::size_t& row : kept) row = chosen.rows[row];
  chosen.rows = std::move(kept);
}

/// The images on which a weakness was confirmed, as findings of no model.
data::Findings weakness_set(const RunFolder& folder, int number, const DataOptions& given,
                            Job& job) {
  const RunResult summary = folder.read_summary();
  if (number > std::ssize(summary.weaknesses))
    throw InputError(
        folder.path,
        fmt::format("it has no weakness {}, but {} in all", number, summary.weaknesses.size()),
        "Give --weakness the number that the report shows.");
  const std::vector<data::WeaknessImages> stored = folder.read_weakness_images(summary);
  const Inputs inputs = inputs_to_remake(stored, data_of_run(given, summary), job);
  data::ImageSet images = search::StoredImages(stored[number - 1], inputs.dataset).pixels();
  if (images.count() == 0)
    throw InputError(inputs.dataset.path, "it holds none of the weakness's real images",
                     "Give the run's own --data.");
  return repair::as_findings(std::move(images), summary.data.class_names,
                             stored[number - 1].edits[0]);
}

/// What `retrain` would learn from, beside the real images.
data::Findings repair_set(const RunFolder& folder, const ExportOptions& options, Job& job) {
  const std::vector<oracle::Card> cards =
      options.model.empty() ? std::vector<oracle::Card>() : std::vector{job.card(options.model)};
  const auto loaded = load_material(
      {folder.path}, data_of_run(options.data, folder.summary_if_any()), cards, false, job);
  repair::Material& material = *loaded;
  for (const oracle::Model& model : material.inputs.models) material.keep_weaknesses_of(model);
  std::erase_if(material.weaknesses, [&](const repair::KnownWeakness& known) {
    return (options.wrong && known.stated().model + 1 != *options.wrong) ||
           (options.weakness && std::cmp_not_equal(known.place + 1, *options.weakness));
  });
  const Random random(options.seed);
  const data::ImageSet measuring = material.take_measuring(random.fork("test"));
  data::ImageSet set = material.findings.not_made_from(measuring.images).set;
  data::append(set, material
                        .draw(material.training, material.usual_draws(material.training.count()),
                              random.fork("drawn"))
                        .set);
  if (set.count() == 0)
    throw InputError(folder.path, "it has neither a finding nor a weakness to learn from",
                     "Search for longer, or leave --wrong, --weakness and --model out.");
  return repair::as_findings(std::move(set), material.inputs.dataset.class_names, {});
}

/// Makes way for a new export, by removing only the pictures that an older one wrote.
void clear_folder(const Path& folder, const Outputs& outputs) {
  outputs.claim_folder(folder);
  if (!fs::exists(folder) || fs::is_empty(folder)) return;
  if (!fs::exists(folder / "findings.csv"))
    throw InputError(folder, "it exists, and is not an export", "Choose another name with -o.");
  outputs.claim(folder / "findings.csv");
  outputs.claim(folder / "classes.txt");
  for (const auto& [cells, place] :
       data::read_columns(data::open_stream(folder / "findings.csv"), {"path", "finding"})) {
    if (extension_of(cells[0]) == ".png")
      fs::remove(resolve_beside(folder / "findings.csv", cells[0]));
  }
  fs::remove(folder / repair::kHeldOutMark);
}

}  // namespace

WrittenImages export_findings(const ExportOptions& options, const Context& context) {
  validate(options, export_table);
  Job job("export", context, {options, export_table});
  const Path path = job.required(options.output.path, "output");
  const Outputs outputs(job, options.output);
  const RunFolder folder = RunFolder::existing(options.run);
  repair::Export chosen{.unvetted = options.unvetted};
  chosen.is_held_out = options.purpose.empty() &&
                       (options.weakness || edits_measuring_images(folder.summary_if_any()));
  ExportOptions filters = options;
  if (!options.purpose.empty()) {
    chosen.run.findings = repair_set(folder, options, job);
    filters.wrong.reset();
    filters.model.clear();
  } else if (options.weakness) {
    chosen.run.findings = weakness_set(folder, *options.weakness, options.data, job);
  } else if (!chosen.unvetted) {
    chosen.run = folder.read_findings();
  } else if (auto failures = folder.read_unvetted()) {
    chosen.run.findings = std::move(*failures);
  } else {
    throw InputError(folder.path, "it kept no unvetted failures",
                     "Run a fuzzer with --keep-unvetted.");
  }
  chosen.rows = chosen_rows(chosen.run, filters);
  if (chosen.rows.empty()) {
    throw InputError(
        folder.path,
        fmt::format("none of its {} findings is chosen", chosen.run.findings.records.size()),
        "Widen --kind, --wrong or --verdict.");
  }
  select_within_budget(chosen, folder, filters, job);
  if (extension_of(path) == ".npz") {
    repair::write_npz(chosen, outputs.file({".npz"}));
  } else {
    clear_folder(path, outputs);
    repair::write_pictures(chosen, path);
  }
  return {path, std::ssize(chosen.rows)};
}

}  // namespace faultline
