#include "apps/faultline/faultline.hpp"

#include <deque>
#include <mutex>
#include <sstream>

#include "apps/cli/command.hpp"
#include "apps/runs/run_folder.hpp"
#include "data/error.hpp"
#include "oracle/models/in_process.hpp"

namespace faultline {
namespace {

Matrix scores_of(const Subject& subject, data::ImageView images, std::mutex& turn) {
  std::vector<float> scores;
  try {
    std::unique_lock lock(turn, std::defer_lock);
    if (!subject.is_thread_safe) lock.lock();
    const auto [height, width, channels] = images.shape;
    scores = subject.scores({images.count(), height, width, channels, images.pixels});
  } catch (const std::exception& error) {
    throw InputError(subject.name, fmt::format("it fails to run: {}", error.what()),
                     "Mend its function.");
  }
  if (scores.empty() || scores.size() % images.count() != 0) {
    throw InputError(subject.name,
                     fmt::format("it gives {} scores for {} images", scores.size(), images.count()),
                     "Return a score for each class of each image.");
  }
  const auto rows = static_cast<Index>(images.count());
  return Eigen::Map<Matrix>(scores.data(), rows, std::ssize(scores) / rows);
}

}  // namespace

Reply run(const std::vector<std::string>& words, const std::vector<Subject>& subjects,
          std::ostream* log) {
  std::ostringstream out;
  std::ostream nowhere(nullptr);
  apps::Console console(out, log != nullptr ? *log : nowhere, false);
  console.use_json();
  std::mutex turn;
  std::deque<oracle::InProcess> models;
  try {
    for (const Subject& subject : subjects)
      models.emplace_back(subject.name,
                          [&](data::ImageView images) { return scores_of(subject, images, turn); });
  } catch (const InputError& error) {
    console.error(error.what());
    return {apps::kBadInput, out.str()};
  }
  const int status = apps::run_command_line(words, console);
  return {status, out.str()};
}

std::vector<Fault> read_faults(const std::string& run_folder) {
  const data::Findings findings = apps::RunFolder::existing(run_folder).read_findings().usable();
  const auto [height, width, channels] = findings.images.shape;
  std::vector<Fault> faults;
  for (const data::Finding& finding : findings.records) {
    const auto pixels = findings.images[faults.size()].pixels;
    faults.push_back({{pixels.begin(), pixels.end()},
                      height,
                      width,
                      channels,
                      finding.label,
                      finding.predictions});
  }
  return faults;
}

}  // namespace faultline
