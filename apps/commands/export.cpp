#include <fmt/ranges.h>

#include "apps/command.hpp"
#include "apps/inputs.hpp"
#include "apps/run_folder.hpp"
#include "data/error.hpp"
#include "data/formats/csv.hpp"
#include "data/formats/npy.hpp"
#include "data/formats/picture.hpp"
#include "data/formats/zip.hpp"
#include "data/text.hpp"

namespace faultline::apps {
namespace {

namespace fs = std::filesystem;

/// A label and then each model's answer; -1 for any.
using Pattern = std::vector<int>;

std::vector<Pattern> kind_patterns(const Arguments& arguments, const data::Findings& findings) {
  std::vector<Pattern> patterns;
  for (const std::string& text : arguments.texts("kind")) {
    Pattern& pattern = patterns.emplace_back();
    for (const std::string& word : data::split(text, ":"))
      pattern.push_back(class_or_any(word, findings.class_names, "--kind"));
    if (pattern.empty() || pattern.size() > 1 + findings.model_names.size())
      arguments.reject("kind", "a label and then each model's answer, such as 4:4:9");
    pattern.resize(1 + findings.model_names.size(), kAnyClass);
  }
  return patterns;
}

std::vector<std::size_t> chosen_rows(const data::ReviewedFindings& run,
                                     const Arguments& arguments) {
  std::vector<std::string> verdicts{"usable", "all"};
  verdicts.insert(verdicts.end(), data::kStandingNames.begin(), data::kStandingNames.end());
  const std::string verdict = arguments.choice("verdict", verdicts);
  const auto wrong = arguments.count("wrong", 1, std::ssize(run.findings.model_names));
  const std::vector<Pattern> patterns = kind_patterns(arguments, run.findings);
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < run.findings.records.size(); ++row) {
    Pattern kind = run.findings.records[row].predictions;
    kind.insert(kind.begin(), run.label(row));
    const auto matches = [&](const Pattern& pattern) {
      return std::ranges::equal(
          pattern, kind, [](int wanted, int is) { return wanted == kAnyClass || wanted == is; });
    };
    const data::Standing standing = run.standing(row);
    if ((verdict == "all" ||
         verdict == data::kStandingNames.at(static_cast<std::size_t>(standing)) ||
         (verdict == "usable" && standing != data::Standing::unrecognisable)) &&
        (!wrong || kind[*wrong] != kind[0]) &&
        (patterns.empty() || std::ranges::any_of(patterns, matches))) {
      rows.push_back(row);
    }
  }
  return rows;
}

void write_npz(const data::ReviewedFindings& run, const std::vector<std::size_t>& rows,
               const Path& path) {
  const data::ImageSet set = run.select(rows);
  std::vector<int> predictions;
  for (const std::size_t row : rows)
    std::ranges::copy(run.findings.records[row].predictions, std::back_inserter(predictions));
  const auto [height, width, channels] = set.images.shape;
  const std::vector<int> sides{static_cast<int>(rows.size()), height, width, channels};
  // PyTorch's losses want 64-bit labels.
  const std::vector<std::int64_t> labels(set.labels.begin(), set.labels.end());
  const std::vector<std::int64_t> numbers(rows.begin(), rows.end());
  data::write_file(
      path,
      data::encode_zip(
          {{"x.npy", data::encode_npy({set.images.pixels.data(), {sides.begin(), sides.end()}})},
           {"y.npy", data::encode_npy(labels)},
           {"predictions.npy",
            data::encode_npy({predictions.data(), {rows.size(), run.findings.model_names.size()}})},
           {"finding.npy", data::encode_npy(numbers)},
           {"class_names.npy", data::encode_npy(run.findings.class_names)}}));
}

/// Folders are named by padded numbers, so that loaders that sort them get the classes' own order.
void write_pictures(const data::ReviewedFindings& run, const std::vector<std::size_t>& rows,
                    const Path& folder) {
  const std::vector<std::string>& names = run.findings.class_names;
  const std::size_t digits = std::max<std::size_t>(3, std::to_string(names.size()).size());
  const auto class_folder = [&](std::size_t label) { return fmt::format("{:0{}}", label, digits); };
  std::string listed;
  for (std::size_t label = 0; label < names.size(); ++label) {
    fs::create_directories(folder / class_folder(label));
    const std::vector<std::string> lines = data::split(names[label], "\r\n");
    listed +=
        lines.empty() ? fmt::format("{}\n", label) : fmt::format("{}\n", fmt::join(lines, " "));
  }
  std::string csv = "path,label,label_name,verdict,finding,confidence";
  for (std::size_t model = 1; model <= run.findings.model_names.size(); ++model)
    csv += fmt::format(",prediction_{}", model);
  for (const std::size_t row : rows) {
    const std::string name = fmt::format("{}/{:06}.png", class_folder(run.label(row)), row);
    data::write_file(folder / name, data::encode_png(run.findings.images[row]));
    const data::Finding& finding = run.findings.records[row];
    csv += fmt::format("\n{},{},{},{},{},{:.6f},{}", name, run.label(row),
                       data::csv_cell(names[run.label(row)]),
                       data::kStandingNames.at(static_cast<std::size_t>(run.standing(row))), row,
                       finding.confidence, fmt::join(finding.predictions, ","));
  }
  data::write_file(folder / "classes.txt", listed);
  data::write_file(folder / "findings.csv", csv + "\n");
}

/// Makes way for a new export, by removing only the pictures that an older one wrote.
void clear_folder(const Path& folder, const Arguments& arguments) {
  if (!fs::exists(folder) || (fs::is_directory(folder) && fs::is_empty(folder))) return;
  if (!fs::exists(folder / "findings.csv"))
    throw InputError(folder, "it exists, and is not an export", "Choose another name with -o.");
  claim(folder / "findings.csv", arguments);
  for (const auto& [cells, place] :
       data::read_columns(data::open_stream(folder / "findings.csv"), {"path", "finding"})) {
    if (data::extension_of(cells[0]) == ".png")
      fs::remove(data::resolve_beside(folder / "findings.csv", cells[0]));
  }
}

Exit run(const Arguments& arguments, Console& console) {
  const Path path = arguments.path("output");
  const RunFolder folder = RunFolder::existing(arguments.operands()[0]);
  const data::ReviewedFindings run = folder.read_findings();
  const std::vector<std::size_t> rows = chosen_rows(run, arguments);
  if (rows.empty()) {
    throw InputError(folder.path,
                     fmt::format("none of its {} findings is chosen", run.findings.records.size()),
                     "Widen --kind, --wrong or --verdict.");
  }
  if (data::extension_of(path) == ".npz") {
    write_npz(run, rows, output_file(arguments, {".npz"}));
  } else {
    clear_folder(path, arguments);
    write_pictures(run, rows, path);
  }
  console.result(fmt::format("Wrote {} findings to {}. Unreviewed ones are model-labelled.\n",
                             data::with_commas(std::ssize(rows)), path.native()),
                 {{"output", path}, {"images", rows.size()}});
  return kDone;
}

}  // namespace

Command export_command() {
  return {
      "export",
      "RUN -o FOLDER|set.npz",
      "Write a run's findings as PNG folders with a CSV, or as NPZ.",
      1,
      1,
      joined(
          {output_options("PATH", "An .npz file, or else a folder."),
           {{"kind", "L:A:B",
             "Only this label and these answers, by name or number; * is any. It may be repeated.",
             true},
            {"wrong", "N", "Only findings on which model 1, or 2, is wrong."},
            {"verdict", "NAME",
             "By a person's review: confirmed, relabelled, unrecognisable, unreviewed, all or "
             "usable (usable: all but unrecognisable)."}}}),
      run};
}

}  // namespace faultline::apps
