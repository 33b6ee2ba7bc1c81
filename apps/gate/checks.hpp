#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "apps/cli/console.hpp"
#include "apps/gate/waivers.hpp"
#include "oracle/scores/flips.hpp"

/// The gate's rules. In every `Flips` the reference is first and the candidate second.
namespace faultline::apps {

/// A gate's verdict is the greatest of its checks'.
enum class GateVerdict : std::uint8_t { pass, inconclusive, fail };
inline constexpr std::array<std::string_view, 3> kGateVerdictNames{"pass", "inconclusive", "fail"};

/// Two models' answers, with and without the waived ones.
struct Tally {
  Tally(std::vector<oracle::AnswerPair> answers, const Waivers& waivers);

  std::vector<oracle::AnswerPair> pairs;  ///< A waived difference is made an agreement.
  oracle::Flips flips;
  oracle::Flips unwaived;
  std::map<std::string, int> waived;  ///< By each waiver's name.
};

struct Check {
  std::string name;
  GateVerdict verdict = GateVerdict::pass;
  std::string reason;
  Json figures;
};

using ClassNames = std::vector<std::string>;

/// `tolerance` is the accuracy that the candidate may lose.
Check real_images_check(const Tally& tally, const ClassNames& names, double tolerance);
/// `tolerance` is the share of the suite that the candidate may newly get wrong.
Check suite_check(const std::string& name, const Tally& tally, const ClassNames& names,
                  double tolerance);
/// `doubts` say why the searches cannot be trusted, if so.
Check search_check(const Tally& tally, const ClassNames& names, double most_ratio,
                   const std::vector<std::string>& doubts);

/// What is known of one class, besides the models' answers to its real images.
struct ClassEvidence {
  int label = 0;
  std::int64_t queries = 0;  ///< In the search that made fewer.
  int confirmed = 0;         ///< Real images to which the referee surely gives this label.
};
/// A loss that is confined to one class, or a class that was hardly tested, is lost in the totals.
Check classes_check(const Tally& real, std::span<const ClassEvidence> classes,
                    const ClassNames& names, double tolerance);

}  // namespace faultline::apps
