#include "engine/job.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <cmath>

#include "core/format.hpp"
#include "core/parallel.hpp"
#include "core/quota.hpp"
#include "core/ranks.hpp"
#include "data/own_edits.hpp"
#include "engine/engine.hpp"
#include "engine/options/option.hpp"
#include "oracle/graph/runtime.hpp"
#include "oracle/graph/session.hpp"
#include "oracle/models/stated_settings.hpp"

namespace faultline {

namespace {

constexpr int kMostThreads = 1024;

/// Ranks on one machine share its cores and GPUs.
void choose_processors(const Context& context) {
  static const int all_cores = static_cast<int>(std::ceil(
      std::min<double>(thread_count(), Quota::of_this_process().cores.value_or(kMostThreads))));
  std::string host(256, '\0');
  gethostname(host.data(), host.size());
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  const int sharing =
      ranks::peers(host + std::string(reinterpret_cast<const char*>(&cores), sizeof cores)).count;
  const int turn = ranks::peers(host).turn;
  const int threads = context.threads.value_or(std::max(1, all_cores / sharing));
  if (threads < 1 || threads > kMostThreads)
    throw invalid_value("threads", std::to_string(threads),
                        fmt::format("a whole number from 1 to {}", kMostThreads));
  oracle::use_threads(threads);
  oracle::use_cpu();
  if (context.device == Device::cuda) oracle::use_gpu(turn);
}

/// A run's cards name a model from the run's folder.
Path canonical_name(const Path& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
}

}  // namespace

Job::Job(std::string command, const Context& context)
    : command_(std::move(command)), context_(context) {
  for (const Subject& subject : context.subjects) {
    if (subject.name.empty() || subject_at(subject.name) != &subject)
      throw InputError(subject.name, "this name is empty, or two classifiers have it",
                       "Give each its own name.");
  }
  data::use_own_edits(context.edits);
  choose_processors(context);
  if (const std::string blas = oracle::slow_blas_in_use(); !blas.empty())
    warn(fmt::format("LibTorch is using the slow BLAS {}. Link LibTorch before it.", blas));
}

Job::Job(std::string command, const Context& context, InputFiles inputs)
    : Job(std::move(command), context) {
  input_files_ = std::make_shared<InputFiles>(std::move(inputs));
}

InputFiles& Job::input_files() const {
  if (!input_files_) throw std::logic_error(command_ + " writes files, but names no inputs");
  return *input_files_;
}

Job Job::silenced() const {
  Job copy = *this;
  copy.is_silent_ = true;
  return copy;
}

void Job::progress(const std::string& stage, double done, const std::string& detail) {
  if (context_.monitor != nullptr) context_.monitor->progress(stage, done, detail);
}

void Job::message(Level level, const std::string& text) {
  if (level != Level::status) {
    std::vector<std::string>& kept = level == Level::note ? notes_ : warnings_;
    if (std::ranges::count(kept, text) > 0) return;
    kept.push_back(text);
  }
  if (context_.monitor != nullptr && !is_silent_) context_.monitor->message(level, text);
}

void Job::enable_graceful_stop() {
  if (context_.monitor != nullptr) context_.monitor->enable_graceful_stop();
}

bool Job::stop_requested() const {
  return context_.monitor != nullptr && context_.monitor->stop_requested();
}

Path Job::required(const Path& value, const std::string& option) const {
  if (value.empty())
    throw InputError(command_, fmt::format("--{} is missing", option),
                     fmt::format("See `faultline {} --help`.", command_));
  return value;
}

const Subject* Job::subject_at(const Path& path) const {
  const auto found =
      std::ranges::find(context_.subjects, canonical_name(path),
                        [](const Subject& subject) { return canonical_name(subject.name); });
  return found == context_.subjects.end() ? nullptr : &*found;
}

oracle::Card Job::card(const Path& model) const {
  oracle::Card result = subject_at(model) != nullptr ? oracle::Card{.source = model, .path = model}
                                                     : oracle::card_for(model, context_.monitor);
  result.subject = subject_at(result.path);
  if (result.subject != nullptr && result.subject->network) oracle::add_stated_settings(result);
  return result;
}

std::vector<oracle::Card> Job::cards(const std::vector<Path>& models, std::size_t fewest,
                                     std::size_t most) const {
  if (models.size() < fewest || models.size() > most)
    throw InputError(command_, "it is given " + counted(std::ssize(models), "model"),
                     fewest == most ? fmt::format("Give {}.", most)
                                    : fmt::format("Give from {} to {}.", fewest, most));
  std::vector<oracle::Card> all(models.size());
  std::ranges::transform(models, all.begin(), [&](const Path& model) { return card(model); });
  return all;
}

Versions versions() {
  return {FAULTLINE_VERSION, oracle::torch_version(), oracle::Session::runtime_version()};
}

}  // namespace faultline
