#pragma once

#include "apps/runs/testbed.hpp"

namespace faultline::apps {

/// Black-box searches of one model after another, with one plain generator and one referee.
class FreshSearch {
 public:
  /// Checks all that it is given, and does no long work. Without a `generator`, a referee is later
  /// trained, and the searches start from real images. Runs go into the `folder`.
  FreshSearch(const Arguments& arguments, const oracle::Card& card,
              const std::optional<Path>& generator, const Path& folder, std::int64_t queries,
              Console& console);

  /// Searches into the run folder of this name, and returns the summary. Searches of one `series`
  /// have the same random choices, which are not those of a run with the command's seed.
  Json perform(const oracle::Model& model, const std::string& name, std::uint64_t series);

 private:
  Arguments arguments_;
  Path folder_;
  Console& console_;
  Testbed testbed_;
  data::Random random_;
};

}  // namespace faultline::apps
