#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "data/edit_ranges.hpp"
#include "data/results/weakness_images.hpp"
#include "data/results/weaknesses.hpp"
#include "engine/figures/scores.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/job.hpp"
#include "engine/options.hpp"
#include "engine/report/weakness_words.hpp"
#include "gan/generator_file.hpp"
#include "search/weaknesses/weaknesses.hpp"

namespace faultline {

/// The lists run side by side, the most important weakness first.
struct FoundWeaknesses {
  std::vector<Weakness> list;
  std::vector<data::WeaknessImages> images;
  std::vector<search::MeasuredClaim> claims;
  std::vector<Undecided> undecided;  ///< These two lists stand apart.
  std::vector<Weakness> tolerated;
  std::vector<int> class_pictures;       ///< That were searched or held out.
  std::optional<WeaknessSearch> search;  ///< Absent when none was made, or it was stopped.
  data::EditRanges ranges;
  data::ImageShape shape;          ///< Of the images that were edited.
  std::int64_t budget = 0;         ///< The queries that it could have made.
  std::int64_t asked_queries = 0;  ///< Before a limit on time lowered that.
  double queries_per_second = 0;
  data::Journal journal;              ///< For the stage that follows.
  bool is_told = false;               ///< The user has been given a first answer.
  std::vector<search::Rule> learned;  ///< Families of learned edits that may give findings.
};

Names names_of(const Inputs& inputs);
/// Edits are made at the size that the models take, where the data is larger than that.
data::ImageShape editing_shape(const Inputs& inputs);
/// What `--edits` and `--pose` leave of the usual ranges. Throws when they cannot be read.
data::EditRanges edit_ranges(const SearchOptions& options, data::ImageShape shape);
/// The budget when the user gives none.
std::int64_t usual_weakness_queries(const Inputs& inputs);
inline constexpr std::int64_t kFewestQueriesPerClass = 400;

Matrix thumbnail_features(data::ImageView images);
/// Those of the file's referee, or of thumbnails where there is no file.
Features look_alike_features(const gan::GeneratorFile* file);

/// What sets a gate's search apart.
struct Scope {
  bool tests_only_last = false;
  std::function<bool(const search::Trial&, int answer)> is_waived;
};

/// By `--change`, or else by what the models show, and with `--min-drop`.
oracle::Allowances allowances_for(const std::vector<oracle::Model>& models,
                                  const WeaknessOptions& options);
search::WeaknessSetup weakness_setup(const Inputs& inputs, const SearchOptions& options,
                                     Budget budget, const Scope& scope);
/// Adds the undecided and the tolerated of these outcomes.
void add_open_claims(const Inputs& inputs, const SearchOptions& options,
                     const search::WeaknessSetup& setup, const search::Outcomes& outcomes,
                     FoundWeaknesses& found);
/// Makes the list and the images from the claims.
void describe_claims(const Inputs& inputs, const SearchOptions& options,
                     const search::WeaknessSetup& setup, FoundWeaknesses& found);
/// What a learned claim's edits do, such as "darkens the top".
std::string learned_words(const search::MeasuredClaim& claim, const search::WeaknessSetup& setup);

/// Searches the measuring split. Images look alike when they are near each other in `embed`.
FoundWeaknesses find_weaknesses(const Inputs& inputs, const SearchOptions& options, Budget budget,
                                const Features& embed, Job& job, const data::Journal& journal = {},
                                const Scope& scope = {});

/// Whether files may hold the measuring split's images, which may be the training images too.
bool may_show_real_images(const data::Dataset& dataset, const SearchOptions& options);

}  // namespace faultline
