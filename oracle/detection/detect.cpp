#include "oracle/detection/detect.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "data/error.hpp"
#include "data/parallel.hpp"
#include "data/random.hpp"
#include "data/sets.hpp"
#include "data/text.hpp"
#include "oracle/detection/candidates.hpp"
#include "oracle/detection/label_map.hpp"
#include "oracle/graph/runtime.hpp"
#include "oracle/models/command_network.hpp"
#include "oracle/models/in_process.hpp"
#include "oracle/models/reading.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::oracle {
namespace {

constexpr double kShortlistGap = 0.08;
constexpr double kEqualAccuracy = 0.005;
constexpr double kClearlyBetter = 0.03;
constexpr double kMisordered = 0.25;
/// Wide, because int8 sums saturate on CPUs without VNNI, which shrinks all the scores.
constexpr float kTwinGap = 0.3F;

/// One way to feed and read a network, and how well it did.
struct Attempt {
  InputForm form;
  Scaling scaling;
  Reading reading;
  Matrix log_probabilities;
  Index width = 0;
  double accuracy = 0;
  double unordered = 0;
  double loss = 0;
  double brier = 0;

  /// Scaling the input of a ReLU network hardly changes its answers, but it spoils their
  /// confidence. The Brier score keeps mere timidity from passing for a better fit.
  [[nodiscard]] bool is_beaten_by(const Attempt& other) const {
    return 1.25 * other.loss + 0.01 < loss && other.brier < brier;
  }
};

/// A few images of each of a few classes, for a first look; and a larger random sample.
struct Samples {
  data::ImageSet few;
  data::ImageSet many;

  Samples(const data::Dataset& dataset, bool large_input) {
    const data::ImageSet& all = dataset.measuring();
    const std::size_t count =
        std::clamp(10 * dataset.class_count(), large_input ? 300 : 1000, large_input ? 2000 : 5000);
    few = many = data::sample_of(all, all.labels.empty() ? 32 : count, data::Random(0));
    if (all.labels.empty()) return;
    std::vector<std::size_t> rows;
    for (const auto& members : many.rows_by_class(dataset.class_count())) {
      const std::size_t each = std::max(10, (large_input ? 40 : 120) / dataset.class_count());
      if (rows.size() < (large_input ? 40 : 120))
        std::copy_n(members.begin(), std::min(each, members.size()), std::back_inserter(rows));
    }
    few = many.select(rows);
  }
};

std::vector<int> classes_in_any_split(const data::Dataset& dataset) {
  std::set<int> classes;
  for (const auto& [split, set] : dataset.splits)
    classes.insert(set.labels.begin(), set.labels.end());
  return {classes.begin(), classes.end()};
}

class Detector {
 public:
  Detector(Model& model, const data::Dataset& dataset, Purpose purpose)
      : model_(model),
        card_(model.card),
        facts_(model.network->facts),
        dataset_(dataset),
        purpose_(purpose),
        stated_(card_.scaling || facts_.takes_unit_pixels),
        present_(classes_in_any_split(dataset)) {}

  /// The attempts that fit about as well as the best, the chosen one first.
  std::vector<Attempt> detect() {
    if (!stated_ && dataset_.measuring().present_classes().size() < 2) {
      throw InputError(
          card_.source,
          "its preprocessing cannot be worked out without labelled images of two classes or more",
          "Write a card with `faultline check MODEL --data LABELLED_DATA -o model.ini`, and give "
          "that as the model.");
    }
    const std::vector<InputForm> forms = runnable_forms();
    const Samples samples(dataset_, forms[0].image.area() > 96UL * 96);
    std::vector<Attempt> fits = best_fits(forms, samples, stated_);
    if (samples.many.labels.empty() && fits.back().reading.output != fits[0].reading.output) {
      throw InputError(card_.source,
                       "without labels, it is unclear which of its outputs holds the classes",
                       "State `output` in its card.");
    }
    if (stated_ && purpose_ == Purpose::predicting) return fits;
    std::string advice =
        "Check that the data is what it was trained for, or state its preprocessing in a card "
        "(docs/models.md).";
    if (card_.scaling && card_.command.empty() && fits[0].accuracy < 1 - kClearlyBetter) {
      if (const Attempt other = best_fits(forms, samples, false)[0];
          other.accuracy > fits[0].accuracy + kClearlyBetter) {
        advice = fmt::format(
            "{} gets {:.1f}% right with its card's preprocessing, but {:.1f}% with {}. Check the "
            "card.",
            model_.title, 100 * fits[0].accuracy, 100 * other.accuracy, other.scaling.describe());
        model_.warnings.push_back(advice);
      }
    }
    const double chance =
        1.0 / static_cast<double>(std::max<std::size_t>(2, samples.many.present_classes().size()));
    if (balanced_accuracy(fits[0].log_probabilities, samples.many.labels) <
        std::min(3 * chance, 0.2 + 0.8 * chance)) {
      throw InputError(card_.source,
                       fmt::format("it is near chance on {}: {:.1f}% right {}",
                                   dataset_.path.native(), 100 * fits[0].accuracy,
                                   stated_ ? "with " + fits[0].scaling.describe()
                                           : "at best, with any usual preprocessing"),
                       advice);
    }
    if (card_.labels.empty() && fits[0].unordered > fits[0].accuracy + kMisordered) {
      throw InputError(
          card_.source,
          "it tells the classes apart, but seems to number them otherwise than the data",
          "Say which output is which class with `labels` in a card (docs/models.md).");
    }
    return fits;
  }

