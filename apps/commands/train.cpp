#include <fmt/format.h>

#include "apps/command.hpp"
#include "apps/inputs.hpp"
#include "apps/training.hpp"
#include "data/text.hpp"

namespace faultline::apps {
namespace {

std::string quality_table(const gan::GeneratorFile& file) {
  if (file.quality.classes.empty()) return "";
  std::vector<std::vector<std::string>> rows{
      {"class", "images", "label kept", "precision", "recall", "variety"}};
  const auto add = [&](const std::string& name, const std::string& images,
                       const gan::Fidelity& fidelity, const std::string& variety) {
    rows.push_back({name, images, fmt::format("{:.3f}", fidelity.label_kept),
                    fmt::format("{:.3f}", fidelity.precision),
                    fmt::format("{:.3f}", fidelity.recall), variety});
  };
  for (const gan::ClassQuality& entry : file.quality.classes) {
    add(file.class_names.at(entry.label), data::with_commas(entry.training_images), entry.samples,
        fmt::format("{:.2f}", entry.variety));
  }
  add("all samples", "", file.quality.samples, "");
  add("real images", "", file.quality.real, "");
  return "Samples against held-out real images, as the referee sees them:\n" + table(rows);
}

Exit run(const Arguments& arguments, Console& console) {
  const data::Stopwatch clock;
  gan::TrainOptions options = read_training_options(arguments);
  options.budget = {arguments.count("steps"), arguments.seconds("time")};
  const Path path = output_file(arguments, {".h5", ".hdf5"});
  claim(grid_path(path), arguments);
  const data::Dataset dataset = load_inputs(arguments, console).dataset;
  if (options.budget.seconds)
    *options.budget.seconds =
        std::max(*options.budget.seconds / 2, *options.budget.seconds - clock.seconds());
  const gan::GeneratorFile file = train_and_save(dataset, options, path, console);

  if (file.shape != dataset.shape()) {
    console.note(fmt::format("The images were scaled from {} to {}.", dataset.shape().describe(),
                             file.shape.describe()));
  }
  if (console.stop_requested() && file.generator)
    console.warn("Training was interrupted; the generator is as it stood.");
  for (const std::string& warning : file.warnings()) console.warn(warning);
  const oracle::Calibration& referee = file.referee.calibration;
  console.result(
      quality_table(file) +
          fmt::format("The referee labels {} of {} held-out images rightly. It accepts "
                      "{}, and is right on {} of those.\n",
                      percent(referee.accuracy), data::with_commas(referee.images),
                      percent(referee.accepted, 1), percent(referee.accepted_accuracy)) +
          (file.generator ? fmt::format("Wrote {} and {} in {}.\n", path.native(),
                                        grid_path(path).native(), duration(clock.seconds()))
                          : ""),
      {{"output", path},
       {"steps", file.steps},
       {"seconds", clock.seconds()},
       {"interrupted", console.stop_requested()},
       {"referee", referee_json(file.referee)},
       {"quality", quality_json(file)},
       {"warnings", console.warnings()}});
  return console.stop_requested() ? kInterrupted : kDone;
}

}  // namespace

Command train_command() {
  return {"train",
          "--data D -o gen.h5",
          "Train a generator and its referee.",
          0,
          0,
          joined({data_options(),
                  output_options("gen.h5", "The generator file."),
                  {{"time", "TIME", "Budget for all of it, such as 5m."},
                   {"steps", "N",
                    "Budget in generator steps; repeatable (1,500 to 6,000, by data size)."}},
                  training_options()}),
          run};
}

}  // namespace faultline::apps
