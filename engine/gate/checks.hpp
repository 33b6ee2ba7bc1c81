#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "data/results/results.hpp"
#include "engine/weaknesses/find.hpp"
#include "oracle/scores/flips.hpp"
#include "search/weaknesses/waivers.hpp"

/// The gate's rules. In every `Flips` the reference is first and the candidate second.
namespace faultline {

using ClassNames = std::vector<std::string>;

/// Two models' answers, with and without the waived ones.
struct Tally {
  Tally(std::vector<oracle::AnswerPair> answers, const search::Waivers& waivers);

  /// One that passes, with these counts.
  [[nodiscard]] GateCheck as_check(const std::string& name) const;
  [[nodiscard]] std::string counts_text() const;
  /// A sentence after a space, if there is any.
  [[nodiscard]] std::string commonest_regression(const ClassNames& names) const;

  std::vector<oracle::AnswerPair> pairs;  ///< A waived difference is made an agreement.
  oracle::Flips flips;
  oracle::Flips unwaived;
  std::map<std::string, int> waived;  ///< By each waiver's name.
};

/// Likewise. `waived` counts by each waiver's name.
std::string waived_sentence(const std::map<std::string, int>& waived);

/// `tolerance` is the share of the suite that the candidate may newly get wrong.
GateCheck suite_check(const std::string& name, const Tally& tally, const ClassNames& names,
                      double tolerance);
/// `cautions` say why the searches cannot be trusted, if so.
GateCheck search_check(const Tally& tally, const ClassNames& names, double most_ratio,
                       const std::vector<std::string>& cautions);

/// What the searches with a generator, if there were any, know of one class.
struct ClassEvidence {
  int label = 0;
  std::optional<std::int64_t> queries;  ///< In the search that made fewer.
  std::optional<int> confirmed;  ///< Real images to which the referee surely gives this label.
};

/// The classes and the budget that were too small for a search to show anything. `real` has all the
/// data's pictures, of which the search may have had a sample.
std::vector<Undecided> unsearched_questions(const FoundWeaknesses& found, const Tally& real,
                                            std::span<const ClassEvidence> classes,
                                            const Names& names, std::optional<double> seconds);
GateCheck weakness_check(const FoundWeaknesses& found, const std::map<std::string, int>& waived);

}  // namespace faultline
