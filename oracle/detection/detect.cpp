#include "oracle/detection/detect.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "oracle/detection/attempts.hpp"
#include "oracle/detection/candidates.hpp"
#include "oracle/graph/runtime.hpp"
#include "oracle/models/command_network.hpp"
#include "oracle/models/output_mapping.hpp"
#include "oracle/models/subject_network.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::oracle {
namespace {

/// Wide, because int8 sums saturate on CPUs without VNNI, which shrinks all the scores.
constexpr float kTwinGap = 0.3F;
/// In a small sample, another scaling can win fewer images than this by chance.
constexpr double kClearGain = 8;

Model open_model(const Card& card, data::ImageShape images) {
  Model model;
  model.card = card;
  if (card.resize) images = {(*card.resize)[0], (*card.resize)[1], images.channels};
  model.network = card.subject != nullptr ? subject_network(*card.subject, images)
                  : card.command.empty()  ? open_network(card.path, images, card.trust)
                                          : start_command(card.command, card.source, card.timeout);
  if (card.class_names.empty()) model.card.class_names = model.network->facts.class_names;
  // The settings beside a model are for real numbers.
  if (const Network::Facts& facts = model.network->facts;
      card.scaling && card.has_scaling_from_settings) {
    if (facts.takes_integers || facts.takes_unit_pixels) model.card.scaling.reset();
    if (facts.input_quantisation)
      model.card.scaling = quantised(*card.scaling, *facts.input_quantisation);
  }
  return model;
}

/// Two copies of one network, such as a float model and its int8 form, give nearly the same scores
/// when they are fed alike.
bool are_twins(const Attempt& a, const Attempt& b) {
  if (a.log_probabilities.rows() != b.log_probabilities.rows() ||
      a.log_probabilities.cols() != b.log_probabilities.cols())
    return false;
  const auto is_score =
      a.log_probabilities.array().min(b.log_probabilities.array()) > kNoOutputLogit / 2;
  const Matrix scores = is_score.select(a.log_probabilities, 0);
  const Matrix gaps = is_score.select(a.log_probabilities - b.log_probabilities, 0);
  return gaps.norm() < kTwinGap * scores.norm();
}

/// Puts a way of feeding first for both, if it fits both and shows them to be twins.
bool align_twins(std::vector<Attempt>& first, std::vector<Attempt>& second) {
  for (Attempt& a : first) {
    const auto b = std::ranges::find_if(second, [&](const Attempt& other) {
      return other.scaling == a.scaling && other.form.resizing == a.form.resizing;
    });
    if (b != second.end() && (&a == first.data() || b == second.begin()) && are_twins(a, *b)) {
      std::swap(a, first[0]);
      std::swap(*b, second[0]);
      return true;
    }
  }
  return false;
}

bool guesses_order(const Card& card) { return card.labels.empty() || card.guessed_labels; }

/// The reference's scaling, for a candidate whose own nobody has stated. Nothing when the two take
/// numbers of sorts that cannot be converted.
std::optional<Scaling> scaling_in_place_of(const Model& reference, const Scaling& scaling,
                                           const Model& candidate) {
  const Network::Facts& from = reference.network->facts;
  const Network::Facts& to = candidate.network->facts;
  const Card& card = candidate.card;
  const bool states_change =
      card.scaling || (card.channels && (card.channels == "bgr") != scaling.bgr);
  if ((states_change && !card.guessed_scaling) || to.takes_unit_pixels) return {};
  if (!from.takes_integers && to.input_quantisation)
    return quantised(scaling, *to.input_quantisation);
  if (from.takes_integers != to.takes_integers || from.input_quantisation || to.input_quantisation)
    return {};
  return scaling;
}

/// Feeds a candidate as its reference, and notes another scaling if that would put it right.
std::vector<Attempt> attempts_in_place_of(Model& reference, std::vector<Attempt>& reference_fits,
                                          Model& candidate, const data::Dataset& dataset) {
  const std::optional<Scaling> scaling =
      scaling_in_place_of(reference, reference_fits[0].scaling, candidate);
  std::vector<Attempt> fits = best_attempts(candidate, dataset, Purpose::replacing, scaling,
                                            reference_fits[0].form.resizing);
  const double wanted = reference_fits[0].accuracy;
  if (!scaling || fits[0].accuracy >= wanted - kClearlyBetter) return fits;
  std::vector<Attempt> own =
      best_attempts(candidate, dataset, Purpose::replacing, {}, reference_fits[0].form.resizing);
  const double gained =
      (own[0].accuracy - fits[0].accuracy) * static_cast<double>(own[0].log_probabilities.rows());
  if (own[0].accuracy < wanted - kClearlyBetter / 3 ||
      (is_large(own[0].form) && gained < kClearGain))
    return fits;
  candidate.other_scaling =
      fmt::format("{} gets {:.1f}% right with the reference's {}, but {:.1f}% with {}.",
                  candidate.title, 100 * fits[0].accuracy, reference_fits[0].scaling.describe(),
                  100 * own[0].accuracy, own[0].scaling.describe());
  // A float model often tolerates a scaling that only its int8 form shows to be the wrong one.
  reference.has_open_scaling = align_twins(reference_fits, own);
  return reference.has_open_scaling ? own : fits;
}

/// A large model takes long to work out, so it is first tried as the twin of an earlier one.
std::optional<std::vector<Attempt>> attempts_as_twin(const Model& earlier, const Attempt& fit,
                                                     Model& model, const data::Dataset& dataset) {
  const Shape& input = earlier.network->facts.input;  // TorchScript states none.
  if (!is_large(fit.form) || (!input.empty() && model.network->facts.input != input)) return {};
  const std::optional<Scaling> scaling = scaling_in_place_of(earlier, fit.scaling, model);
  if (!scaling || model.card.scaling) return {};
  std::vector<Attempt> fits =
      best_attempts(model, dataset, Purpose::replacing, scaling, fit.form.resizing);
  if (!are_twins(fit, fits[0]) || fits[0].accuracy < fit.accuracy - 3 * kClearlyBetter) return {};
  return fits;
}

/// Putting one model's outputs back in order would hide the very difference that is sought. So
/// models of one width are read alike: as the `leader` is, unless a user has stated otherwise.
void read_alike(const Model& leader, const Attempt& leading, Model& model, Attempt& attempt) {
  if (!guesses_order(model.card) || attempt.mapping.columns == leading.mapping.columns) return;
  model.other_order = fmt::format("{} seems to give the classes at outputs {}, and {} at {}.",
                                  model.title, fmt::join(attempt.mapping.columns, ", "),
                                  leader.title, fmt::join(leading.mapping.columns, ", "));
  if (attempt.width != leading.width) return;
  attempt.mapping.columns = leading.mapping.columns;
  model.warnings.push_back(
      model.other_order +
      " Both are read in the latter order. If the difference is meant, state `labels` in a card.");
}

void align_orders(std::vector<Model>& models, std::vector<std::vector<Attempt>>& fits,
                  Purpose purpose) {
  std::size_t leader = 0;
  for (std::size_t i = models.size(); i-- > 0 && purpose == Purpose::testing;) {
    if (fits[i][0].mapping.is_identity() && fits[i][0].width == fits[0][0].width) leader = i;
  }
  for (std::size_t i = 0; i < models.size(); ++i)
    read_alike(models[leader], fits[leader][0], models[i], fits[i][0]);
}

/// The file's name, after as many of its folders as set it apart from others of that name. The
/// folder that they share is left out, since it may be named for the user.
std::string title_among(const Path& source, const std::vector<Card>& cards) {
  const auto whole = [](const Path& path) {
    return std::filesystem::absolute(path).lexically_normal();
  };
  Path title = source.filename();
  Path rest = whole(source).parent_path();
  const auto clashes = [&](const Card& other) {
    const std::string path = whole(other.source);
    return path.ends_with("/" + title.native()) && !path.starts_with((rest / "").native());
  };
  for (; std::ranges::any_of(cards, clashes); rest = rest.parent_path())
    title = rest.filename() / title;
  return title;
}

void move_to_gpu(Model& model) {
  try {
    model.on_gpu = forward_on_torch(model.network->graph(model.form.tensor));
  } catch (const GraphError& reason) {
    model.on_gpu = model.network->on_gpu(model.form.tensor, gpu_number());
    if (!model.on_gpu)
      model.notes.push_back(fmt::format("{} stays on the CPU: {}.", model.title, reason.what()));
  }
}

void adopt(const Attempt& chosen, const data::Dataset& dataset, Model& model) {
  model.form = chosen.form;
  model.scaling = chosen.scaling;
  model.mapping = chosen.mapping;
  model.unread_outputs =
      chosen.width -
      std::ranges::count_if(model.mapping.columns, [](int column) { return column != kNoOutput; });
  model.network->prepare(model.form.tensor);
  if (is_on_gpu()) move_to_gpu(model);
  const Card& card = model.card;
  if (model.form.resizing && !card.resizing) {
    model.notes.push_back(
        fmt::format("{} gets its pictures resized so: {}. A card can state another way.",
                    model.title, model.form.resizing->describe()));
  } else if (!model.form.resizing && dataset.measuring().is_listed()) {
    model.notes.push_back(
        fmt::format("Pictures are stretched to {}x{} for {}. If it is deployed with a crop, state "
                    "that in a card.",
                    model.form.image.height, model.form.image.width, model.title));
  } else if (!model.form.resizing && model.form.image != dataset.shape()) {
    model.notes.push_back(
        fmt::format("{} takes {} images, so the data's {} are converted for it, with antialiasing.",
                    model.title, model.form.image.describe(), dataset.shape().describe()));
  }
  if (card.outputs && (card.outputs == OutputKind::probabilities) !=
                          (model.mapping.kind == OutputKind::probabilities)) {
    model.warnings.push_back(
        fmt::format("{} gives {}, whatever its card says, and is read so.", model.title,
                    kOutputKindNames.at(static_cast<std::size_t>(model.mapping.kind))));
  }
  if (guesses_order(card) &&
      (!model.mapping.is_identity() || chosen.width != std::ssize(model.mapping.columns))) {
    model.warnings.push_back(
        fmt::format("The {} outputs of {} are not the data's classes in order. The classes are "
                    "read from outputs {}. "
                    "If that is a fault of the model, state `labels` in a card.",
                    chosen.width, model.title, fmt::join(model.mapping.columns, ", ")));
  }
}

}  // namespace