 private:
  [[nodiscard]] bool fits_classes(Index width) const {
    if (width == 1) width = 2;
    if (!card_.labels.empty()) return width > std::ranges::max(card_.labels);
    if (purpose_ == Purpose::predicting && (stated_ || width > dataset_.class_count()))
      return width > 0;
    return width >= std::ssize(present_) && width <= dataset_.class_count() + 1;
  }

  [[nodiscard]] bool is_wanted(std::size_t output) const {
    if (!card_.output) return true;
    return card_.output == std::to_string(output) ||
           (output < facts_.output_names.size() && card_.output == facts_.output_names[output]);
  }

  /// Throws unless the network runs on this form, and has an output for the classes.
  void try_form(const InputForm& form) const {
    const data::ImageView image = dataset_.measuring().images[0];
    const Scaling scaling = stated_ ? stated_scaling(card_, form.image) : Scaling{};
    const std::vector<Matrix> outputs =
        model_.network->run(preprocess(image, form, scaling), form.tensor);
    std::vector<Index> widths;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (is_wanted(i)) widths.push_back(outputs[i].cols());
    }
    if (widths.empty()) {
      throw InputError(card_.source,
                       card_.output ? "the model has no output " + data::quote(*card_.output)
                                    : "it returns no tensor of scores",
                       fmt::format("Its outputs go by number from 0{}{}.",
                                   facts_.output_names.empty() ? "" : ", or by name: ",
                                   fmt::join(facts_.output_names, ", ")));
    }
    if (std::ranges::none_of(widths, [&](Index width) { return fits_classes(width); })) {
      throw InputError(
          card_.source,
          fmt::format("it gives scores for {} classes, but {} has {}", fmt::join(widths, " or "),
                      dataset_.path.native(), dataset_.class_count()),
          "Give the data that it was trained for, or say which output is which class with `labels` "
          "in a card (docs/models.md).");
    }
  }

  [[nodiscard]] std::vector<InputForm> runnable_forms() const {
    if (!card_.labels.empty() && std::ssize(card_.labels) != dataset_.class_count() &&
        purpose_ == Purpose::testing) {
      throw InputError(
          card_.source,
          fmt::format("its `labels` lists {} classes, but {} has {}", card_.labels.size(),
                      dataset_.path.native(), dataset_.class_count()),
          "List one output for each class of the data.");
    }
    std::exception_ptr first_error;
    for (const std::vector<InputForm>& group : candidate_forms(facts_, card_, dataset_.shape())) {
      std::vector<InputForm> runnable;
      for (const InputForm& form : group) {
        try {
          try_form(form);
          runnable.push_back(form);
        } catch (const InputError&) {
          if (!first_error) first_error = std::current_exception();
        }
      }
      if (!runnable.empty()) return runnable;
    }
    if (first_error) std::rethrow_exception(first_error);
    throw InputError(
        card_.source,
        fmt::format("its input, [batch, {}], does not fit {}", fmt::join(facts_.input, ", "),
                    card_.layout || card_.resize || card_.channels
                        ? "the card's layout, resize and channels"
                        : "grey or colour images"),
        "Check that it is an image classifier, and what its card says (docs/models.md).");
  }

