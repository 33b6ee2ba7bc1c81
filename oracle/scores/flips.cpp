#include "oracle/scores/flips.hpp"

#include <map>

#include <boost/math/distributions/binomial.hpp>

#include "oracle/scores/probabilities.hpp"

namespace faultline::oracle {

std::vector<AnswerPair> answer_pairs(std::span<const Answer> first, std::span<const Answer> second,
                                     std::span<const int> labels,
                                     const data::DuplicateGroups& groups) {
  std::vector<AnswerPair> pairs;
  pairs.reserve(labels.size());
  for (Index row = 0; row < std::ssize(labels); ++row) {
    pairs.push_back({labels[row], first[row].label, second[row].label, groups.of_row.at(row),
                     first[row].is_tie || second[row].is_tie});
  }
  return pairs;
}

Flips Flips::of(std::span<const AnswerPair> pairs) {
  struct Picture {
    int images = 0;
    int lost = 0;
  };
  Flips flips{.images = static_cast<int>(pairs.size())};
  std::map<int, Picture> pictures;
  for (const AnswerPair& pair : pairs) {
    Picture& picture = pictures[pair.picture];
    ++picture.images;
    flips.ties += pair.is_tie ? 1 : 0;
    if (pair.first == pair.second) continue;
    ++(pair.loss() < 0   ? flips.only_first_wrong
       : pair.loss() > 0 ? flips.only_second_wrong
                         : flips.both_wrong_differently);
    picture.lost += pair.loss();
  }
  flips.pictures = static_cast<int>(pictures.size());
  WeightedDrops by_picture;
  WeightedDrops by_image;
  for (const auto& [number, picture] : pictures) {
    const double drop = 1.0 * picture.lost / picture.images;
    by_picture.add(drop);
    by_image.add(drop, picture.images);
    if (drop != 0) ++(drop > 0 ? flips.pictures_for_first : flips.pictures_for_second);
  }
  flips.by_picture = by_picture.counts();
  flips.by_image = by_image.counts();
  return flips;
}

double Flips::p_value() const {
  if (pictures_for_first == pictures_for_second) return 1;
  const boost::math::binomial fair(pictures_for_first + pictures_for_second, 0.5);
  return std::min(1.0, 2 * cdf(fair, std::min(pictures_for_first, pictures_for_second)));
}

bool Flips::favours_first() const {
  return pictures_for_first > pictures_for_second && p_value() < kSignificance;
}

bool Flips::favours_second() const {
  return pictures_for_second > pictures_for_first && p_value() < kSignificance;
}

PairedOutcome Flips::outcome() const {
  return {p_value(), favours_second() ? "gain" : favours_first() ? "loss" : "no gain"};
}

Flips count_flips(std::span<const Answer> first, std::span<const Answer> second,
                  std::span<const int> labels, const data::DuplicateGroups& groups) {
  return Flips::of(answer_pairs(first, second, labels, groups));
}

}  // namespace faultline::oracle
