#include "engine/runs/input_files.hpp"

#include <set>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "data/formats/stream.hpp"
#include "data/sources/arrays.hpp"
#include "data/sources/pictures.hpp"
#include "data/sources/source.hpp"
#include "engine/runs/run_folder.hpp"
#include "oracle/importers/identify.hpp"
#include "oracle/importers/onnx_file.hpp"
#include "oracle/importers/pretrained.hpp"
#include "oracle/selection/selector_file.hpp"

namespace faultline {
namespace {

namespace fs = std::filesystem;

std::vector<Path> files_of_card(const Path& path) {
  const oracle::Card card = oracle::read_card(data::open_stream(path), path);
  std::vector<Path> files{card.path, card.pixel_mean.value_or("")};
  for (const std::string& word : split(card.command, " \t\"'=")) {
    const Path file = path.parent_path() / word;
    if (std::error_code absent; fs::is_regular_file(file, absent)) files.push_back(file);
  }
  return files;
}

std::vector<Path> files_of_model(const Path& path) {
  std::vector<Path> files;
  const oracle::ModelFormat format = oracle::identify_model(path);
  if (format == oracle::ModelFormat::card) return files_of_card(path);
  if (format == oracle::ModelFormat::onnx) files = oracle::read_onnx_file(path).data_files;
  if (format == oracle::ModelFormat::selector) {
    for (std::size_t model = 0; exists(oracle::member_card_path(path, model)); ++model)
      files.push_back(oracle::member_card_path(path, model));
    files.push_back(oracle::backbone_card_path(path));
  }
  const Path folder = is_directory(path) ? path : path.parent_path();
  files.insert(files.end(), {folder / oracle::kSettingsFile, folder / oracle::kPreprocessorFile});
  return files;
}

/// Its results, and the data and the generator that commands take from it when none are given.
std::vector<Path> files_of_run(const RunFolder& run) {
  std::vector<Path> files{run.findings(),    run.unvetted(),  run.summary(),    run.report(),
                          run.gallery(),     run.gate(),      run.weaknesses(), run.review(),
                          run.editor(),      run.generator(), run.camera(),     run.disputed(),
                          run.field_review()};
  for (std::size_t model = 0; exists(run.card(model)); ++model) files.push_back(run.card(model));
  try {
    const RunResult summary = run.summary_if_any();
    files.insert(files.end(), {summary.data.path, summary.generator.path});
  } catch (const InputError&) {
    return files;  // Whoever reads the summary reports that it is damaged.
  }
  return files;
}

std::vector<Path> files_named_by(const InputPath& input) {
  if (const auto run = RunFolder::at(input.path)) return files_of_run(*run);
  if (!is_one_of(input.given_as, {"a model", "--model", "--from", "--target", "--referee",
                                  "--backbone", "--generator", "--draw-with"}))
    return {};
  try {
    return files_of_model(input.path);
  } catch (const InputError&) {
    return {};  // It is no model, or one whose fault is reported when it is opened.
  }
}

/// Where a file that is written at `path` comes to lie. A link there is replaced, not followed.
Path place_of(const Path& path) {
  return fs::weakly_canonical(fs::absolute(path).parent_path()) / path.filename();
}

bool is_table_file(const Path& path) {
  return is_one_of(extension_of(path), {".csv", ".tsv", ".jsonl", ".txt"});
}

/// Whether a reader of data could take this file in. People keep models and results beside data.
bool may_be_data(const Path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".npy") return data::role_of(path.filename().native()) != data::Role::other;
  if (is_one_of(extension, {".h5", ".hdf5"})) return !is_own_work(path);
  if (data::is_picture(path))
    return !is_one_of(path.stem().extension().native(), {".samples", ".progress"});
  return extension == ".npz" || is_table_file(path);
}

/// Whether `place` lies in the `folder` of data, and in no result of ours that is kept there.
bool lies_in_data(const Path& place, const Path& folder) {
  for (Path inner = place.parent_path(); !is_same_file(inner, folder);
       inner = inner.parent_path()) {
    const bool is_result = exists(inner / "findings.h5") || exists(inner / "findings.csv") ||
                           exists(inner / "compare.json");
    if (inner == inner.parent_path() || (is_result && !data::split_named(last_name(inner))))
      return false;
  }
  return true;
}

/// Whether a link anywhere in the `folder` leads to the file, or to a folder that holds it.
bool links_to(const Path& folder, const Path& file) {
  constexpr int kDeepest = 10;
  const Path place = place_of(file);
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder,
                                              fs::directory_options::follow_directory_symlink |
                                                  fs::directory_options::skip_permission_denied,
                                              error);
       !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    if (entry.depth() >= kDeepest) entry.disable_recursion_pending();
    if (entry->is_symlink() && (is_same_file(*entry, file) || lies_in_data(place, *entry)))
      return true;
  }
  return false;
}

