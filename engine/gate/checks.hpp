#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/gate/waivers.hpp"
#include "engine/results.hpp"
#include "oracle/models/model.hpp"
#include "oracle/scores/flips.hpp"

/// The gate's rules. In every `Flips` the reference is first and the candidate second.
namespace faultline {

/// Two models' answers, with and without the waived ones.
struct Tally {
  Tally(std::vector<oracle::AnswerPair> answers, const Waivers& waivers);

  std::vector<oracle::AnswerPair> pairs;  ///< A waived difference is made an agreement.
  oracle::Flips flips;
  oracle::Flips unwaived;
  std::map<std::string, int> waived;  ///< By each waiver's name.
};

using ClassNames = std::vector<std::string>;

/// `allowed` is the accuracy that the candidate may lose.
GateCheck real_images_check(const Tally& tally, const ClassNames& names,
                            std::optional<double> allowed);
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
/// A loss that is confined to one class, or a class that was hardly tested, is lost in the totals.
GateCheck classes_check(const Tally& real, std::span<const ClassEvidence> classes,
                        const ClassNames& names, double tolerance);

/// `budget` is the queries that the `search` could make, and `waived` counts by each waiver's name.
GateCheck weakness_check(const std::vector<Weakness>& weaknesses, const WeaknessSearch& search,
                         std::int64_t budget, const Tally& real,
                         std::span<const ClassEvidence> classes, const ClassNames& names,
                         const std::map<std::string, int>& waived);

/// Whether the candidate is fed and read as the reference is. Each is added only if it does not
/// pass.
void add_interface_checks(const std::vector<oracle::Model>& models, std::vector<GateCheck>& checks);

}  // namespace faultline
