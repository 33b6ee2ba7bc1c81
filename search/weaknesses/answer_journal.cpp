#include "search/weaknesses/answer_journal.hpp"

#include "data/sets.hpp"

namespace faultline::search {
namespace {

template <class T>
void append_bytes(const T& value, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

std::string budget_name(int number) { return "budget " + std::to_string(number); }

}  // namespace

AnswerJournal::AnswerJournal(data::Journal journal, const data::ImageSet& images,
                             std::size_t models)
    : journal_(std::move(journal)),
      images_(images),
      models_(models),
      clock_(journal_.number("seconds").value_or(0)),
      keys_(journal_.text("keys").value_or("")),
      values_(journal_.floats("answers")) {
  std::uint64_t key = 0;
  const std::size_t count = keys_.size() / sizeof key;
  journal_.require(values_.size() == count * 2 * models);
  for (std::size_t i = 0; i < count; ++i) {
    keys_.copy(reinterpret_cast<char*>(&key), sizeof key, i * sizeof key);
    earlier_[key] = i * 2 * models;
  }
}

std::uint64_t AnswerJournal::key_of(const Trial& trial) const {
  const auto& [strengths, seed, learned, own] = trial.edits;
  std::string bytes(learned.levels.begin(), learned.levels.end());
  append_bytes(trial.row, bytes);
  append_bytes(data::checksum_of(images_.images[trial.row]), bytes);
  append_bytes(images_.labels[trial.row], bytes);
  append_bytes(strengths, bytes);
  append_bytes(seed, bytes);
  for (const auto& [name, strength] : own) append_bytes(strength, bytes += name);
  return std::hash<std::string>()(bytes);
}

bool AnswerJournal::recall(Trial& trial) const {
  const auto found = earlier_.empty() ? earlier_.end() : earlier_.find(key_of(trial));
  if (found == earlier_.end()) return false;
  for (std::size_t model = 0; model < models_; ++model) {
    trial.answers[model] = static_cast<int>(values_[found->second + 2 * model]);
    trial.margins[model] = values_[found->second + 2 * model + 1];
  }
  return true;
}

void AnswerJournal::add(const Trial& trial) {
  if (!journal_.is_kept()) return;
  append_bytes(key_of(trial), keys_);
  for (std::size_t model = 0; model < models_; ++model)
    values_.insert(values_.end(), {static_cast<float>(trial.answers[model]), trial.margins[model]});
}

std::optional<std::int64_t> AnswerJournal::recall_budget() {
  const std::optional<double> queries = journal_.number(budget_name(budgets_));
  if (!queries) return {};
  ++budgets_;
  return static_cast<std::int64_t>(*queries);
}

void AnswerJournal::add_budget(std::int64_t queries) {
  journal_.put(budget_name(budgets_++), static_cast<double>(queries));
}

void AnswerJournal::save_if_due() const {
  if (journal_.is_due()) save();
}

void AnswerJournal::save() const {
  journal_.put("seconds", seconds());
  journal_.put("keys", keys_);
  journal_.put("answers", values_);
  journal_.save();
}

}  // namespace faultline::search
