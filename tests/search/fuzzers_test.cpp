#include <set>

#include "core/parallel.hpp"
#include "oracle/graph/session.hpp"
#include "oracle/scores/probabilities.hpp"
#include "search/fuzzers/rules.hpp"
#include "search/methods.hpp"
#include "search/seeds.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

struct GraphModel final : oracle::Classifier {
  explicit GraphModel(const oracle::Graph& graph) : session(graph, "model") {}
  [[nodiscard]] std::string name() const override { return "model"; }
  [[nodiscard]] Matrix log_probabilities(data::ImageView images) const override {
    return oracle::log_softmax(session.run(data::to_planar(images))[0]);
  }
  oracle::Session session;
};

const data::ImageSet& real() {
  static const data::ImageSet set = bars(900);
  return set;
}

struct Fuzzed {
  Funnel funnel;
  data::Findings failures;  ///< Vetted or not.
  std::map<std::string, std::int64_t> paper;
  std::int64_t gradient_passes = 0;
};

Fuzzed fuzzed(const search::MethodEntry& method, const std::string& variant,
              const search::FuzzOptions& options = {}) {
  static const std::vector graphs{trained_on(real(), 3, 60), weak_model()};
  static const GraphModel good(graphs[0]);
  static const GraphModel weak(graphs[1]);
  const gan::GeneratorFile& file = bars_generator();
  std::vector<const oracle::Classifier*> models{&good, &weak};
  if (method.most_models == 1) models = {&weak};
  const search::Runner runner(models, real());
  search::Evaluator evaluator(runner, file.referee, file.class_names, {1500});
  evaluator.keep_unvetted();
  const auto fuzzer =
      method.make({.real = real(),
                   .rows = data::all_rows(real().count()),
                   .random = Random(1),
                   .variant = variant,
                   .referee = &file.referee,
                   .cnn_referee = &file.referee,
                   .discriminator = file.discriminator,
                   .graphs = std::span(graphs).last(method.needs.empty() ? 0 : models.size()),
                   .seeds = Random(0).choose(90, real().count()),
                   .fuzzing = options});
  Monitor silent;
  search::run(*fuzzer, evaluator, silent);
  const search::Counts counts = fuzzer->paper_counts();
  Fuzzed result{evaluator.funnel(),
                evaluator.findings().slice(),
                {counts.begin(), counts.end()},
                fuzzer->gradient_passes()};
  const data::Findings unvetted = evaluator.unvetted().slice();
  result.failures.images.append(unvetted.images);
  std::ranges::copy(unvetted.records, std::back_inserter(result.failures.records));
  for (data::Finding& failure : result.failures.records) failure.seconds = 0;
  return result;
}

Fuzzed fuzzed(const std::string& name, const search::FuzzOptions& options) {
  const auto method = std::ranges::find(search::methods(), name, &search::MethodEntry::name);
  return fuzzed(*method, method->variants.empty() ? "" : method->variants.back(), options);
}

/// The greatest change of any failure from its seed.
float furthest(const Fuzzed& run, float search::Change::* measure) {
  float most = 0;
  for (std::size_t row = 0; row < run.failures.records.size(); ++row) {
    const data::ImageView seed = real().images[run.failures.records[row].origin.source_row];
    most = std::max(most, search::Change(run.failures.images[row], seed).*measure);
  }
  return most;
}

}  // namespace

TEST_SUITE_BEGIN("search");

TEST_CASE("each fuzzer spends its budget, keeps its seeds' labels, and repeats on any cores") {
  const int cores = thread_count();
  const std::vector<std::size_t> seeds = Random(0).choose(90, real().count());
  for (const search::MethodEntry& method : search::methods()) {
    if (method.source != search::Source::seeds) continue;
    for (const std::string& variant :
         method.variants.empty() ? std::vector<std::string>{""} : method.variants) {
      CAPTURE(method.name);
      CAPTURE(variant);
      const Fuzzed run = fuzzed(method, variant);
      CHECK(run.funnel.queries == 1500);
      CHECK((run.gradient_passes > 0) == (method.needs == "gradients"));
      CHECK((run.paper.at("failures") > 0 && run.paper.at("failures") <= run.funnel.failing));
      CHECK(std::ranges::all_of(run.failures.records, [&](const data::Finding& failure) {
        return std::ranges::count(seeds, failure.origin.source_row) == 1 &&
               failure.label == real().labels[failure.origin.source_row];
      }));
      set_thread_count(cores == 1 ? 3 : 1);
      CHECK(run.failures == fuzzed(method, variant).failures);
      set_thread_count(cores);
    }
  }
}

