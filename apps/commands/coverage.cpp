#include "apps/figures/coverage.hpp"

#include <fmt/format.h>

#include "apps/cli/command.hpp"
#include "apps/options/generator_checks.hpp"
#include "data/text.hpp"
#include "data/transforms.hpp"

namespace faultline::apps {
namespace {

std::string layers_table(const Json& coverage, bool beside_real) {
  Table rows{{"layer", "neurons", "NC", "KMNC", "NBC", "SNAC", "TKNC"}};
  for (std::size_t i = 0; i < coverage["layers"].size(); ++i) {
    const Json& layer = coverage["layers"][i];
    std::vector<std::string> row{layer["name"], data::with_commas(layer["neurons"])};
    while (row.size() < rows[0].size()) {
      const std::string key = data::lower(rows[0][row.size()]);
      row.push_back(
          percent(layer[key], 0) +
          (beside_real ? " (" + percent(coverage["real"]["layers"][i][key], 0) + ")" : ""));
    }
    rows.push_back(row);
  }
  return (beside_real ? "By layer, with the real images' in brackets:\n" : "") + table(rows);
}

data::Images realistic_of(const data::Images& images, const gan::GeneratorFile& file,
                          Console& console) {
  const auto verdicts = file.referee.assess(data::converted(images, file.shape));
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < verdicts.size(); ++row) {
    if (verdicts[row].realistic) rows.push_back(row);
  }
  console.note(fmt::format("Only the {} realistic images of {} are counted.",
                           data::with_commas(std::ssize(rows)),
                           data::with_commas(std::ssize(verdicts))));
  return data::select(images, rows);
}

Exit run_coverage(const Arguments& arguments, Console& console) {
  auto [dataset, models] =
      load_inputs(arguments, console, {oracle::card_for(arguments.operands()[0])});
  const oracle::Graph graph =
      require_graph(models[0], dataset.shape(), "its neurons cannot be read");
  const bool has_set = arguments.operands().size() > 1;
  data::Images images =
      has_set ? load_set(arguments.operands()[1], arguments, console, false).measuring().images
              : dataset.measuring().images;
  if (images.shape != dataset.shape()) {
    console.note(fmt::format("The set's {} images are converted to the data's, {}.",
                             images.shape.describe(), dataset.shape().describe()));
  }
  if (arguments.has("generator")) {
    const gan::GeneratorFile file =
        load_generator_for(arguments.path("generator"), dataset, console);
    images = realistic_of(images, file, console);
  }
  if (!dataset.has_unseen_split())
    console.note("The data has one split, so the real images also gave the ranges and densities.");
  Json result =
      CoverageMeter(graph, models[0].title, dataset.shape(), dataset, arguments).measure(images);
  result["notes"] = console.notes();
  const bool beside_real = has_set || arguments.has("generator");
  auto rows = coverage_rows(result, "the set");
  for (auto& row : rows) {
    if (!beside_real) row.erase(row.begin() + 1);
  }
  console.result(fmt::format("{}\n{}\n{}\n", table(rows), layers_table(result, beside_real),
                             result["definition"].get<std::string>()),
                 result);
  return kDone;
}

}  // namespace

Command coverage_command() {
  return {"coverage",
          "MODEL [SET] --data D",
          "Show a set's coverage of a model's neurons, beside the real test images'.",
          1,
          2,
          joined({data_options(),
                  coverage_options(),
                  {{"generator", "gen.h5",
                    "Count only the images that its referee finds realistic."}}}),
          run_coverage,
          {"model.onnx run --data images"}};
}

}  // namespace faultline::apps
