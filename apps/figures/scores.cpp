#include "apps/figures/scores.hpp"

#include <fmt/format.h>

#include <map>

#include "data/parallel.hpp"
#include "data/sets.hpp"
#include "data/text.hpp"
#include "oracle/referee/copy_index.hpp"
#include "oracle/scores/distribution.hpp"
#include "oracle/scores/ssim.hpp"

namespace faultline::apps {
namespace {

constexpr std::size_t kFewestImages = 2;
constexpr std::size_t kFindingsScored = 500;
constexpr std::size_t kRealBesideFindings = 1000;
constexpr std::size_t kTrainingBesideFindings = 10'000;

Json label_entropy(const std::vector<int>& labels) {
  if (labels.empty()) return nullptr;
  std::vector<std::size_t> counts(std::ranges::max(labels) + 1);
  for (const int label : labels) ++counts[label];
  return oracle::shannon(counts);
}

Json cloud_scores(const data::ImageSet& set, const Features& features, const oracle::Cloud& real) {
  const oracle::Cloud cloud(features(set.images));
  const auto [frechet, kid, precision, recall, density, coverage] = oracle::closeness(cloud, real);
  const oracle::Diversity diversity = oracle::diversity(cloud.points);
  return {{"images", set.count()},
          {"reference_images", real.points.rows()},
          {"frechet", frechet},
          {"kid", kid},
          {"precision", precision},
          {"recall", recall},
          {"density", density},
          {"coverage", coverage},
          {"vendi", diversity.vendi},
          {"geometric_diversity", diversity.geometric},
          {"shannon", label_entropy(set.labels)}};
}

/// Each image against its nearest training image.
Json pixel_scores(data::ImageView images, data::ImageView training,
                  const oracle::Likeness& likeness) {
  const std::vector<std::size_t> nearest = likeness.nearest(images, training);
  Eigen::ArrayX2d scores(images.count(), 2);
  data::parallel_for(images.count(), [&](std::size_t i) {
    oracle::CopyIndex index(likeness.radius());
    index.add(likeness.print(training[nearest[i]]));
    scores.row(static_cast<Index>(i)) << oracle::ssim(images[i], training[nearest[i]]),
        index.has_copy(likeness.print(images[i])) ? 1 : 0;
  });
  return {{"ssim", scores.col(0).mean()}, {"copies", scores.col(1).mean()}};
}

}  // namespace

Json Scorer::score(const data::ImageSet& set, RealImages real) const {
  const data::ImageSet& training = real.training;
  // Otherwise a set of flawless images would score badly only for its mix of classes.
  const data::ImageSet reference =
      with_class_shares(real.reference, set.labels, random.fork("shares"));
  if (set.count() < kFewestImages || std::min(reference.count(), training.count()) < kFewestImages)
    return nullptr;
  std::optional<oracle::Cloud> cloud(features(reference.images));
  Json scores = cloud_scores(set, features, *cloud);
  scores.update(pixel_scores(set.images, training.images, likeness));
  Json baseline;
  if (&real.reference != &training) {
    const data::ImageSet peers = with_class_shares(training, set.labels, random.fork("shares"));
    baseline = cloud_scores(sample_of(peers.count() < kFewestImages ? training : peers, set.count(),
                                      random.fork("training")),
                            features, *cloud);
    baseline.update(pixel_scores(sample_of(reference, set.count(), random.fork("reference")).images,
                                 training.images, likeness));
  } else if (const std::size_t size = std::min(set.count(), reference.count() / 2);
             size >= kFewestImages) {
    const std::vector<std::size_t> order =
        random.fork("halves").choose(reference.count(), reference.count());
    const data::ImageSet part = reference.select(std::span(order).first(size));
    const data::Images rest = data::select(reference.images, std::span(order).subspan(size));
    cloud.reset();
    baseline = cloud_scores(part, features, oracle::Cloud(features(rest)));
    baseline.update(pixel_scores(part.images, rest, likeness));
  }
  scores["dimensions"] = features(set.images[0]).cols();
  scores["real"] = baseline;
  return scores;
}

Json Scorer::score_classes(const data::ImageSet& set, RealImages real,
                           const std::vector<std::string>& class_names) const {
  std::vector<Json> classes(class_names.size());
  const auto class_of = [](const data::ImageSet& images, std::size_t label) {
    std::vector<std::size_t> rows;
    for (std::size_t row = 0; row < images.labels.size(); ++row) {
      if (std::cmp_equal(images.labels[row], label)) rows.push_back(row);
    }
    return images.select(rows);
  };
  data::parallel_for(classes.size(), [&](std::size_t label) {
    const data::ImageSet training = class_of(real.training, label);
    const data::ImageSet reference = class_of(real.reference, label);
    const Json scores = score(class_of(set, label),
                              {&real.reference == &real.training ? training : reference, training});
    if (scores.is_null()) return;
    classes[label] = {{"label", label}, {"name", class_names[label]}};
    classes[label].update(scores);
  });
  std::erase(classes, Json());
  return classes;
}

void score_kinds(const data::Findings& findings, Json& scores) {
  const auto entropy = [&](std::optional<int> label) {
    std::vector<std::size_t> counts;
    for (const data::Kind& kind : data::kinds_of(findings)) {
      if (!label || kind.label == *label) counts.push_back(kind.rows.size());
    }
    return oracle::shannon(counts);
  };
  const auto replace = [&](Json& entry, std::optional<int> label) {
    entry["shannon"] = entropy(label);
    if (!entry["real"].is_null()) entry["real"]["shannon"] = nullptr;
  };
  replace(scores, {});
  if (!scores.contains("classes")) return;
  for (Json& entry : scores["classes"]) replace(entry, entry["label"].get<int>());
}

std::string score_text(const Json& value) {
  if (value.is_null()) return "-";
  if (value.is_number_integer()) return data::with_commas(value);
  const double number = value;
  return std::abs(number) >= 1000 ? data::with_commas(std::llround(number))
                                  : fmt::format("{:.3g}", number);
}

Table score_rows(const Json& scores, const std::string& name) {
  Table rows{{"", name, "real images"}};
  const Json& real = scores.at("real");
  for (const auto& [key, title] : std::initializer_list<std::pair<const char*, const char*>>{
           {"images", "images"},
           {"reference_images", "compared with"},
           {"frechet", scores.contains("fid") ? "FID" : "Fréchet distance"},
           {"kid", "KID"},
           {"precision", "precision"},
           {"recall", "recall"},
           {"density", "density"},
           {"coverage", "coverage"},
           {"vendi", "Vendi score"},
           {"geometric_diversity", "geometric diversity"},
           {"shannon", "Shannon entropy"},
           {"ssim", "SSIM to the nearest training image"},
           {"copies", "near copies of training images"}}) {
    rows.push_back(
        {title, score_text(scores.at(key)), score_text(real.is_null() ? real : real.at(key))});
  }
  return rows;
}

Json findings_scores(const data::Findings& findings, const oracle::Referee& referee,
                     RealImages real) {
  const data::Random random(0);
  const auto some = [&](const data::ImageSet& set, std::size_t count) {
    data::ImageSet sample = sample_of(set, count, random);
    sample.images = data::converted(sample.images, findings.images.shape);
    return sample;
  };
  const data::ImageSet training =
      some(real.training,
           &real.reference == &real.training ? 2 * kRealBesideFindings : kTrainingBesideFindings);
  const data::ImageSet reference = some(real.reference, kRealBesideFindings);
  const Scorer scorer{[&](data::ImageView images) { return referee.judge.look(images).features; },
                      referee.likeness, random};
  const std::vector<std::size_t> rows =
      data::Random(0).choose(kFindingsScored, findings.records.size());
  data::ImageSet sample{data::select(findings.images, rows), {}};
  for (const std::size_t row : rows) sample.labels.push_back(findings.records[row].label);
  Json scores =
      scorer.score(sample, {&real.reference == &real.training ? training : reference, training});
  if (scores.is_null()) return scores;
  score_kinds(findings, scores);
  scores["features"] = "the referee's judge";
  return scores;
}

}  // namespace faultline::apps
