#include "oracle/referee/backbone.hpp"

#include <fmt/format.h>

#include "core/budget.hpp"
#include "core/error.hpp"
#include "core/parallel.hpp"
#include "core/pieces.hpp"
#include "oracle/graph/runtime.hpp"
#include "oracle/graph/session.hpp"
#include "oracle/importers/identify.hpp"
#include "oracle/importers/pretrained.hpp"
#include "oracle/models/preprocessing.hpp"

namespace faultline::oracle {

/// Eleven patches a side are twice as quick as sixteen, and nearly as good.
constexpr int kDinoSide = 154;

Backbone::Backbone(const Card& card, const Path& cache_folder)
    : card_(card),
      name_(card.source.native().starts_with("hf:") ? card.source.native().substr(3)
                                                    : last_name(card.source)) {
  if (card.path.empty() || identify_model(card.path) != ModelFormat::pretrained || !card.scaling ||
      !card.resize)
    throw InputError(card.source,
                     "a backbone needs safetensors, and settings that state its preprocessing",
                     "Give --backbone hf:ORG/NAME, a folder of such a model's files, or none.");
  data::ImageShape shape{(*card.resize)[0], (*card.resize)[1], 3};
  if (require_known_architecture(card.path.parent_path() / kSettingsFile, card.source) == "dinov2")
    shape.height = shape.width = std::min(shape.height, kDinoSide);
  Graph graph = import_pretrained(card.path, shape, Head::features);
  const Forward forward = is_on_gpu() ? forward_on_torch(std::move(graph))
                                      : [session = std::make_shared<Session>(graph, name_)](
                                            const Matrix& rows) { return session->run(rows); };
  // The whole picture is used, since a crop could hide what an edit did.
  features_ = [forward, form = InputForm::of(Layout::nchw, shape), scaling = *card.scaling](
                  data::ImageView images) { return forward(preprocess(images, form, scaling))[0]; };
  sha256_ = sha256_of_file(card.path);
  if (cache_folder.empty()) return;
  known_ = std::make_unique<data::RowCache>(
      cache_folder / fmt::format("{:.24}.h5", sha256_of_text(sha256_ + shape.describe() +
                                                             card.scaling->describe())));
}

Matrix Backbone::embed(data::ImageView images) const {
  std::vector<RowVector> rows(images.count());
  parallel_for(rows.size(), [&](std::size_t row) {
    const std::string key =
        fmt::format("{:.24} {}", faultline::sha256(images[row].pixels), images.shape.width);
    rows[row] = known_->find(key).value_or(RowVector());
    if (rows[row].size() > 0) return;
    rows[row] = features_(images[row]).row(0).normalized();
    known_->add(key, rows[row]);
  });
  Matrix embeddings(rows.size(), rows.empty() ? 0 : rows[0].size());
  for (Index row = 0; row < embeddings.rows(); ++row) embeddings.row(row) = rows[row];
  return embeddings;
}

Matrix Backbone::embed(data::ImageView images, const Pace& pace, Monitor& monitor) const {
  constexpr double kSecondsBetweenSaves = 15;
  Matrix embeddings;
  Stopwatch since_saved;
  in_pieces(images.count(), pace, monitor, [&](std::size_t first, std::size_t size) {
    append_rows(embeddings, embed(images.slice(first, size)));
    if (since_saved.seconds() < kSecondsBetweenSaves) return;
    save_cache();
    since_saved = {};
  });
  save_cache();
  return embeddings;
}

}  // namespace faultline::oracle