  [[nodiscard]] OutputKind kind_of(const Matrix& outputs) const {
    const OutputKind seen = kind_of_outputs(outputs);
    // A softmax is never applied twice, and negative numbers are no probabilities, whatever is
    // said.
    const bool sums_to_one = ((outputs.rowwise().sum().array() - 1).abs() < 1e-3F).all();
    const bool certain = seen == OutputKind::probabilities
                             ? sums_to_one
                             : card_.outputs == OutputKind::probabilities && outputs.minCoeff() < 0;
    return certain ? seen : card_.outputs.value_or(seen);
  }

  [[nodiscard]] std::vector<int> columns_for(const Matrix& logits,
                                             const data::ImageSet& images) const {
    if (!card_.labels.empty()) return card_.labels;
    const int classes = dataset_.class_count();
    if (purpose_ == Purpose::testing ||
        (!images.labels.empty() && logits.cols() >= std::ssize(present_) &&
         (stated_ ? logits.cols() == classes + 1 : logits.cols() <= classes + 1))) {
      std::vector<int> found =
          find_label_map(logits, images.labels, dataset_.class_names, present_);
      if (purpose_ == Purpose::testing || !Reading{.columns = found}.is_identity()) return found;
    }
    std::vector<int> all(logits.cols());
    std::iota(all.begin(), all.end(), 0);
    return all;
  }

  /// Adds an attempt for each output that could be the classes.
  void attempt(const InputForm& form, const Scaling& scaling, const data::ImageSet& images,
               std::vector<Attempt>& attempts) const {
    const std::vector<Matrix> outputs = run_network(*model_.network, images.images, form, scaling);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!is_wanted(i) || !are_scores(outputs[i]) || !fits_classes(outputs[i].cols())) continue;
      const OutputKind kind = kind_of(outputs[i]);
      const Matrix logits = to_logits(outputs[i], kind);
      Attempt& made =
          attempts.emplace_back(Attempt{form, scaling, {i, kind, columns_for(logits, images)}});
      made.width = logits.cols();
      made.log_probabilities = read_classes(logits, made.reading.columns);
      if (images.labels.empty() || made.log_probabilities.cols() < dataset_.class_count()) continue;
      made.accuracy = accuracy(made.log_probabilities, images.labels);
      made.unordered = std::max(made.accuracy, unordered_accuracy(logits, images.labels));
      made.brier = brier_score(made.log_probabilities, images.labels);
      made.loss = cross_entropy(made.log_probabilities, images.labels);
    }
  }

  [[nodiscard]] std::vector<Attempt> best_fits(const std::vector<InputForm>& forms,
                                               const Samples& samples, bool as_stated) const {
    std::vector<Attempt> glances;
    const std::vector<Scaling> scalings =
        as_stated ? std::vector{stated_scaling(card_, forms[0].image)}
                  : candidate_scalings(facts_, card_, forms[0].image, dataset_.training().images);
    for (const InputForm& form : forms) {
      model_.network->prepare(form.tensor);
      // So few images cannot be shared out evenly among the cores, but the scalings can.
      std::vector<std::vector<Attempt>> made(scalings.size());
      data::parallel_for(scalings.size(),
                         [&](std::size_t i) { attempt(form, scalings[i], samples.few, made[i]); });
      for (const std::vector<Attempt>& some : made)
        glances.insert(glances.end(), some.begin(), some.end());
    }
    std::vector<Attempt> attempts;
    const double best_glance =
        glances.empty() ? 0 : std::ranges::max_element(glances, {}, &Attempt::unordered)->unordered;
    for (const Attempt& glance : glances) {
      const bool tried = !attempts.empty() && attempts.back().scaling == glance.scaling &&
                         attempts.back().form.layout == glance.form.layout;
      if (tried || glance.unordered < best_glance - kShortlistGap) continue;
      if (forms.size() > 1) model_.network->prepare(glance.form.tensor);
      attempt(glance.form, glance.scaling, samples.many, attempts);
    }
    if (attempts.empty())
      throw InputError(card_.source, "it answers NaN or infinity",
                       "Check its weights, and the preprocessing that it expects.");
    const double least =
        std::ranges::max_element(attempts, {}, &Attempt::accuracy)->accuracy - kEqualAccuracy;
    std::erase_if(attempts, [&](const Attempt& made) { return made.accuracy < least; });
    const auto plainest = std::ranges::find_if(attempts, [&](const Attempt& made) {
      return std::ranges::none_of(attempts,
                                  [&](const Attempt& other) { return made.is_beaten_by(other); });
    });
    std::rotate(attempts.begin(), plainest, plainest + 1);
    return attempts;
  }

  Model& model_;
  const Card& card_;
  const Network::Facts& facts_;
  const data::Dataset& dataset_;
  Purpose purpose_;
  bool stated_;
  std::vector<int> present_;
};