std::vector<Model> load_models(const std::vector<Card>& cards, const data::Dataset& dataset,
                               Purpose purpose) {
  std::vector<Model> models;
  models.reserve(cards.size());
  for (const Card& card : cards) {
    models.push_back(open_model(card, usual_input(dataset)));
    models.back().title = title_among(card.source, cards);
  }
  if (purpose != Purpose::predicting) dataset.require_labels();
  std::vector<std::vector<Attempt>> fits;
  for (Model& model : models) {
    if (purpose == Purpose::replacing && !fits.empty()) {
      fits.push_back(attempts_in_place_of(models[0], fits[0], model, dataset));
      continue;
    }
    if (auto alike =
            fits.empty() ? std::nullopt : attempts_as_twin(models[0], fits[0][0], model, dataset)) {
      fits.push_back(std::move(*alike));
      continue;
    }
    fits.push_back(
        best_attempts(model, dataset, purpose == Purpose::replacing ? Purpose::testing : purpose));
    for (std::size_t earlier = 0; earlier + 1 < fits.size(); ++earlier)
      align_twins(fits[earlier], fits.back());
  }
  for (std::size_t i = 0; i < models.size(); ++i) {
    // An order that names settle is as good as stated.
    Card& card = models[i].card;
    if (card.labels.empty())
      card.labels = columns_by_name(card, dataset.class_names, fits[i][0].width);
  }
  if (purpose != Purpose::predicting) align_orders(models, fits, purpose);
  for (std::size_t i = 0; i < models.size(); ++i) adopt(fits[i][0], dataset, models[i]);
  return models;
}

}  // namespace faultline::oracle
