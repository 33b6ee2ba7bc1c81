#pragma once

#include <memory>
#include <optional>

#include "engine/job.hpp"
#include "engine/options.hpp"
#include "gan/training.hpp"
#include "oracle/referee/backbone.hpp"
#include "oracle/referee/cnn_referee.hpp"

/// Choosing and preparing the referee of a command's searches.
namespace faultline {

class Testbed;

/// What the searches need of it.
struct RefereeRequest {
  gan::TrainOptions training;     ///< For a generator file, which holds a referee.
  std::optional<double> seconds;  ///< For any other.
  std::size_t most_sources = 0;   ///< No search can use more real images.
  bool starts_from_training = true;
  /// Where the answer is known already, findings are left out if there is less time than this.
  std::optional<double> least_seconds;
};

/// Real images that a search may make findings from, in the referee's shape.
struct Sources {
  data::ImageSource images;
  data::Rows rows;
};

struct PreparedReferee {
  std::shared_ptr<const oracle::Referee> referee;
  const oracle::CnnReferee* cnn = nullptr;  ///< The same, if it is one.
  Sources training;
  Sources measuring;
  bool is_reliable = true;  ///< A warning has said why not.
  bool is_absent = false;   ///< There was no time for one.
};

/// The first kind of referee that suits the testbed.
PreparedReferee prepare_referee(Testbed& testbed, const RefereeRequest& request, Job& job);

/// The network that `--backbone` names. Null for none, and when the default cannot be downloaded
/// within so many `seconds`.
std::shared_ptr<const oracle::Backbone> open_backbone(const RefereeOptions& options, Job& job,
                                                      std::optional<double> seconds = {});

}  // namespace faultline
