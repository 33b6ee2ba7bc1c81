#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "apps/cli/console.hpp"
#include "data/formats/stream.hpp"
#include "oracle/scores/flips.hpp"

/// The gate's rules. In every `Flips` the reference is first and the candidate second.
namespace faultline::apps {

/// A gate's verdict is the greatest of its checks'.
enum class GateVerdict : std::uint8_t { pass, inconclusive, fail };
inline constexpr std::array<std::string_view, 3> kGateVerdictNames{"pass", "inconclusive", "fail"};

/// Confusions that the user accepts. Both models' are left out, so that the comparison stays even.
struct Waivers {
  [[nodiscard]] bool covers(int label, int answer) const;
  std::vector<std::pair<int, int>> confusions;
};
Waivers read_waivers(std::unique_ptr<data::Stream> stream,
                     const std::vector<std::string>& class_names);

/// Flips, less the waived ones.
struct Tally {
  void add(int label, int reference, int candidate, const Waivers& waivers);
  oracle::Flips flips;
  int waived = 0;
};

struct Check {
  std::string name;
  GateVerdict verdict = GateVerdict::pass;
  std::string reason;
  Json figures;
};

/// `tolerance` is the accuracy that the candidate may lose.
Check real_images_check(const Tally& tally, int images, double tolerance);
/// `tolerance` is the share of the suite that the candidate may newly get wrong.
Check suite_check(const std::string& name, const Tally& tally, int images, double tolerance);
/// `doubts` say why the searches cannot be trusted, if so.
Check search_check(const Tally& tally, double most_ratio, const std::vector<std::string>& doubts);

}  // namespace faultline::apps
