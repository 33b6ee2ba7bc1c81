// No command changes a file that it was not told to replace, or that it reads.
#include <onnx/onnx_pb.h>

#include <map>

#include "core/text.hpp"
#include "data/formats/npy.hpp"
#include "data/formats/picture.hpp"
#include "data/sets.hpp"
#include "tests/apps/cli.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

namespace fs = std::filesystem;

using Hashes = std::map<Path, std::string>;

Hashes hashes_in(const Path& folder) {
  Hashes hashes;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_symlink()) {
      hashes[entry] = fs::read_symlink(entry);
    } else if (entry.is_regular_file()) {
      hashes[entry] = sha256_of_text(contents(entry));
    }
  }
  return hashes;
}

/// A copy of a folder with two models, a generator, data, a run on them, and a comparison.
Path workplace() {
  static const Path made = fixture("runs/workplace", [](const Path& folder) {
    fs::create_directories(folder / "data");
    for (const char* name : {"original.onnx", "pruned.onnx", "generator.h5"})
      fs::copy(source_file("examples") / name, folder);
    data::ImageSet all = example_images();
    for (const char* name : {"train.npz", "test.npz"})
      saved(data::take_from(all, 300, Random(0)), folder / "data" / name);
    const Words inputs{folder / "original.onnx", folder / "pruned.onnx", "--data",
                       folder / "data",          "--generator",          folder / "generator.h5"};
    succeeded(
        with({"diff", "--queries", "1500", "--edit-queries", "0", "-o", folder / "run"}, inputs));
    succeeded(with({"compare", "--methods", "augment", "--repeats", "1", "--queries", "20", "-o",
                    folder / "compared"},
                   inputs));
  });
  Path copy = scratch();
  fs::copy(made, copy, fs::copy_options::recursive);
  return copy;
}

/// A command line whose paths count from the `folder`.
Reply run_in(const Path& folder, const std::string& line) {
  return run_program(with({"env", "-C", folder, located("program")}, split(line, " ")));
}

void check_refused(const Path& folder, const std::string& line, const std::string& reason = "") {
  INFO(line);
  const Hashes before = hashes_in(folder);
  const Reply reply = run_in(folder, line);
  CHECK_MESSAGE(reply.status == 2, reply.err);
  CHECK_HAS(reply.err, reason);
  CHECK((hashes_in(folder) == before));
}

struct Writer {
  std::string line;    ///< Without `-o`.
  std::string output;  ///< It has no extension if it is a folder.
  std::string input;   ///< One of those in the line.
  std::string inner;   ///< A file that it writes into that folder.
};

/// Forcing replaces only files of the output's name, and never an input.
void check_forced(const Path& folder, const Writer& writer, int status) {
  const Hashes before = hashes_in(folder);
  const Reply reply = run_in(folder, writer.line + " --force -o " + writer.output);
  CHECK_MESSAGE((reply.status == 2) == (status == 2), reply.err);
  CHECK_MESSAGE(reply.status <= 3, reply.err);
  Hashes after = hashes_in(folder);
  for (const auto& [path, hash] : before) {
    const bool is_output = path.native().starts_with((folder / "out").native());
    if (!is_output || status == 2 || path.filename() == "notes.txt")
      CHECK_MESSAGE(after[path] == hash, path);
  }
}

