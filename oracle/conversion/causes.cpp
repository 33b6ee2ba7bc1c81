#include "oracle/conversion/causes.hpp"

#include <algorithm>

#include "oracle/conversion/cause_words.hpp"
#include "oracle/conversion/layer_pairs.hpp"

namespace faultline::oracle {
namespace {

constexpr double kLargestHalf = 65'504;
/// A smaller share is within the noise of the rounding that undoing a cause stirs up.
constexpr double kLeastShare = 0.02;
/// Where undoing each cause gives less than this in all, they hide each other.
constexpr double kLeastExplained = 0.5;
constexpr double kSameAnswers = 1e-7;
constexpr Index kPlottedImages = 4;

std::vector<LayerError> errors_along(const PairedGraphs& graphs, const Matrix& rows) {
  const auto exact = graphs.trace(rows, std::bind_front(&PairedGraphs::undone, &graphs));
  const auto converted = graphs.trace(rows, std::bind_front(&PairedGraphs::as_converted, &graphs));
  std::vector<LayerError> errors;
  for (std::size_t value = 0; value < exact.size(); ++value) {
    const Node& node = graphs.graph().nodes()[value];
    if (is_layer(node))
      errors.push_back({tensor_name(node), converted[value]
                                               .sub(exact[value])
                                               .norm()
                                               .div(exact[value].norm().add(1e-30))
                                               .item<double>()});
  }
  return errors;
}

std::optional<Cause> first_overflow(const PairedGraphs& graphs, const Matrix& rows) {
  std::map<Value, double> peaks;
  for (Index row = 0; row < rows.rows(); ++row) {
    for (Value value = 0;
         const at::Tensor& tensor :
         graphs.trace(rows.row(row), std::bind_front(&PairedGraphs::as_converted, &graphs))) {
      const auto peak = tensor.abs().max().item<double>();
      if (peak > kLargestHalf && graphs.graph().nodes()[value].op != Op::constant)
        peaks[value] = std::max(peaks[value], peak);
      ++value;
    }
  }
  if (peaks.empty()) return {};
  return overflow_cause(graphs.graph().nodes()[peaks.begin()->first], peaks.begin()->second);
}

}  // namespace

std::optional<Explanation> find_causes(const Model& reference, const Model& candidate,
                                       data::ImageView images, std::size_t most, Monitor& monitor) {
  monitor.progress("causes", 0, "matching the graphs");
  const PairedImages inputs(reference, candidate, images);
  const std::unique_ptr<PairedGraphs> graphs = PairedGraphs::of(reference, candidate, inputs);
  if (!graphs) return {};
  const Matrix& rows = inputs.candidate;
  const at::Tensor exact = scores_of(reference, inputs.reference);
  const at::Tensor own = scores_of(candidate, rows);
  if (exact.sizes() != own.sizes()) return {};
  Explanation found{divergence(exact, own),
                    {},
                    errors_along(*graphs, rows.topRows(std::min(kPlottedImages, rows.rows())))};
  if (found.divergence < kSameAnswers) return found;

  const std::string_view onnx = candidate.network->onnx();
  const auto file = onnx.empty() ? nullptr : std::make_unique<OnnxEditor>(onnx);
  const double whole = divergence(exact, graphs->scores(rows, {}));
  const auto add = [&](Cause cause, double share) {
    cause.share = std::clamp(share, 0.0, 1.0);
    found.causes.push_back(std::move(cause));
  };
  if (const auto overflow =
          candidate.network->facts.bits == 16 ? first_overflow(*graphs, rows) : std::nullopt)
    add(*overflow, 1 - whole / found.divergence);
  const double scale = found.causes.empty() ? whole : found.divergence;
  if (graphs->parting)
    add(parting_cause(graphs->graph().nodes()[*graphs->parting], file.get()),
        divergence(exact, graphs->scores(rows, {graphs->changes.begin(), graphs->changes.end()})) /
            scale);

  std::vector<Blame> blamed = blame_changes(*graphs, rows);
  std::set<std::string> told;
  std::vector<std::set<Value>> undone;
  for (const Blame& blame : blamed) {
    if (told.size() == most || monitor.stop_requested() ||
        blame.score < kLeastShare * kLeastShare * blamed[0].score)
      break;
    // Quantisers with one scale round one tensor again and again, so they are undone together.
    const Node& node = graphs->graph().nodes()[blame.value];
    const auto group = node.op == Op::quantise && file ? file->quantisers_like(node.tensor)
                                                       : std::vector{node.name};
    if (!told.insert(group[0]).second) continue;
    std::set without{blame.value};
    const Blame* first = &blame;
    for (const Blame& other : blamed) {
      if (std::ranges::count(group, graphs->graph().nodes()[other.value].tensor) == 0) continue;
      without.insert(other.value);
      if (other.value < first->value) first = &other;
    }
    monitor.progress("causes", static_cast<double>(told.size()) / static_cast<double>(most + 1),
                     "undoing the likeliest");
    add(cause_of(*first, *graphs, file.get()),
        (whole - divergence(exact, graphs->scores(rows, without))) / scale);
    undone.push_back(std::move(without));
  }
  double explained = 0;
  for (const Cause& cause : found.causes) explained += cause.share;
  for (std::size_t place = 0; explained < kLeastExplained && place < undone.size(); ++place) {
    std::set<Value> others(graphs->changes.begin(), graphs->changes.end());
    for (const Value value : undone[place]) others.erase(value);
    // Each is then measured by what it does alone.
    found.causes[found.causes.size() - undone.size() + place].share =
        std::min(1.0, divergence(exact, graphs->scores(rows, others)) / scale);
  }
  monitor.progress("causes", 1, "");
  std::ranges::stable_sort(found.causes, std::greater{}, &Cause::share);
  while (found.causes.size() > 1 && found.causes.back().share < kLeastShare)
    found.causes.pop_back();
  return found;
}

}  // namespace faultline::oracle
