#include "search/seeds.hpp"

#include <queue>

#include "core/files.hpp"
#include "data/picture_reader.hpp"
#include "data/transforms.hpp"
#include "oracle/scores/neighbours.hpp"

namespace faultline::search {
namespace {

using data::Rows;

/// Each class's share of `size`, rounded by the largest remainders.
Rows quotas(const std::vector<Rows>& classes, std::size_t pool, std::size_t size) {
  Rows shares;
  Vector remainders(classes.size());
  std::size_t left = size;
  for (const Rows& rows : classes) {
    remainders[std::ssize(shares)] = static_cast<float>(size * rows.size() % pool);
    left -= shares.emplace_back(size * rows.size() / pool);
  }
  for (const std::size_t label : oracle::least_rows(-remainders, left)) ++shares[label];
  return shares;
}

/// Adds, again and again, the candidate whose nearest of some members is farthest.
Rows spread_out(std::size_t pool, std::size_t count, const SeedOptions& options,
                const std::function<float(Index, Index)>& difference, Random& random) {
  // The queue is the front of this order, and the rest is the pool.
  Rows order = random.choose(pool, pool);
  for (std::size_t size = 1; size < count; ++size) {
    const std::size_t candidates = std::min(options.candidates, pool - size);
    const std::size_t members = std::min(options.comparisons, size);
    for (std::size_t i = 0; i < candidates; ++i)
      std::swap(order[size + i], order[size + i + random.below(pool - size - i)]);
    for (std::size_t i = 0; i < members; ++i)
      std::swap(order[i], order[i + random.below(size - i)]);
    Vector gaps = Vector::Constant(static_cast<Index>(candidates), INFINITY);
    for (Index i = 0; i < gaps.size(); ++i) {
      for (const std::size_t member : std::span(order).first(members))
        gaps[i] = std::min(
            gaps[i], difference(static_cast<Index>(order[size + i]), static_cast<Index>(member)));
    }
    std::swap(order[size], order[size + oracle::least_rows(-gaps, 1)[0]]);
  }
  order.resize(count);
  return order;
}

/// Places among the `rows`.
Rows chosen_from(const data::ImageSource& pool, const Rows& rows, std::size_t count,
                 const SeedOptions& options, const std::function<Matrix(data::ImageView)>& features,
                 Random& random) {
  if (options.strategy == SeedStrategy::random) return random.choose(count, rows.size());
  if (options.strategy == SeedStrategy::dfuzzer_fb) {
    Matrix directions = features(pool.read(rows));
    for (auto row : directions.rowwise()) row.normalize();
    return spread_out(
        rows.size(), count, options,
        [&](Index a, Index b) { return 1 - directions.row(a).dot(directions.row(b)); }, random);
  }
  Vector sizes(rows.size());
  for (Index place = 0; place < sizes.size(); ++place)
    sizes[place] = static_cast<float>(compressed_size(pool[rows[place]]));
  if (options.strategy == SeedStrategy::ib_sq) return oracle::least_rows(-sizes, count);
  return spread_out(
      rows.size(), count, options, [&](Index a, Index b) { return std::abs(sizes[a] - sizes[b]); },
      random);
}

}  // namespace

int compressed_size(data::ImageView image) {
  std::array<int, 256> counts{};
  for (const std::uint8_t value : image.pixels) ++counts.at(value);
  std::priority_queue<int, std::vector<int>, std::greater<>> trees;
  for (const int count : counts) {
    if (count > 0) trees.push(count);
  }
  const int table = 5 + 5 * static_cast<int>(trees.size());
  // Each merging of two trees adds a bit to the code of every byte in them.
  int bits = 0;
  while (trees.size() > 1) {
    int merged = 0;
    for (int i = 0; i < 2; ++i, trees.pop()) merged += trees.top();
    trees.push(merged);
    bits += merged;
  }
  return table + (bits + 7) / 8;
}

std::vector<std::size_t> seed_queue(const data::ImageSource& pool, const data::Rows& rows,
                                    const SeedOptions& options,
                                    const std::function<Matrix(data::ImageView)>& features,
                                    Random random) {
  std::vector<Rows> classes(std::ranges::max(pool.labels()) + 1);
  for (const std::size_t row : rows) classes[pool.labels()[row]].push_back(row);
  const Rows shares = quotas(classes, rows.size(), std::min(options.size, rows.size()));
  Rows queue;
  for (std::size_t label = 0; label < classes.size(); ++label) {
    if (shares[label] == 0) continue;
    for (const std::size_t place :
         chosen_from(pool, classes[label], shares[label], options, features, random))
      queue.push_back(classes[label][place]);
  }
  Rows shuffled = random.choose(queue.size(), queue.size());
  for (std::size_t& place : shuffled) place = queue[place];
  return shuffled;
}

std::unordered_map<std::string, std::size_t> rows_by_identity(const data::ImageSet& real,
                                                              bool by_file) {
  std::unordered_map<std::string, std::size_t> rows;
  const data::ImageSource pictures(real);
  const auto add = [&](data::ImageView image, std::size_t row) {
    rows.emplace(sha256(data::converted(image, real.images.shape).pixels), row);
  };
  for (std::size_t row = 0; row < real.count(); ++row) {
    if (by_file) {
      rows.emplace(data::short_name(real.files[row]), row);
    } else {
      pictures.read_originals({&row, 1},
                              [&](data::ImageView image, std::size_t) { add(image, row); });
    }
  }
  return rows;
}

}  // namespace faultline::search