void check_every_existing_output(const Writer& writer) {
  INFO(writer.line);
  const bool is_folder = !writer.inner.empty();
  const auto with_output = [&](const char* kind, int forced_status,
                               const std::function<void(const Path&, const Path&)>& make) {
    INFO(std::string(kind));
    const Path folder = workplace();
    make(folder, folder / writer.output);
    for (const char* mode : {"", " --resume"})
      check_refused(folder, writer.line + " -o " + writer.output + mode);
    check_forced(folder, writer, forced_status);
  };
  const int over_other_folder = writer.line.starts_with("export") ? 2 : 0;
  with_output("a stranger's file", is_folder ? 2 : 0,
              [](const Path&, const Path& output) { written(output, "mine"); });
  with_output("a stranger's folder", is_folder ? over_other_folder : 2,
              [&](const Path&, const Path& output) {
                written(output / "notes.txt", "mine");
                if (is_folder) written(output / writer.inner, "mine");
              });
  with_output("another command's result", is_folder ? over_other_folder : 0,
              [&](const Path& folder, const Path& output) {
                fs::copy(folder / (is_folder ? "compared" : "generator.h5"), output);
              });
  with_output("a link to an input", 2, [&](const Path& folder, const Path& output) {
    fs::create_symlink(folder / writer.input, output);
  });
}

/// The model, with its last weights in another file.
void save_with_external_weights(const Path& model, const Path& path, const std::string& weights) {
  onnx::ModelProto proto;
  REQUIRE(proto.ParseFromString(contents(model)));
  onnx::TensorProto& tensor = *proto.mutable_graph()->mutable_initializer()->rbegin();
  written(path.parent_path() / weights, tensor.raw_data());
  tensor.clear_raw_data();
  tensor.set_data_location(onnx::TensorProto::EXTERNAL);
  onnx::StringStringEntryProto& location = *tensor.add_external_data();
  location.set_key("location");
  location.set_value(weights);
  written(path, proto.SerializeAsString());
}

}  // namespace

TEST_SUITE_BEGIN("apps");

TEST_CASE("every command that writes a folder keeps what it was not told to replace") {
  const std::string pair = "original.onnx pruned.onnx --data data --queries 20";
  const std::string drawn = " --generator generator.h5";
  const std::string pair_drawn = pair + drawn;
  for (const Writer& writer : std::vector<Writer>{
           {"diff " + pair_drawn, "out", "data", "summary.json"},
           {"fuzz pruned.onnx --data data --queries 20" + drawn, "out", "data", "answers.journal"},
           {"gate " + pair + " --suite run", "out", "run", "summary.md"},
           {"compare --methods augment --repeats 1 " + pair_drawn, "out", "data", "runs.csv"},
           {"export run", "out", "run", "classes.txt"}})
    check_every_existing_output(writer);
}

TEST_CASE("every command that trains keeps what it was not told to replace") {
  for (const Writer& writer : std::vector<Writer>{
           {"train --data data --from generator.h5 --steps 1", "out.h5", "generator.h5"},
           {"train --data data --editor-only --steps 1", "out.h5", "data/test.npz"},
           {"fit --data data --from pruned.onnx --steps 1", "out.onnx", "pruned.onnx"},
           {"retrain pruned.onnx --data data --add data --steps 1 --queries 0 --no-control",
            "out.onnx", "pruned.onnx"}})
    check_every_existing_output(writer);
}

TEST_CASE("every other command keeps what it was not told to replace") {
  for (const Writer& writer : std::vector<Writer>{
           {"check pruned.onnx --data data", "out.ini", "pruned.onnx"},
           {"predict pruned.onnx --data data", "out.npy", "pruned.onnx"},
           {"judge --generator generator.h5 --data data", "out.csv", "generator.h5"},
           {"seeds --data data", "out.npz", "data/train.npz"},
           {"sample generator.h5 -n 5", "out.npz", "generator.h5"},
           {"export run", "out.npz", "run/findings.h5"},
           {"review run", "out.html", "run/report.html"},
           {"select original.onnx pruned.onnx --data data --train run --samples 20 --features "
            "outputs --learn model",
            "out.h5", "run/findings.h5"}})
    check_every_existing_output(writer);
}

TEST_CASE("--resume leaves the run of another command as it is") {
  const Path folder = workplace();
  fs::copy(folder / "run", folder / "new-report");
  for (const char* line :
       {"fuzz pruned.onnx --data data --generator generator.h5 --queries 20 -o run",
        "gate original.onnx pruned.onnx --data data --queries 20 -o run",
        "retrain pruned.onnx --data data --add data --steps 1 --queries 0 -o new.onnx"})
    check_refused(folder, line + std::string(" --resume"));
}

