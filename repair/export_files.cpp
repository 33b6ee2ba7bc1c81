#include "repair/export_files.hpp"

#include <fmt/ranges.h>

#include <map>

#include "core/text.hpp"
#include "data/formats/csv.hpp"
#include "data/formats/npy.hpp"
#include "data/formats/picture.hpp"
#include "data/formats/zip.hpp"
#include "oracle/repair/measures.hpp"

namespace faultline::repair {
namespace {

std::string measure_name(Index column) {
  std::string name(oracle::kMeasureNames.at(column));
  std::ranges::replace(name, '-', '_');
  return name;
}

std::string space_name(const data::Finding& finding) {
  return std::string(data::kSpaceNames.at(static_cast<std::size_t>(finding.origin.space())));
}

}  // namespace

void write_npz(const Export& chosen, const Path& path) {
  const auto& [run, unvetted, is_held_out, rows, measures] = chosen;
  const data::ImageSet set = run.select(rows);
  std::vector<int> predictions;
  std::vector<std::string> spaces;
  for (const std::size_t row : rows) {
    std::ranges::copy(run.findings.records[row].predictions, std::back_inserter(predictions));
    spaces.push_back(space_name(run.findings.records[row]));
  }

  // PyTorch's losses want 64-bit labels.
  const std::vector<std::int64_t> labels(set.labels.begin(), set.labels.end());
  const std::vector<std::int64_t> numbers(rows.begin(), rows.end());
  std::map<std::string, std::string> entries{
      {"x.npy", data::encode_npy(set.images)},
      {"y.npy", data::encode_npy(labels)},
      {"predictions.npy",
       data::encode_npy({predictions.data(), {rows.size(), run.findings.model_names.size()}})},
      {"finding.npy", data::encode_npy(numbers)},
      {"space.npy", data::encode_npy(spaces)},
      {"class_names.npy", data::encode_npy(run.findings.class_names)}};
  for (Index column = 0; column < measures.cols(); ++column) {
    const std::vector<float> values(measures.col(column).begin(), measures.col(column).end());
    entries.emplace(measure_name(column) + ".npy", data::encode_npy(values));
  }
  if (is_held_out)
    entries.emplace(std::string(kHeldOutMark) + ".npy", data::encode_npy(std::vector{1}));
  write_file(path, data::encode_zip(entries));
}

void write_pictures(const Export& chosen, const Path& folder) {
  const auto& [run, unvetted, is_held_out, rows, measures] = chosen;
  const std::vector<std::string>& names = run.findings.class_names;
  const std::size_t digits = std::max<std::size_t>(3, std::to_string(names.size()).size());
  const auto class_folder = [&](std::size_t label) { return fmt::format("{:0{}}", label, digits); };
  std::string listed;
  for (std::size_t label = 0; label < names.size(); ++label) {
    std::filesystem::create_directories(folder / class_folder(label));
    const std::vector<std::string> lines = split(names[label], "\r\n");
    listed +=
        lines.empty() ? fmt::format("{}\n", label) : fmt::format("{}\n", fmt::join(lines, " "));
  }
  std::string csv = "path,label,label_name,verdict,finding,confidence";
  for (std::size_t model = 1; model <= run.findings.model_names.size(); ++model)
    csv += fmt::format(",prediction_{}", model);
  for (Index column = 0; column < measures.cols(); ++column) csv += "," + measure_name(column);
  csv += ",space";
  for (Index i = 0; i < std::ssize(rows); ++i) {
    const std::size_t row = rows[i];
    const std::string name = fmt::format("{}/{:06}.png", class_folder(run.label(row)), row);
    write_file(folder / name, data::encode_png(run.findings.images[row]));
    const data::Finding& finding = run.findings.records[row];
    csv += fmt::format(
        "\n{},{},{},{},{},{:.6f}", name, run.label(row), data::csv_cell(names[run.label(row)]),
        unvetted ? "unvetted"
                 : data::kReviewStatusNames.at(static_cast<std::size_t>(run.status(row))),
        row, finding.confidence);
    for (const int answer : finding.predictions) csv += fmt::format(",{}", answer);
    for (Index column = 0; column < measures.cols(); ++column)
      csv += fmt::format(",{:.6g}", measures(i, column));
    csv += "," + space_name(finding);
  }
  if (is_held_out)
    write_file(folder / kHeldOutMark, "These images measure a repair, so do not train on them.\n");
  write_file(folder / "classes.txt", listed);
  write_file(folder / "findings.csv", csv + "\n");
}

data::Findings as_findings(data::ImageSet set, const std::vector<std::string>& class_names,
                           const data::Edits& edits) {
  data::Findings findings{.class_names = class_names, .images = std::move(set.images)};
  for (const int label : set.labels)
    findings.records.push_back(
        {.label = label, .confidence = 1, .origin = {.source_row = 0, .edits = edits}});
  return findings;
}

}  // namespace faultline::repair
