#include "data/own_edits.hpp"

#include <fmt/format.h>

#include <set>

#include "core/error.hpp"
#include "core/text.hpp"
#include "data/edit_ranges.hpp"

namespace faultline::data {
namespace {

constexpr std::size_t kMostOwnEdits = 100;

std::vector<OwnEdit>& edits_in_use() {
  static std::vector<OwnEdit> edits;
  return edits;
}

}  // namespace

void use_own_edits(std::vector<OwnEdit> edits) {
  edits_in_use().clear();
  if (edits.size() > kMostOwnEdits)
    throw InputError("edits", "there are too many of your own",
                     fmt::format("Give at most {}.", kMostOwnEdits));
  for (OwnEdit& edit : edits) {
    const std::string& name = edit.name;
    if (name.empty() ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos ||
        !sides_named(name).empty() || is_one_of(name, {"all", "none", kLearnedEdit}))
      throw InputError("the edit " + quote(name), "its name is taken, or is no plain word",
                       "Give it a name of its own, in small letters, digits and underscores.");
    edits_in_use().push_back(std::move(edit));
  }
}

const std::vector<OwnEdit>& own_edits() { return edits_in_use(); }

void apply(const OwnStrengths& strengths, std::uint32_t seed, ImageShape shape,
           std::span<std::uint8_t> pixels) {
  for (const auto& [name, percent] : strengths) {
    const auto edit = std::ranges::find(own_edits(), name, &OwnEdit::name);
    if (edit == own_edits().end())
      throw InputError("the edit " + quote(name),
                       "it is a function of the program that made the run",
                       "Make this call from Python or C++, and give it that edit again.");
    const std::vector<std::uint8_t> changed =
        edit->apply({1, shape.height, shape.width, shape.channels, pixels}, percent / 100, seed);
    if (changed.size() != pixels.size())
      throw InputError("the edit " + quote(name), "it changes the size of an image",
                       "Return the shape that it is given.");
    std::ranges::copy(changed, pixels.begin());
  }
}

void write_own_strengths(std::span<const OwnStrengths> rows, const std::string& prefix,
                         Hdf5Writer& file) {
  std::set<std::string> names;
  for (const OwnStrengths& row : rows) {
    for (const auto& [name, percent] : row) names.insert(name);
  }
  if (names.empty()) return;
  Matrix table = Matrix::Zero(std::ssize(rows), std::ssize(names));
  for (Index row = 0; row < table.rows(); ++row) {
    for (const auto& [name, percent] : rows[row])
      table(row, std::distance(names.begin(), names.find(name))) = percent;
  }
  file.write(prefix + "own_edits", table);
  file.write(prefix + "own_edit_names", std::vector(names.begin(), names.end()));
}

std::vector<OwnStrengths> read_own_strengths(const Hdf5Reader& file, const std::string& prefix,
                                             std::size_t count) {
  std::vector<OwnStrengths> rows(count);
  if (!file.has(prefix + "own_edits")) return rows;
  const Matrix table = file.read_matrix(prefix + "own_edits");
  const std::vector<std::string> names = file.read(prefix + "own_edit_names").texts;
  if (table.rows() != std::ssize(rows) || table.cols() != std::ssize(names))
    throw InputError(file.name(), "its own edits do not fit its images", kCopyAgain);
  for (Index row = 0; row < table.rows(); ++row) {
    for (Index column = 0; column < table.cols(); ++column) {
      if (table(row, column) > 0) rows[row][names[column]] = std::min(100.0F, table(row, column));
    }
  }
  return rows;
}

}  // namespace faultline::data
