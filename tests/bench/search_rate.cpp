// Times a search of 50,000 queries, and then as many bare forward passes of each of its networks.
// usage: search_rate GENERATOR DATA MODEL_A MODEL_B METHOD[:VARIANT]
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "data/parallel.hpp"
#include "data/text.hpp"
#include "gan/generator_file.hpp"
#include "oracle/detection/detect.hpp"
#include "search/methods.hpp"

namespace faultline {
namespace {

constexpr std::int64_t kQueries = 50'000;
constexpr int kRounds = 3;

/// Seconds for `passes` rows, in batches of the size that suits the network best.
double bare_seconds(std::int64_t passes, Index width,
                    const std::function<void(const Matrix&)>& forward) {
  double best = INFINITY;
  for (const Index batch : {8, 16, 32}) {
    const Matrix rows = Matrix::Random(batch, width).cwiseAbs();
    const data::Stopwatch clock;
    const std::size_t batches = passes / 3 / batch + 1;
    data::parallel_for(batches, [&](std::size_t) { forward(rows); });
    best = std::min(best, clock.seconds() / static_cast<double>(batches * batch));
  }
  return best * static_cast<double>(passes);
}

void measure(const std::vector<std::string>& words) {
  const gan::GeneratorFile file = gan::load_generator_file(words.at(0));
  const gan::Generator& generator = file.require_generator(words[0]);
  const data::Dataset dataset = data::load_dataset(words.at(1));
  const auto models =
      oracle::load_models({oracle::card_for(words.at(2)), oracle::card_for(words.at(3))}, dataset);
  const std::vector<const oracle::Session*> own{&generator.session(), &file.referee.guide.session(),
                                                &file.referee.judge.session()};
  const std::vector<std::string> choice = data::split(words.at(4), ":");
  std::vector<std::array<double, 3>> rounds;
  for (int round = 0; round < kRounds; ++round) {
    std::vector<std::int64_t> before(own.size());
    std::ranges::transform(own, before.begin(), &oracle::Session::passes);
    const auto method =
        search::method_named(choice.at(0), 2)
            .make({.generator = &generator,
                   .real = dataset.training(),
                   .random = data::Random(round),
                   .variant = choice.back(),
                   .referee = &file.referee,
                   .discriminator = file.discriminator,
                   .seeds = data::Random(round).choose(5000, dataset.training().count())});
    search::Campaign campaign({&models.front(), &models.back()}, file.referee, file.class_names,
                              file.shape, {.count = kQueries});
    data::Monitor silent;
    search::run(*method, campaign, silent);
    const double searching = campaign.seconds();
    double bare = 0;
    for (std::size_t i = 0; i < own.size(); ++i) {
      bare += bare_seconds(own[i]->passes() - before[i], oracle::size_of(own[i]->input_shape()),
                           [&](const Matrix& rows) { std::ignore = own[i]->run(rows); });
    }
    double tested = 0;
    for (const oracle::Model& model : models) {
      tested += bare_seconds(kQueries, oracle::size_of(model.form.tensor), [&](const Matrix& rows) {
        std::ignore = model.network->run(rows, model.form.tensor);
      });
    }
    rounds.push_back({(bare + tested) / searching, tested / searching, searching});
  }
  std::ranges::sort(rounds);
  const auto [share, of_models, seconds] = rounds[kRounds / 2];
  fmt::println(R"({{"share_of_bare_rate": {:.3f}, "of_models_alone": {:.3f}, "seconds": {:.2f}}})",
               share, of_models, seconds);
}

}  // namespace
}  // namespace faultline

int main(int argc, char** argv) {
  try {
    faultline::measure({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\nusage: search_rate GENERATOR DATA MODEL_A MODEL_B METHOD\n",
                 error.what());
    return 2;
  }
}
