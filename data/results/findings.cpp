#include "data/results/findings.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/error.hpp"
#include "core/text.hpp"
#include "data/formats/hdf5.hpp"

namespace faultline::data {
namespace {

constexpr const char* kFindingsFormat = "faultline findings";
constexpr int kFindingsVersion = 2;

/// Which of the arrays that a file may leave out some findings need.
struct OptionalArrays {
  void add(const Origin& origin) {
    latent_size = std::max(latent_size, origin.latent.size());
    has_edits |=
        origin.edits.has_named() || !origin.edits.own.empty() || !origin.edits.camera.is_empty();
    has_camera |= !origin.edits.camera.is_empty();
    has_own_edits |= !origin.edits.own.empty();
    has_learned_edits |= origin.space() == Space::learned;
    has_sources |= !origin.source.empty();
  }

  std::size_t latent_size = 0;
  bool has_edits = false;
  bool has_own_edits = false;
  bool has_learned_edits = false;
  bool has_camera = false;
  bool has_sources = false;
};

/// Writes the arrays of numbers, from row `first` on of so many in all.
void write_part(Hdf5Writer& file, const Findings& part, const OptionalArrays& needed,
                std::size_t first, std::size_t total) {
  const auto rows = [&](const std::string& name, Extents shape, auto get) {
    std::vector<typename decltype(get(Finding{}))::value_type> values;
    for (const Finding& finding : part.records)
      std::ranges::copy(get(finding), std::back_inserter(values));
    shape.insert(shape.begin(), part.records.size());
    if (values.size() != product(shape)) throw std::logic_error("ragged findings in " + name);
    file.write_rows(name, ArrayView(values.data(), shape), first, total);
  };
  const auto scalars = [&](const std::string& name, auto get) {
    rows(name, {}, [&](const Finding& f) { return std::array{get(f)}; });
  };
  const std::size_t models = part.model_names.size();
  file.write_rows("images", part.images, first, total);
  scalars("labels", [](const Finding& f) { return f.label; });
  scalars("confidence", [](const Finding& f) { return f.confidence; });
  scalars("query", [](const Finding& f) { return f.query; });
  scalars("seconds", [](const Finding& f) { return f.seconds; });
  scalars("origin/asked_class", [](const Finding& f) { return f.origin.asked_class; });
  scalars("origin/seed_index", [](const Finding& f) { return f.origin.source_row; });
  rows("predictions", {models}, [](const Finding& f) { return f.predictions; });
  rows("probabilities", {models, part.class_names.size()},
       [](const Finding& f) { return f.probabilities; });
  scalars("origin/lineage", [](const Finding& f) { return f.origin.lineage; });
  rows("origin/bend", {Warp{}.size()}, [](const Finding& f) { return f.origin.warp; });
  if (needed.has_edits) {
    rows("origin/edits", {kEditCount}, [](const Finding& f) { return f.origin.edits.strengths; });
    scalars("origin/edit_seed", [](const Finding& f) { return f.origin.edits.seed; });
  }
  if (needed.has_learned_edits) {
    rows("origin/learned", {kFieldCount, kFieldSide, kFieldSide}, [](const Finding& f) {
      std::vector<std::int8_t> levels;
      f.origin.edits.learned.append_levels(levels);
      return levels;
    });
  }
  if (needed.has_camera) {
    rows("origin/camera", {kCameraValues}, [](const Finding& f) {
      std::vector<float> values;
      f.origin.edits.camera.append_values(values);
      return values;
    });
  }
  rows("origin/latent", {needed.latent_size}, [&](const Finding& f) {
    std::vector<float> padded = f.origin.latent;
    padded.resize(needed.latent_size, NAN);
    return padded;
  });
  rows("origin/pose", {6}, [](const Finding& f) {
    const Pose& pose = f.origin.pose;
    return std::array{pose.rotation, pose.zoom,    pose.shift_x,
                      pose.shift_y,  pose.shear_x, pose.shear_y};
  });
}

/// The part that begins at row `first`.
Path appended_path(const Path& path, std::size_t first) {
  return Path(path).replace_extension(fmt::format(".from-{}.h5", first));
}

Findings read_findings(const Hdf5Reader& file) {
  const std::string& path = file.name();
  file.require_format(kFindingsFormat, kFindingsVersion, "Give the findings.h5 of a run folder.");
  Array images = file.read("images");
  if (images.shape.size() != 4 || images.element != Element{}) {
    throw InputError(path, "its images are not uint8 [N, H, W, C]", kCopyAgain);
  }
  const std::size_t count = images.shape[0];
  const auto side = [&](int axis) { return static_cast<int>(images.shape[axis]); };
  Findings findings{file.read("class_names").texts,
                    file.read("model_names").texts,
                    {{side(1), side(2), side(3)}, std::move(images.bytes)},
                    std::vector<Finding>(count)};
  std::ranges::transform(findings.class_names, findings.class_names.begin(), single_line);
  // Calls `set(finding, row)`. A width of zero allows any.
  const auto read = [&](const std::string& name, std::size_t width, auto set) {
    const std::vector<double> values = file.read(name).doubles();
    if (width == 0 && count > 0) width = values.size() / count;
    if (values.size() != count * width) {
      throw InputError(path, fmt::format("{} does not have a row per image", name), kCopyAgain);
    }
    for (std::size_t i = 0; i < count; ++i)
      set(findings.records[i], std::span(values).subspan(i * width, width));
  };
  using Row = std::span<const double>;
  const std::size_t models = findings.model_names.size();
  read("labels", 1, [](Finding& f, Row row) { f.label = static_cast<int>(row[0]); });
  read("confidence", 1, [](Finding& f, Row row) { f.confidence = static_cast<float>(row[0]); });
  read("query", 1, [](Finding& f, Row row) { f.query = static_cast<std::int64_t>(row[0]); });
  read("seconds", 1, [](Finding& f, Row row) { f.seconds = static_cast<float>(row[0]); });
  read("origin/asked_class", 1,
       [](Finding& f, Row row) { f.origin.asked_class = static_cast<int>(row[0]); });
  read("origin/seed_index", 1,
       [](Finding& f, Row row) { f.origin.source_row = static_cast<int>(row[0]); });
  read("predictions", models,
       [](Finding& f, Row row) { f.predictions.assign(row.begin(), row.end()); });
  read("probabilities", models * findings.class_names.size(),
       [](Finding& f, Row row) { f.probabilities.assign(row.begin(), row.end()); });
  read("origin/latent", 0, [](Finding& f, Row row) {
    f.origin.latent.assign(
        row.begin(), std::ranges::find_if(row, [](double value) { return std::isnan(value); }));
  });
  if (file.has("origin/lineage")) {
    read("origin/lineage", 1,
         [](Finding& f, Row row) { f.origin.lineage = static_cast<int>(row[0]); });
    read("origin/bend", Warp{}.size(),
         [](Finding& f, Row row) { std::ranges::copy(row, f.origin.warp.begin()); });
  }
  if (file.has("origin/edits")) {
    // Edits that were added since the file was written have no column.
    read("origin/edits", 0, [&](Finding& f, Row row) {
      if (row.size() > kEditCount) throw InputError(path, "it has unknown edits", kCopyAgain);
      std::ranges::copy(row, f.origin.edits.strengths.begin());
    });
    read("origin/edit_seed", 1, [](Finding& f, Row row) {
      f.origin.edits.seed = static_cast<std::uint32_t>(std::llround(row[0]));
    });
  }
  if (file.has("origin/learned")) {
    read("origin/learned", kFieldValues,
         [](Finding& f, Row row) { f.origin.edits.learned = LearnedEdit::stored(row); });
  }
  if (file.has("origin/camera")) {
    read("origin/camera", kCameraValues,
         [](Finding& f, Row row) { f.origin.edits.camera = CameraEdit::stored(row); });
  }
  for (std::size_t row = 0; OwnStrengths& own : read_own_strengths(file, "origin/", count))
    findings.records[row++].origin.edits.own = std::move(own);
  if (file.has("origin/source")) {
    std::vector<std::string> sources = file.read("origin/source").texts;
    sources.resize(count);
    for (std::size_t i = 0; i < count; ++i) findings.records[i].origin.source = sources[i];
  }
  read("origin/pose", 6, [](Finding& f, Row row) {
    const std::vector<float> pose(row.begin(), row.end());
    f.origin.pose = {pose[0], pose[1], pose[2], pose[3], pose[4], pose[5]};
  });
  const auto is_class = [&](int label) {
    return label >= 0 && label < std::ssize(findings.class_names);
  };
  const auto is_answer = [&](int answer) { return answer == kNoAnswer || is_class(answer); };
  for (const Finding& finding : findings.records) {
    if (!is_class(finding.label) || !std::ranges::all_of(finding.predictions, is_answer) ||
        finding.predictions.size() != models)
      throw InputError(path, "it has a label or a prediction that is not a class", kCopyAgain);
  }
  return findings;
}

}  // namespace

Findings Findings::slice(std::size_t first, std::size_t size) const {
  const auto rows = std::span(records).subspan(first, size);
  Findings part{class_names, model_names, {images.shape, {}}, {rows.begin(), rows.end()}};
  part.images.append(images.view().slice(first, size));
  return part;
}

std::string answer_name(const std::vector<std::string>& class_names, int answer) {
  return answer == kNoAnswer ? "no class of the data" : class_names.at(answer);
}

std::vector<Kind> commonest_first(const RowsByKind& rows) {
  std::vector<Kind> kinds;
  kinds.reserve(rows.size());
  for (const auto& [key, members] : rows) kinds.push_back({key.first, key.second, members});
  std::ranges::stable_sort(kinds, std::greater{},
                           [](const Kind& kind) { return kind.rows.size(); });
  return kinds;
}

std::vector<Kind> kinds_of(const Findings& findings) {
  RowsByKind rows;
  for (std::size_t row = 0; const Finding& finding : findings.records)
    rows[{finding.label, finding.predictions}].push_back(row++);
  return commonest_first(rows);
}

void write_findings(Hdf5Writer& file, std::size_t parts,
                    const std::function<Findings(std::size_t)>& part_at) {
  OptionalArrays needed;
  std::size_t total = 0;
  for (std::size_t number = 0; number < parts; ++number) {
    const Findings part = part_at(number);
    for (const Finding& finding : part.records) needed.add(finding.origin);
    total += part.records.size();
    if (number > 0) continue;
    file.set_format(kFindingsFormat, kFindingsVersion);
    file.write("class_names", part.class_names);
    file.write("model_names", part.model_names);
  }
  std::vector<OwnStrengths> own;
  std::vector<std::string> sources;
  for (std::size_t number = 0, first = 0; number < parts; ++number) {
    const Findings part = part_at(number);
    write_part(file, part, needed, first, total);
    first += part.records.size();
    for (const Finding& finding : part.records) {
      if (needed.has_own_edits) own.push_back(finding.origin.edits.own);
      if (needed.has_sources) sources.push_back(finding.origin.source);
    }
  }
  write_own_strengths(own, "origin/", file);
  if (needed.has_sources) file.write("origin/source", sources);
}

std::string encode_findings(const Findings& findings, Packing packing) {
  Hdf5Writer file(packing);
  write_findings(file, 1, [&](std::size_t /*part*/) { return findings; });
  return file.bytes();
}

Findings decode_findings(std::string_view bytes, const std::string& name) {
  return read_findings(Hdf5Reader(name, bytes));
}

void save_findings(const Findings& findings, const Path& path, Packing packing) {
  write_file(path, encode_findings(findings, packing));
}

Findings load_findings(const Path& path) {
  Findings all = read_findings(Hdf5Reader(path));
  for (Path next; exists(next = appended_path(path, all.records.size()));) {
    const Findings more = read_findings(Hdf5Reader(next));
    if (more.records.empty() || more.images.shape != all.images.shape ||
        more.class_names != all.class_names || more.model_names != all.model_names)
      throw InputError(next, "it does not continue " + path.filename().native(), kCopyAgain);
    all.images.append(more.images);
    all.records.insert(all.records.end(), more.records.begin(), more.records.end());
  }
  return all;
}

void append_findings(const Findings& more, std::size_t first, const Path& path) {
  if (!more.records.empty()) save_findings(more, appended_path(path, first), Packing::quick);
}

void remove_appended_findings(const Path& path) {
  for (const Path& entry : list_folder(std::filesystem::absolute(path).parent_path())) {
    const std::string name = entry.stem();
    const auto first = parse_whole(name.substr(name.rfind('-') + 1));
    if (first && entry.filename() == appended_path(path, *first).filename())
      std::filesystem::remove(entry);
  }
}

}  // namespace faultline::data
