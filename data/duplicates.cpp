#include "data/duplicates.hpp"

#include <boost/pending/disjoint_sets.hpp>

#include <algorithm>
#include <map>
#include <numeric>

#include "core/parallel.hpp"
#include "data/transforms.hpp"

// Single-linkage clustering of thumbnails, in which noise is averaged out. Neighbours are sought in
// the leaves of random projection trees, so the cost is n log n.
namespace faultline::data {
namespace {

constexpr int kThumbnailSide = 12;
constexpr std::size_t kTrees = 4;
constexpr std::size_t kLeafSize = 256;
/// Images this near are one picture in any case. As a share of the usual distance between two.
constexpr double kSameDistance = 0.04;
/// So is a cluster that is no wider than this share of it, and than half the way to any other
/// image.
constexpr double kWidestGroup = 0.3;
constexpr double kWidthPerGap = 0.5;

using DisjointSets = boost::disjoint_sets_with_storage<>;

struct Edge {
  float length = 0;
  std::size_t first = 0;
  std::size_t second = 0;
  auto operator<=>(const Edge&) const = default;
};

Images thumbnails_of(ImageView images) {
  const int side = std::max(images.shape.height, images.shape.width);
  return converted(images, fitted(images.shape, std::clamp(side / 2, 4, kThumbnailSide)));
}

/// The upper quartile, since in a few long videos many pairs are of one picture.
double usual_distance(const Matrix& points) {
  Random random(0);
  const auto any = [&] { return points.row(static_cast<Index>(random.below(points.rows()))); };
  std::vector<float> distances(1000);
  for (float& distance : distances) distance = (any() - any()).norm();
  std::ranges::sort(distances);
  return distances[3 * distances.size() / 4];
}

/// Adds the minimum spanning tree of some rows, by Prim's algorithm.
void span_leaf(const Matrix& points, std::span<const std::size_t> rows, std::vector<Edge>& edges) {
  const Matrix leaf = points(rows, Eigen::all);
  const Matrix products = leaf * leaf.transpose();
  std::vector<Edge> waiting;
  for (std::size_t i = 1; i < rows.size(); ++i) waiting.push_back({INFINITY, i, 0});
  for (Index joined = 0; !waiting.empty(); waiting.pop_back()) {
    for (Edge& edge : waiting) {
      const auto i = static_cast<Index>(edge.first);
      const float square = products(i, i) + products(joined, joined) - 2 * products(joined, i);
      if (square < edge.length) edge = {square, edge.first, static_cast<std::size_t>(joined)};
    }
    std::iter_swap(std::ranges::min_element(waiting, {}, &Edge::length), waiting.end() - 1);
    const auto [square, next, parent] = waiting.back();
    joined = static_cast<Index>(next);
    edges.push_back({(leaf.row(joined) - leaf.row(static_cast<Index>(parent))).norm(), rows[next],
                     rows[parent]});
  }
}

void span_tree(const Matrix& points, std::span<std::size_t> rows, Random& random,
               std::vector<Edge>& edges) {
  if (rows.size() <= kLeafSize) return span_leaf(points, rows, edges);
  const RowVector direction =
      RowVector::NullaryExpr(points.cols(), [&] { return random.normal(); });
  // Equal images are parted at random, so that the trees join their leaves up.
  std::vector<std::tuple<float, std::uint64_t, std::size_t>> order;
  for (const std::size_t row : rows)
    order.emplace_back(points.row(static_cast<Index>(row)).dot(direction), random.bits(), row);
  std::ranges::sort(order);
  std::ranges::transform(order, rows.begin(), [](const auto& entry) { return std::get<2>(entry); });
  span_tree(points, rows.first(rows.size() / 2), random, edges);
  span_tree(points, rows.subspan(rows.size() / 2), random, edges);
}

std::vector<Edge> shortest_edges_first(const Matrix& points) {
  std::vector<std::vector<Edge>> trees(kTrees);
  parallel_for(kTrees, [&](std::size_t tree) {
    std::vector<std::size_t> rows(points.rows());
    std::iota(rows.begin(), rows.end(), 0);
    Random random(tree);
    span_tree(points, rows, random, trees[tree]);
  });
  std::vector<Edge> edges;
  for (const std::vector<Edge>& tree : trees) edges.insert(edges.end(), tree.begin(), tree.end());
  std::ranges::sort(edges, std::less{});
  return edges;
}

struct Cluster {
  std::vector<std::size_t> rows;
  RowVector mean;
  double scatter = 0;  ///< The sum of squared distances from the mean.

