#include <fmt/format.h>

#include "apps/cli/command.hpp"
#include "apps/options/generator_checks.hpp"
#include "apps/options/outputs.hpp"
#include "apps/options/referee_options.hpp"
#include "data/text.hpp"
#include "data/transforms.hpp"

namespace faultline::apps {
namespace {

oracle::Referee chosen_referee(gan::GeneratorFile& file, const Arguments& arguments,
                               Console& console) {
  if (!arguments.has("real"))
    return RefereeChoice(arguments, nullptr, {}, console).applied_to(file.referee, nullptr);
  data::Dataset real = load_set(arguments.path("real"), arguments, console);
  match_to_data(file, arguments.path("generator"), real, console);

  return RefereeChoice(arguments, &real, {}, console).applied_to(file.referee, &real);
}

Exit run_judge(const Arguments& arguments, Console& console) {
  const Path path = output_file(arguments, {".csv"});
  gan::GeneratorFile file = gan::load_generator_file(arguments.path("generator"));
  const oracle::Referee referee = chosen_referee(file, arguments, console);
  const data::Dataset dataset = load_images_to_label(arguments, console).dataset;
  if (dataset.shape() != file.shape)
    console.note(fmt::format("The {} images are converted to the referee's size, {}.",
                             dataset.shape().describe(), file.shape.describe()));
  const std::vector<oracle::Verdict> verdicts =
      referee.assess(data::converted(dataset.measuring().images, file.shape));
  std::string csv = "index,label,confidence,accepted\n";
  for (std::size_t row = 0; row < verdicts.size(); ++row)
    csv += fmt::format("{},{},{:.6f},{:d}\n", row, verdicts[row].label, verdicts[row].confidence,
                       verdicts[row].accepted());
  data::write_file(path, csv);
  const auto realistic = std::ranges::count_if(verdicts, &oracle::Verdict::realistic);
  const auto accepted = std::ranges::count_if(verdicts, &oracle::Verdict::accepted);
  console.result(
      fmt::format("Of {} images (split: {}) the referee finds {} realistic, and is sure of the "
                  "label of {} of those. Wrote {}; its labels are model-labelled.\n",
                  data::with_commas(std::ssize(verdicts)), data::name_of(dataset.measuring_split()),
                  data::with_commas(realistic), data::with_commas(accepted), path.native()),
      {{"output", path},
       {"images", verdicts.size()},
       {"split", data::name_of(dataset.measuring_split())},
       {"realistic", realistic},
       {"accepted", accepted}});
  return kDone;
}

}  // namespace

Command judge_command() {
  return {"judge",
          "--generator gen.h5 --data SET -o v.csv",
          "Write the referee's view of any images.",
          0,
          0,
          joined({data_options(),
                  output_options("v.csv", "Gets index, label, confidence and accepted."),
                  {{"generator", "gen.h5", "The file that holds the referee."},
                   {"real", "PATH", "With --referee: the real, labelled data."}},
                  referee_options()}),
          run_judge,
          {"--generator gen.h5 --data photos -o verdicts.csv"}};
}

}  // namespace faultline::apps
