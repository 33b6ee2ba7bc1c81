#include "search/answer_journal.hpp"

#include <string>

#include "core/bytes.hpp"
#include "core/files.hpp"
#include "core/parallel.hpp"

namespace faultline::search {
namespace {

std::uint64_t key_of(const Query& query, bool is_estimate) {
  const auto& [strengths, seed, learned, own, camera] = query.edits;
  std::string bytes(bytes_of_values(std::array<std::uint64_t, 2>{query.row, seed}));
  bytes.append(bytes_of_values(strengths)).append(bytes_of_values(learned.levels));
  bytes.append(bytes_of_values(camera.settings));
  for (const auto& [name, strength] : own)
    bytes.append(name).append(bytes_of_values(std::array{strength}));
  if (is_estimate && !query.edits.is_empty()) bytes += "estimate";
  return std::stoull(sha256_of_text(bytes).substr(0, 16), nullptr, 16);
}

}  // namespace

AnswerJournal::AnswerJournal(const data::Journal& journal, std::size_t models)
    : journal_(journal.part("runner")),
      models_(models),
      keys_(values_in<std::uint64_t>(journal_.text("keys").value_or(""))),
      answers_(values_in<oracle::Answer>(journal_.text("answers").value_or(""))) {
  journal_.require(answers_.size() == keys_.size() * models);
  for (std::size_t i = 0; i < keys_.size(); ++i) earlier_[keys_[i]] = i * models;
}

std::span<const oracle::Answer> AnswerJournal::recall(const Query& query, bool is_estimate) const {
  const auto found = earlier_.empty() ? earlier_.end() : earlier_.find(key_of(query, is_estimate));
  if (found == earlier_.end()) return {};
  return std::span(answers_).subspan(found->second, models_);
}

void AnswerJournal::add(std::span<const Query> queries, bool are_estimates,
                        std::span<const oracle::Answer> answers) {
  if (!journal_.is_kept()) return;
  keys_.resize(keys_.size() + queries.size());
  const std::span keys = std::span(keys_).last(queries.size());
  parallel_chunks(keys.size(), 64, [&](std::size_t first, std::size_t size) {
    for (std::size_t i = first; i < first + size; ++i) keys[i] = key_of(queries[i], are_estimates);
  });
  answers_.insert(answers_.end(), answers.begin(), answers.end());
  if (journal_.is_due()) save();
}

void AnswerJournal::save() const {
  journal_.put("keys", bytes_of_values(keys_));
  journal_.put("answers", bytes_of_values(answers_));
  journal_.save();
}

}  // namespace faultline::search
