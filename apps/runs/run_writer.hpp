#pragma once

#include "apps/runs/earlier_search.hpp"
#include "apps/runs/testbed.hpp"

namespace faultline::apps {

/// Keeps a run folder up to date with a search, so that it can be read or resumed at any moment.
/// Only the first rank has one. It keeps references to all that it is given.
struct RunWriter {
  /// Clears an older run away, unless it is being resumed, and saves.
  void begin() const;
  /// The findings, and a summary that says that the search is not over.
  void save(data::Packing packing = data::Packing::quick) const;
  /// Measures, scores and reports. Returns the summary, as it is stored.
  [[nodiscard]] Json finish(bool interrupted) const;

  const RunFolder& folder;
  Testbed& testbed;
  const search::Campaign& campaign;
  const search::Method& method;
  const std::optional<EarlierSearch>& earlier;
  const Json& context;  ///< The part of the summary that the search does not change.
  bool keeps_unvetted;
  bool shows_sources;
  Console& console;
};

}  // namespace faultline::apps
