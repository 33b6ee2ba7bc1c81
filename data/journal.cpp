#include "data/journal.hpp"

#include <map>

#include "core/error.hpp"
#include "core/ranks.hpp"
#include "data/formats/hdf5.hpp"

namespace faultline::data {
namespace {

constexpr const char* kJournalFormat = "faultline journal";
constexpr int kJournalVersion = 1;
constexpr const char* kStartAfresh = "Give --force in place of --resume, to start afresh.";

}  // namespace

struct Journal::State {
  Path path;
  double interval = 0;
  Stopwatch since_saved;
  std::map<std::string, std::string> values;
};

Journal::Journal(Path path, double seconds)
    : state_(std::make_shared<State>(State{std::move(path), seconds})) {}

void Journal::load() const {
  const Hdf5Reader file(state_->path);
  file.require_format(kJournalFormat, kJournalVersion, kStartAfresh);
  std::size_t place = 0;
  for (const std::string& name : file.read("names").texts) {
    const std::vector<std::uint8_t> bytes = file.read(std::to_string(place++)).bytes;
    state_->values[name].assign(bytes.begin(), bytes.end());
  }
}

Journal Journal::part(const std::string& name) const {
  Journal inner = *this;
  inner.prefix_ += name + "/";
  return inner;
}

bool Journal::is_kept() const { return state_ && ranks::is_first(); }

void Journal::put(const std::string& name, std::string_view bytes) const {
  if (is_kept()) state_->values[prefix_ + name] = bytes;
}

void Journal::put(const std::string& name, double number) const {
  put(name, std::string_view(reinterpret_cast<const char*>(&number), sizeof number));
}

void Journal::put(const std::string& name, std::span<const float> values) const {
  put(name, std::string_view(reinterpret_cast<const char*>(values.data()), values.size_bytes()));
}

std::optional<std::string> Journal::text(const std::string& name) const {
  if (!state_ || !state_->values.contains(prefix_ + name)) return {};
  return state_->values.at(prefix_ + name);
}

std::optional<double> Journal::number(const std::string& name) const {
  const auto bytes = text(name);
  if (!bytes) return {};
  double value = 0;
  require(bytes->copy(reinterpret_cast<char*>(&value), sizeof value) == sizeof value);
  return value;
}

std::vector<float> Journal::floats(const std::string& name) const {
  const std::string bytes = text(name).value_or("");
  std::vector<float> values(bytes.size() / sizeof(float));
  bytes.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(float));
  return values;
}

void Journal::require(bool they_fit) const {
  if (!they_fit) throw InputError(state_->path, "it does not fit this work", kStartAfresh);
}

bool Journal::is_due() const {
  return is_kept() && state_->since_saved.seconds() >= state_->interval;
}

void Journal::save() const {
  if (!is_kept()) return;
  Hdf5Writer file(Packing::quick);
  file.set_format(kJournalFormat, kJournalVersion);
  std::vector<std::string> names;
  for (const auto& [name, bytes] : state_->values) {
    file.write(std::to_string(names.size()),
               ArrayView(reinterpret_cast<const std::uint8_t*>(bytes.data()), {bytes.size()}));
    names.push_back(name);
  }
  file.write("names", names);
  write_file(state_->path, file.bytes());
  state_->since_saved = {};
}

void Journal::discard() const {
  if (is_kept()) std::filesystem::remove(state_->path);
}

TrainingProgress::TrainingProgress(Budget budget, Journal journal, const Monitor& monitor)
    : budget_(budget),
      journal_(std::move(journal)),
      monitor_(monitor),
      clock_(journal_.number("seconds").value_or(0)),
      steps_(static_cast<std::int64_t>(journal_.number("steps").value_or(0))) {
  // Later stages were built on a finished one, so a larger budget does not open it again.
  if (journal_.number("done") >= 1) budget_.count = 0;
  settle();
}

Random TrainingProgress::own(const Random& random) const {
  if (steps_ == 0 && ranks::is_first()) return random;
  return random.fork("rank", ranks::index()).fork("resumed", steps_);
}

void TrainingProgress::settle() {
  done_ = ranks::greatest(budget_.spent(steps_, clock_.seconds()));
}

void TrainingProgress::count_step() {
  ++steps_;
  settle();
}

bool TrainingProgress::goes_on(const std::function<void()>& keep) const {
  const bool more = done_ < 1 && !monitor_.stop_requested();
  if (journal_.is_due() || (!more && journal_.is_kept())) {
    keep();
    journal_.put("steps", static_cast<double>(steps_));
    journal_.put("seconds", clock_.seconds());
    journal_.put("done", done_);
    journal_.save();
  }
  return more;
}

}  // namespace faultline::data
