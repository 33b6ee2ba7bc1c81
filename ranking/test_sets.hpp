#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/duplicates.hpp"
#include "data/edit_ranges.hpp"
#include "gan/generator_file.hpp"
#include "oracle/models/inputs.hpp"

/// The sets on which candidates are ranked. Each candidate sees the very same images.
namespace faultline::ranking {

inline constexpr const char* kRealSet = "real";
inline constexpr const char* kEditedSet = "edited";
inline constexpr const char* kFieldSet = "field";

struct TestSet {
  std::string name;
  data::ImageSet set;
  data::DuplicateGroups pictures;
  /// The answers of the models that it was searched on, for each row.
  std::vector<std::vector<int>> searched_answers;
  bool is_of_unknown_search = false;
  std::optional<oracle::CnnReferee> referee;  ///< Of a given generator, whose samples it chose.
  std::optional<gan::Generator> generator;
};

/// Each image is a picture of its own.
TestSet unrelated_images(std::string name, data::ImageSet set);

/// That of the data, or for listed files as large as the models need them.
data::Framing framing_of_sets(const oracle::Inputs& inputs);

/// Why samples of this generator cannot rank the models, as a clause. `best_accuracy` is theirs on
/// real images.
std::optional<std::string> unfit_to_rank(const gan::Generator& generator,
                                         const oracle::CnnReferee& referee,
                                         const std::vector<oracle::Model>& models,
                                         double best_accuracy);

/// Real images in random poses, and plain samples of the generator. The `file` may be null.
TestSet posed_set(const TestSet& real, const gan::GeneratorFile* file, std::size_t count,
                  const Random& random);
TestSet generated_set(const gan::GeneratorFile& file, std::size_t count, Random random);
/// Real images under one side of an edit, from middling strength to the limit. `pictures` are
/// numbered as the real set's.
TestSet edited_set(const TestSet& real, const data::EditRange& range, std::size_t count,
                   Random random);

/// Real images through the camera: each picture once, and again while the `count` allows.
TestSet field_set(const TestSet& real, const gan::Camera& camera, std::size_t count, Random random);

}  // namespace faultline::ranking