/// The words of an array's name that its partner has too: "test" and "npy" of "x_test.npy".
std::vector<std::string> shared_words(const Path& path) {
  std::vector<std::string> words = data::words_of(path.filename().native());
  std::erase_if(words, [](const auto& word) { return data::role_of(word) != data::Role::other; });
  return words;
}

/// Whether the existing `file` is read as a part of the `input`.
bool is_part_of(const Path& file, const Path& input) {
  if (is_same_file(file, input)) return true;
  if (!may_be_data(file) || RunFolder::at(input)) return false;
  if (is_directory(input)) return lies_in_data(place_of(file), input) || links_to(input, file);
  if (is_table_file(input) && data::is_picture(file))
    return read_start(input, std::min<std::size_t>(file_size(input), limits::kTextBytes))
               .find(file.stem().native()) != std::string::npos;
  return extension_of(input) == ".npy" && shared_words(file) == shared_words(input) &&
         is_same_file(place_of(file).parent_path(), place_of(input).parent_path());
}

/// Whether a new `file` would be read in place of the data in the `folder`, or among its pictures.
bool would_join(const Path& file, const Path& folder) {
  if (!is_directory(folder) || RunFolder::at(folder)) return false;
  const bool is_at_top = is_same_file(place_of(file).parent_path(), folder);
  if (is_at_top) return extension_of(file) == ".npz";
  const auto is_other_picture = [](const Path& path) {
    return data::is_picture(path) && may_be_data(path);
  };
  return is_other_picture(file) && lies_in_data(place_of(file), folder) &&
         exists(file.parent_path()) &&
         std::ranges::any_of(list_folder(file.parent_path()), is_other_picture);
}

}  // namespace

bool is_same_file(const Path& first, const Path& second) {
  std::error_code absent;
  return fs::equivalent(first, second, absent);
}

void InputFiles::add(const std::vector<Path>& paths, const std::string& given_as) {
  for (const Path& path : paths) {
    if (std::error_code absent; exists(path, absent)) given_.push_back({path, given_as, {}});
  }
}

const std::vector<InputPath>& InputFiles::all() {
  if (!all_.empty()) return all_;
  all_ = given_;
  std::set<Path> known;
  for (std::size_t next = 0; next < all_.size(); ++next) {
    const InputPath input = all_[next];
    if (!known.insert(place_of(input.path)).second) continue;
    for (const Path& file : files_named_by(input)) {
      if (std::error_code absent; exists(file, absent))
        all_.push_back(
            {file, input.given_as, input.named_by.empty() ? input.path : input.named_by});
    }
  }
  return all_;
}

std::optional<InputPath> InputFiles::changed_by(const Path& path) {
  std::error_code absent;
  const Path target = fs::canonical(path, absent);
  for (const InputPath& input : absent ? given_ : all()) {
    if (absent
            ? would_join(path, input.path)
            : is_part_of(path, input.path) || (is_symlink(path) && is_part_of(target, input.path)))
      return input;
  }
  return {};
}

}  // namespace faultline