Model open_model(const Card& card, data::ImageShape images) {
  Model model;
  model.title = card.source.filename();
  model.card = card;
  if (card.resize) images = {(*card.resize)[0], (*card.resize)[1], images.channels};
  model.network = InProcess::network_at(card.path, images);
  if (model.network) return model;
  model.network = card.command.empty() ? open_network(card.path, images)
                                       : start_command(card.command, card.source, card.timeout);
  return model;
}

/// Two copies of one network, such as a float model and its int8 form, must be fed alike. When a
/// scaling that fits both gives them nearly the same scores, it is put first for both.
void align_twins(std::vector<Attempt>& first, std::vector<Attempt>& second) {
  for (Attempt& a : first) {
    const auto b = std::ranges::find(second, a.scaling, &Attempt::scaling);
    if (b == second.end() || a.log_probabilities.rows() != b->log_probabilities.rows() ||
        a.log_probabilities.cols() != b->log_probabilities.cols())
      continue;
    const bool one_chose_it = &a == first.data() || b == second.begin();
    const Matrix scores =
        (a.log_probabilities.array() > kNoOutputLogit / 2).select(a.log_probabilities, 0);
    if (one_chose_it &&
        (a.log_probabilities - b->log_probabilities).norm() < kTwinGap * scores.norm()) {
      std::swap(a, first[0]);
      std::swap(*b, second[0]);
      return;
    }
  }
}

void move_to_gpu(Model& model) {
  try {
    model.on_gpu = forward_on_torch(model.network->graph(model.form.tensor));
  } catch (const GraphError& reason) {
    model.notes.push_back(fmt::format("{} stays on the CPU: {}.", model.title, reason.what()));
  }
}

void adopt(const Attempt& chosen, const data::Dataset& dataset, Model& model) {
  model.form = chosen.form;
  model.scaling = chosen.scaling;
  model.reading = chosen.reading;
  model.network->prepare(model.form.tensor);
  if (is_on_gpu()) move_to_gpu(model);
  const Card& card = model.card;
  if (model.form.image != dataset.shape()) {
    model.notes.push_back(
        fmt::format("{} takes {} images, so the data's {} are converted for it, with antialiasing.",
                    model.title, model.form.image.describe(), dataset.shape().describe()));
  }
  if (card.outputs && (card.outputs == OutputKind::probabilities) !=
                          (model.reading.kind == OutputKind::probabilities)) {
    model.warnings.push_back(
        fmt::format("{} gives {}, whatever its card says, and is read so.", model.title,
                    kOutputKindNames.at(static_cast<std::size_t>(model.reading.kind))));
  }
  if (card.labels.empty() &&
      (!model.reading.is_identity() || chosen.width != std::ssize(model.reading.columns))) {
    model.warnings.push_back(
        fmt::format("The {} outputs of {} are not the data's classes in order. The classes are "
                    "read from outputs {}. "
                    "If that is a fault of the model, state `labels` in a card.",
                    chosen.width, model.title, fmt::join(model.reading.columns, ", ")));
  }
}

}  // namespace

std::vector<Model> load_models(const std::vector<Card>& cards, const data::Dataset& dataset,
                               Purpose purpose) {
  std::vector<Model> models;
  models.reserve(cards.size());
  for (const Card& card : cards) {
    Model& model = models.emplace_back(open_model(card, dataset.shape()));
    if (std::ranges::count_if(
            cards, [&](const Card& other) { return other.source.filename() == model.title; }) > 1)
      model.title = card.source;
  }
  if (purpose == Purpose::testing) dataset.require_labels();
  std::vector<std::vector<Attempt>> fits;
  for (Model& model : models) {
    fits.push_back(Detector(model, dataset, purpose).detect());
    for (std::size_t earlier = 0; earlier + 1 < fits.size(); ++earlier)
      align_twins(fits[earlier], fits.back());
  }
  for (std::size_t i = 0; i < models.size(); ++i) adopt(fits[i][0], dataset, models[i]);
  return models;
}

}  // namespace faultline::oracle