TEST_CASE("--force replaces no input, nor a file that an input names or holds") {
  const Path folder = workplace();
  const data::ImageSet some = bars(30);
  written(folder / "card.ini", "path = pruned.onnx");
  written(folder / "centred.ini", "path = pruned.onnx\npixel_mean = mean.npy");
  written(folder / "preset.ini", "seed = 1");
  written(folder / "mean.npy", "mine");
  written(folder / "served.ini", "command = python3 serve.py table.npy");
  written(folder / "table.npy", "mine");
  save_with_external_weights(folder / "pruned.onnx", folder / "split.onnx", "weights.npy");
  written(folder / "x_test.npy", data::encode_npy(some.images));
  written(folder / "y_test.npy", data::encode_npy(some.labels));
  written(folder / "pictures/cat/1.png", data::encode_png(some.images[0]));
  written(folder / "names.csv", "a\nb");
  written(folder / "gated/summary.md", "label,answer\n0,*\n");
  fs::create_directory(folder / "linked");
  fs::copy(folder / "data/test.npz", folder / "stored.npz");
  fs::create_symlink(folder / "stored.npz", folder / "linked/test.npz");
  fs::copy(folder / "generator.h5", folder / "run/generator.h5");
  fs::copy(source_file("tests/stored/editor/editor.h5"), folder / "run/editor.h5");

  const std::string pair = "original.onnx pruned.onnx --data data ";
  for (const std::string& line :
       Words{"gate " + pair + "--suite run -o run",
             "gate " + pair + "--suite run/findings.h5 -o run",
             "gate " + pair + "--waivers gated/summary.md -o gated",
             "diff run/model-1.ini run/model-2.ini --data data --generator generator.h5 -o run",
             "diff " + pair + "--generator generator.h5 --editor run/editor.h5 -o run",
             "diff " + pair + "--generator run/generator.h5 --tune-steps 2 -o run",
             "check card.ini --data data -o card.ini",
             "check pruned.onnx --data data --config preset.ini -o preset.ini",
             "fit --from card.ini --data data -o pruned.onnx",
             "predict centred.ini --data data -o mean.npy",
             "predict served.ini --data data -o table.npy",
             "predict split.onnx --data data -o weights.npy",
             "predict pruned.onnx --data x_test.npy -o y_test.npy",
             "judge --generator generator.h5 --data data --class-names names.csv -o names.csv",
             "seeds --data data -o data/train.npz",
             "seeds --data data -o data/more.npz",
             "seeds --data linked -o stored.npz",
             "sample generator.h5 --data pictures -o pictures/cat/1.png",
             "export run --for training -o data/test.npz",
             "review run -o run/report.html",
             "train --data data --from generator.h5 -o generator.h5",
             "select " + pair + "--train run -o generator.h5",
             "select " + pair + "--train run --set drawn=run/generator.h5 -o run/generator.h5"})
    check_refused(folder, line + " --force", "never touched");
}

TEST_CASE("results beside the data can be replaced, and a run goes on with its own generator") {
  const Path folder = workplace();
  fs::create_directory(folder / "tuned");
  fs::copy(folder / "generator.h5", folder / "tuned/generator.h5");
  const std::string diff = "diff original.onnx pruned.onnx --data data --queries 20 --generator ";
  for (const std::string& line :
       Words{"predict pruned.onnx --data data -o data/p.npy --force",
             "export run -o run/set.npz --force", diff + "generator.h5 -o data/run --force",
             diff + "tuned/generator.h5 --tune-steps 2 -o tuned --resume"}) {
    for (const char* time : {"first", "second"}) {
      const Reply reply = run_in(folder, line);
      CHECK_MESSAGE(reply.status == 0, line, ", the ", std::string(time), " time: ", reply.err);
    }
  }
}

TEST_SUITE_END();

}  // namespace faultline::tests