  /// The root mean square of the distances between its images.
  [[nodiscard]] double width() const {
    return std::sqrt(2 * scatter / std::max(1.0, static_cast<double>(rows.size()) - 1));
  }

  void absorb(Cluster other) {
    if (other.rows.size() > rows.size()) std::swap(*this, other);
    const auto own = static_cast<float>(rows.size());
    const float share = 1 - own / static_cast<float>(rows.size() + other.rows.size());
    scatter += other.scatter + own * share * (other.mean - mean).squaredNorm();
    mean += share * (other.mean - mean);
    rows.insert(rows.end(), other.rows.begin(), other.rows.end());
  }
};

DisjointSets pictures_among(const Matrix& points) {
  const double usual = usual_distance(points);
  DisjointSets pictures(points.rows());
  DisjointSets linked(points.rows());
  std::vector<Cluster> clusters;
  clusters.reserve(points.rows());
  for (const auto point : points.rowwise()) clusters.push_back({{clusters.size()}, point});
  for (const auto& [length, first, second] : shortest_edges_first(points)) {
    const std::size_t a = linked.find_set(first);
    const std::size_t b = linked.find_set(second);
    if (a == b) continue;
    if (length <= kSameDistance * usual) pictures.union_set(first, second);
    for (const Cluster* cluster : {&clusters[a], &clusters[b]}) {
      if (cluster->width() >= std::min(kWidthPerGap * length, kWidestGroup * usual)) continue;
      for (const std::size_t row : cluster->rows) pictures.union_set(row, cluster->rows[0]);
    }
    linked.link(a, b);
    const std::size_t root = linked.find_set(a);
    clusters[root].absorb(std::move(clusters[root == a ? b : a]));
  }
  return pictures;
}

}  // namespace

DuplicateGroups DuplicateGroups::of_thumbnails(ImageView images, std::span<const int> known) {
  DuplicateGroups groups;
  if (images.count() == 0) return groups;
  Matrix points = to_planar(images);
  points.rowwise() -= points.colwise().mean().eval();
  DisjointSets pictures = pictures_among(points);
  std::map<int, std::size_t> first_rows;
  for (std::size_t row = 0; row < known.size(); ++row)
    pictures.union_set(row, first_rows.try_emplace(known[row], row).first->second);
  std::vector<int> numbers(images.count(), -1);
  for (std::size_t row = 0; row < images.count(); ++row) {
    int& number = numbers[pictures.find_set(row)];
    if (number < 0) number = groups.count++;
    groups.of_row.push_back(number);
  }
  return groups;
}

DuplicateGroups DuplicateGroups::of(ImageView images) {
  return images.count() == 0 ? DuplicateGroups() : of_thumbnails(thumbnails_of(images), {});
}

DuplicateGroups DuplicateGroups::of(const ImageSet& set) {
  return set.count() == 0 ? DuplicateGroups()
                          : of_thumbnails(thumbnails_of(set.images), set.groups);
}

DuplicateGroups DuplicateGroups::none(std::size_t images) {
  DuplicateGroups groups{std::vector<int>(images), static_cast<int>(images)};
  std::iota(groups.of_row.begin(), groups.of_row.end(), 0);
  return groups;
}

std::vector<std::vector<std::size_t>> DuplicateGroups::members() const {
  std::vector<std::vector<std::size_t>> rows(count);
  for (std::size_t row = 0; row < of_row.size(); ++row) rows[of_row[row]].push_back(row);
  return rows;
}

std::vector<std::size_t> DuplicateGroups::first_rows() const {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < of_row.size(); ++row) {
    if (of_row[row] == std::ssize(rows)) rows.push_back(row);
  }
  return rows;
}

}  // namespace faultline::data
