#include <fmt/format.h>

#include "data/dataset.hpp"
#include "data/transforms.hpp"
#include "engine/engine.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/inputs/referee_choice.hpp"
#include "engine/job.hpp"
#include "engine/options/option.hpp"
#include "engine/options/tables.hpp"
#include "engine/runs/outputs.hpp"
#include "gan/generator_file.hpp"
#include "oracle/referee/cnn_referee.hpp"

namespace faultline {
namespace {

oracle::CnnReferee chosen_referee(gan::GeneratorFile& file, const JudgeOptions& options, Job& job) {
  if (options.real.empty())
    return RefereeChoice(options.referee, nullptr, {}, job).applied_to(file.referee, nullptr);
  data::Dataset real = load_set(options.real, options.data, job);
  file = open_generator(options.generator, real, job);

  return RefereeChoice(options.referee, &real, {}, job).applied_to(file.referee, &real);
}

}  // namespace

JudgeResult judge(const JudgeOptions& options, const Context& context) {
  validate(options, judge_table);
  Job job("judge", context, {options, judge_table});
  const Path path = Outputs(job, options.output).file({".csv"});
  gan::GeneratorFile file = gan::load_generator_file(job.required(options.generator, "generator"));
  const oracle::CnnReferee referee = chosen_referee(file, options, job);
  const data::Dataset dataset = load_images_to_label(options.data, job).dataset;
  if (dataset.shape() != file.shape)
    job.note(fmt::format("The {} images are converted to the referee's size, {}.",
                         dataset.shape().describe(), file.shape.describe()));
  const std::vector<oracle::Verdict> verdicts =
      referee.assess(data::converted(dataset.measuring().images, file.shape));
  std::string csv = "index,label,confidence,accepted\n";
  for (std::size_t row = 0; row < verdicts.size(); ++row)
    csv += fmt::format("{},{},{:.6f},{:d}\n", row, verdicts[row].label, verdicts[row].confidence,
                       verdicts[row].accepted());
  write_file(path, csv);
  return {{path, std::ssize(verdicts)},
          data::name_of(dataset.measuring_split()),
          std::ranges::count_if(verdicts, &oracle::Verdict::realistic),
          std::ranges::count_if(verdicts, &oracle::Verdict::accepted)};
}

}  // namespace faultline
