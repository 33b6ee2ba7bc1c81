#include "search/spaces/space.hpp"

#include <array>
#include <stdexcept>

namespace faultline::search {

std::span<const SpaceEntry> spaces() {
  static constexpr std::array kTable{SpaceEntry{"warped", warped_space, false},
                                     SpaceEntry{"latent", generated_space, true},
                                     SpaceEntry{"learned", learned_space, true}};
  return kTable;
}

std::unique_ptr<SearchSpace> plain_latent_space(MethodSetup setup) {
  setup.poses = {};
  for (const SpaceEntry& entry : spaces()) {
    if (auto space = entry.is_latent ? entry.make(setup) : nullptr) return space;
  }
  throw std::invalid_argument("the method needs a generator or an editor");
}

SourceRows::SourceRows(const data::ImageSource& real, const data::Rows& rows) {
  for (const std::size_t row : rows) members_[real.labels()[row]].push_back(row);
}

std::vector<int> SourceRows::classes() const {
  std::vector<int> labels;
  labels.reserve(members_.size());
  for (const auto& [label, rows] : members_) labels.push_back(label);
  return labels;
}

data::Rows SourceRows::draw(std::span<const int> labels, Random& random) const {
  data::Rows drawn;
  for (const int label : labels) {
    const data::Rows& rows = members_.at(label);
    drawn.push_back(rows[random.below(rows.size())]);
  }
  return drawn;
}

}  // namespace faultline::search