TEST_CASE("mutants stay within the distance limit, and make use of it") {
  for (const char* name : {"fgsm", "pgd", "tensorfuzz"}) {
    CAPTURE(name);
    CHECK(furthest(fuzzed(name, {.epsilon = 0.2F}), &search::Change::largest) ==
          doctest::Approx(0.2));
  }
  for (const char* name : {"dlfuzz", "adapt", "fol-fuzz", "deepxplore"}) {
    CAPTURE(name);
    const float most =
        furthest(fuzzed(name, {.epsilon = 0.3F, .steps = 10}), &search::Change::relative);
    CHECK((most > 0.1F && most <= 0.3F));
  }
}

TEST_CASE("drfuzz's three counts are of faults, of seed and answer, and of seeds") {
  const Fuzzed run = fuzzed("drfuzz", {});
  std::set<std::pair<int, int>> unique;
  for (const data::Finding& failure : run.failures.records) {
    if (failure.predictions[0] == failure.label)
      unique.emplace(failure.origin.source_row, failure.predictions[1]);
  }
  // Near duplicates are not stored, but count for the paper.
  CHECK(run.paper.at("unique_faults") >= std::ssize(unique));
  CHECK(run.paper.at("unique_faults") <= 2 * run.paper.at("seeds_with_faults"));
  CHECK(run.paper.at("unique_faults") < run.paper.at("failures"));
  CHECK(run.paper.at("seeds_with_faults") <= 90);
}

TEST_CASE("every rule changes grey and colour images, and clips where bytes would wrap") {
  Random random(0);
  for (const data::ImageShape shape : {data::ImageShape{12, 16, 1}, {9, 7, 3}}) {
    const data::Images image = bars(1, shape).images;
    for (std::size_t rule = 0; rule < search::kRuleCount; ++rule) {
      CAPTURE(rule);
      int changed = 0;
      for (int i = 0; i < 20; ++i)
        changed +=
            search::mutated(image, static_cast<search::Mutation>(rule), random) != image ? 1 : 0;
      CHECK(changed > 0);
    }
  }
  const data::Images two{{1, 2, 1}, {0, 250}};
  CHECK(search::toned(two, 1, 20).pixels == std::vector<std::uint8_t>{20, 255});
  CHECK(search::toned(two, 1, -20).pixels == std::vector<std::uint8_t>{0, 230});
  const search::Change change(data::Images{{1, 2, 1}, {0, 200}}, two);
  CHECK(change.values == 1);
  CHECK(change.largest == doctest::Approx(50.0 / 255));
  CHECK(change.relative == doctest::Approx(0.2));
}

TEST_CASE("the compressed size is Huffman's") {
  // Codes of 1, 2, 3 and 3 bits make 14 bits, and the table takes 5 + 5 * 4 bytes.
  CHECK(search::compressed_size(data::Images{{2, 4, 1}, {0, 0, 0, 0, 1, 1, 2, 3}}) == 27);
}

TEST_CASE("seed queues keep the classes' shares, and DFuzzer's spread out") {
  data::ImageSet pool = bars(300);
  for (std::size_t row = 0; row < pool.count(); ++row) pool.labels[row] = row % 3 == 0 ? 1 : 0;
  const auto pixels = [](data::ImageView images) { return data::to_planar(images); };
  std::map<search::SeedStrategy, float> closeness;
  for (std::size_t i = 0; i < search::kSeedStrategyNames.size(); ++i) {
    const auto strategy = static_cast<search::SeedStrategy>(i);
    const auto rows = search::seed_queue(pool, data::all_rows(pool.count()), {strategy, 31, 10, 30},
                                         pixels, Random(0));
    CHECK(std::set(rows.begin(), rows.end()).size() == 31);
    const data::ImageSet queue = pool.select(rows);
    CHECK(std::ranges::count(queue.labels, 1) == 10);
    const Matrix unit = pixels(queue.images).rowwise().normalized();
    closeness[strategy] =
        (unit * unit.transpose() - Matrix::Identity(31, 31)).rowwise().maxCoeff().mean();
  }
  CHECK(closeness[search::SeedStrategy::dfuzzer_fb] < closeness[search::SeedStrategy::random]);
  pool.labels.assign(pool.count(), 0);
  const int largest = search::compressed_size(pool.images[search::seed_queue(
      pool, data::all_rows(pool.count()), {search::SeedStrategy::ib_sq, 1}, pixels, Random(0))[0]]);
  for (std::size_t row = 0; row < pool.count(); ++row)
    CHECK(search::compressed_size(pool.images[row]) <= largest);
}

TEST_SUITE_END();

}  // namespace faultline::tests
