#include "gan/generator_file.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "core/text.hpp"
#include "oracle/models/own_network.hpp"

namespace faultline::gan {
namespace {

constexpr const char* kFormat = "faultline generator";
constexpr int kVersion = 1;
constexpr std::size_t kClassColumns = 6;
constexpr double kMostLabelsLost = 0.2;

data::Hdf5Reader open_generator_file(const Path& path) {
  data::Hdf5Reader in(path);
  in.require_format(kFormat, kVersion, "Make one with `faultline train --data DATA -o gen.h5`.");
  return in;
}

bool holds_only_editor(const data::Hdf5Reader& in) {
  return in.has("editor") && !in.has("referee");
}

void save_quality(const Quality& quality, data::Hdf5Writer& file, const std::string& group) {
  const auto& [samples, real, classes, frechet, real_frechet] = quality;
  if (frechet && real_frechet) file.write(group + "/frechet", std::vector{*frechet, *real_frechet});
  file.write(group + "/overall", std::vector{samples.label_kept, samples.precision, samples.recall,
                                             real.label_kept, real.precision, real.recall});
  std::vector<double> table;
  for (const ClassQuality& entry : classes) {
    table.insert(table.end(),
                 {1.0 * entry.label, 1.0 * entry.training_images, entry.samples.label_kept,
                  entry.samples.precision, entry.samples.recall, entry.variety});
  }
  file.write(group + "/classes", data::ArrayView(table.data(), {classes.size(), kClassColumns}));
}

Quality load_quality(const data::Hdf5Reader& file, const std::string& group, int class_count) {
  const std::vector<double> all = file.read(group + "/overall").doubles();
  const std::vector<double> table = file.read(group + "/classes").doubles();
  const auto require = [&](bool sound) {
    if (!sound) throw InputError(file.name(), "its quality figures are malformed", kCopyAgain);
  };
  require(all.size() == 6 && table.size() % kClassColumns == 0);
  Quality quality{{all[0], all[1], all[2]}, {all[3], all[4], all[5]}, {}};
  for (std::size_t at = 0; at < table.size(); at += kClassColumns) {
    const double* row = &table[at];
    require(row[0] >= 0 && row[0] < class_count);
    quality.classes.push_back(
        {static_cast<int>(row[0]), static_cast<int>(row[1]), {row[2], row[3], row[4]}, row[5]});
  }
  if (file.has(group + "/frechet")) {
    const std::vector<double> distances = file.read(group + "/frechet").doubles();
    require(distances.size() == 2);
    quality.frechet = distances[0];
    quality.real_frechet = distances[1];
  }
  return quality;
}

std::string recipe_in(const data::Hdf5Reader& file, const std::string& group) {
  const std::vector<std::string> texts = file.texts(group, "recipe");
  return texts.empty() ? "" : texts[0];
}

void save_tuning(const Tuning& tuning, data::Hdf5Writer& file) {
  oracle::write_network(file, "tuning/generator", tuning.generator.onnx());
  file.write("tuning/targets", tuning.target_names);
  file.write("tuning/curve_names", tuning.curve_names);
  file.write("tuning/curves", tuning.curves);
  file.set_attribute("tuning", "goal",
                     std::string(kGoalNames.at(static_cast<std::size_t>(tuning.goal))));
  file.set_attribute("tuning", "fingerprint", tuning.fingerprint);
  file.set_attribute("tuning", "neurons", static_cast<int>(tuning.generator.encoding().neurons));
  file.set_attribute("tuning", "steps", static_cast<double>(tuning.steps));
  file.set_attribute("tuning", "back_offs", tuning.back_offs);
  file.set_attribute("tuning", "recipe", tuning.recipe);
  save_quality(tuning.quality, file, "tuning/quality");
}

Tuning load_tuning(const data::Hdf5Reader& in, const GeneratorFile& file) {
  const auto require = [&](bool sound) {
    if (!sound) throw InputError(in.name(), "its tuning is malformed", kCopyAgain);
  };
  const auto text = [&](const char* name) {
    const std::vector<std::string> texts = in.texts("tuning", name);
    require(texts.size() == 1);
    return texts[0];
  };
  const auto count = [&](const char* name) {
    const double value = in.number("tuning", name);
    require(value >= 0 && value <= 1e9);
    return static_cast<int>(value);
  };
  const std::size_t goal = std::ranges::find(kGoalNames, text("goal")) - kGoalNames.begin();
  const std::vector<std::string> targets = in.read("tuning/targets").texts;
  require(goal < kGoalNames.size() && !targets.empty() && targets.size() <= 2 &&
          file.class_count() > 1);
  Tuning tuning{
      .generator = {oracle::read_network(in, "tuning/generator"),
                    file.shape,
                    file.class_count(),
                    file.plain_generator(in.name()).classes(),
                    in.name(),
                    {static_cast<int>(targets.size()), file.class_count(), count("neurons")}},
      .goal = static_cast<Goal>(goal),
      .target_names = targets,
      .fingerprint = text("fingerprint"),
      .steps = count("steps"),
      .back_offs = count("back_offs"),
      .curve_names = in.read("tuning/curve_names").texts,
      .curves = in.read_matrix("tuning/curves"),
      .quality = load_quality(in, "tuning/quality", file.class_count()),
      .recipe = recipe_in(in, "tuning")};
  require(tuning.curves.rows() == 0 || tuning.curves.cols() == std::ssize(tuning.curve_names));
  return tuning;
}

}  // namespace

const Generator& GeneratorFile::plain_generator(const Path& path) const {
  if (!generator) {
    throw InputError(path, "it holds a referee but no generator",
                     "Use it with --method anchored, or make a generator with `faultline train`.");
  }
  return *generator;
}

std::vector<std::string> GeneratorFile::warnings(bool generates) const {
  std::vector<std::string> lines =
      quality_warnings(generates ? quality : Quality(), referee.calibration, class_names);
  const auto unknown = std::ranges::count_if(
      referee.real, [](const auto& real) { return real.features.rows() == 0; });
  if (unknown > 0) {
    lines.push_back(
        fmt::format("{} of the {} classes had no training images, so nothing can be found in them.",
                    unknown, class_count()));
  }
  if (!generates) return lines;
  if (tuning && !tuning->quality.classes.empty() &&
      tuning->quality.samples.label_kept < quality.samples.label_kept - kMostLabelsLost) {
    lines.push_back(
        fmt::format("After tuning, only {:.0f}% of samples show the class that was asked for. "
                    "Leave out --no-watch, or raise --label-weight.",
                    100 * tuning->quality.samples.label_kept));
  }
  if (tuning && tuning->back_offs > 0) {
    lines.push_back(fmt::format(
        "Tuning backed off {} time(s), because its images were losing their label, realism or "
        "variety. The generator of step {} was kept. Lower --error-weight, or raise "
        "--label-weight.",
        tuning->back_offs, tuning->steps));
  }
  if (tuning && tuning->steps == 0 && tuning->back_offs == 0 && tuning->curves.rows() > 0) {
    lines.emplace_back(
        "Tuning more than doubled the Fréchet distance at every check, so the generator is as it "
        "was. Tune for longer.");
  }
  if (generator && active_quality().classes.empty()) {
    lines.emplace_back(
        "The generator is a checkpoint of a training that did not end, and its quality is "
        "unmeasured.");
  }
  return lines;
}

void save_generator_file(const GeneratorFile& file, const Path& path) {
  data::Hdf5Writer out;
  out.set_format(kFormat, kVersion);
  out.set_attribute("/", "recipe", file.recipe);
  out.write("image_shape", std::vector{file.shape.height, file.shape.width, file.shape.channels});
  out.write("class_names", file.class_names);
  file.referee.save(out);
  if (file.generator) {
    oracle::write_network(out, "gan/generator", file.generator->onnx());
    oracle::write_network(out, "gan/discriminator", file.discriminator);
    out.write("gan/classes", file.generator->classes());
    out.set_attribute("gan", "steps", static_cast<double>(file.steps));
    save_quality(file.quality, out, "quality");
  }
  if (file.tuning) save_tuning(*file.tuning, out);
  if (file.editor) file.editor->save(out);
  write_file(path, out.bytes());
}

void save_editor_file(const TrainedEditor& editor, const Path& path) {
  data::Hdf5Writer out;
  out.set_format(kFormat, kVersion);
  editor.save(out);
  write_file(path, out.bytes());
}

std::optional<TrainedEditor> load_editor(const Path& path) {
  return TrainedEditor::load(open_generator_file(path));
}

void save_camera_file(const TrainedCamera& camera, const Path& path) {
  data::Hdf5Writer out;
  out.set_format(kFormat, kVersion);
  camera.save(out);
  write_file(path, out.bytes());
}

std::optional<TrainedCamera> load_camera(const Path& path) {
  return is_generator_file(path) ? TrainedCamera::load(open_generator_file(path)) : std::nullopt;
}

bool is_generator_file(const Path& path) {
  return is_regular_file(path) && is_one_of(extension_of(path), {".h5", ".hdf5"}) &&
         data::Hdf5Reader(path).texts("/", "format") == std::vector<std::string>{kFormat};
}

bool holds_only_editor(const Path& path) { return holds_only_editor(open_generator_file(path)); }

GeneratorFile load_generator_file(const Path& path) {
  const data::Hdf5Reader in = open_generator_file(path);
  if (in.has("camera"))
    throw InputError(path, "it holds a camera, and no referee or generator of whole images",
                     "Give it to `diff`, `fuzz`, `gate`, `select` or `retrain` as --generator, or "
                     "to `sample` with --data.");
  if (holds_only_editor(in))
    throw InputError(path, "it holds only an editor, and no referee or generator",
                     "Give it to `diff`, `fuzz` or `gate` as --editor.");
  const auto stored_shape = data::ImageShape::of(in.read("image_shape").integers());
  if (!stored_shape) throw InputError(path, "its image shape is malformed", kCopyAgain);
  const data::ImageShape shape = *stored_shape;
  const std::vector<std::string> names = in.read("class_names").texts;
  GeneratorFile file{.shape = shape,
                     .class_names = names,
                     .referee = oracle::CnnReferee::load(in, shape, static_cast<int>(names.size())),
                     .recipe = recipe_in(in, "/")};
  if (in.has("gan")) {
    file.generator.emplace(oracle::read_network(in, "gan/generator"), shape, file.class_count(),
                           in.read("gan/classes").integers(), path);
    file.discriminator = oracle::read_network(in, "gan/discriminator");
    file.steps = static_cast<std::int64_t>(in.number("gan", "steps"));
    file.quality = load_quality(in, "quality", file.class_count());
  }
  if (in.has("tuning")) file.tuning = load_tuning(in, file);
  file.editor = TrainedEditor::load(in);
  return file;
}

}  // namespace faultline::gan
