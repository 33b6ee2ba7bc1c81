#include "tests/apps/photos.hpp"
#include "data/formats/picture.hpp"
#include "data/resize.hpp"
#include "data/results/findings.hpp"
#include "data/transforms.hpp"
#include "tests/apps/cli.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

constexpr const char* kHubServer = R"(
import hashlib, http.server, pathlib, sys
class Hub(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        _, _, name, _, _, file = self.path.split("/")
        path = pathlib.Path(sys.argv[1], file)
        body = path.read_bytes() if path.exists() else b""
        self.send_response(200 if body else 404)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", '"%s"' % hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", len(body))
        self.end_headers()
        broken = {"cut": body[:999], "changed": body[::-1]}
        return broken.get(name, body) if file.endswith("tensors") else body
    def do_GET(self):
        self.wfile.write(self.do_HEAD())
server = http.server.HTTPServer(("127.0.0.1", 0), Hub)
pathlib.Path(sys.argv[2]).write_text(str(server.server_port))
print("ready", file=sys.stderr, flush=True)
server.serve_forever()
)";

}  // namespace

TEST_SUITE_BEGIN("apps");

TEST_CASE("a crop is worked out or read from a card, and applied to each picture as it is") {
  const Json model = succeeded({"check", photo_model(1), "--data", photo_folder()})["models"][0];
  CHECK_HAS(model["resizing"], "centre crop");
  CHECK(model["accuracy"] > 0.95);
  const auto accuracy_with = [](const std::string& lines) {
    const Path card = written(scratch() / "m.ini", "path = " + photo_model(1).native() +
                                                       "\nrange = 1\nresize = 16\n" + lines);
    return succeeded(
        {"predict", card, "--data", photo_folder(), "-o", scratch() / "p.npy"})["accuracy"];
  };
  CHECK(accuracy_with("shorter_side = 16\nfilter = bicubic") > 0.95);
  CHECK(accuracy_with("") < 0.7);
}

TEST_CASE("a gate's candidate is resized as its reference is, even where a crop would suit it") {
  const Path stretched =
      written(scratch() / "m.ini", "path = " + photo_model(1).native() + "\nresize = 16");
  const Path folder = scratch();
  const Json gate = faultline({"gate", stretched, photo_model(2), "--data", photo_folder(),
                               "--queries", "200", "-o", folder, "--json"})
                        .json();
  for (const Json& check : gate["checks"]) CHECK(check["name"] != "preprocessing");
  CHECK_FALSE(summary_in(folder)["models"][1].contains("resizing"));
}

TEST_CASE("a folder of photographs without labels gets a row for each") {
  const Json result = succeeded({"predict", source_file("tests/stored/pretrained/vit"), "--data",
                                 photo_folder() / "val/0", "-o", scratch() / "p.npy"});
  CHECK(result["images"] == kPhotosInSplit / 3);
}

TEST_CASE("photographs get findings that are named edits of their files, with no generator") {
  const Path home = scratch();
  const Path data = scratch() / "photos";
  std::filesystem::copy(photo_folder(), data, std::filesystem::copy_options::recursive);
  written(data / "val/0/damaged.png", "\x89PNG and no more");
  const Path run = scratch();
  const Reply reply = isolated(photo_diff(data, run, {"--queries", "700", "--json"}), home);
  REQUIRE_MESSAGE(reply.status == 0, reply.err);
  CHECK_HAS(reply.err, "left out: \"0/damaged.png\"");
  CHECK((reply.json()["method"] == "edits" && reply.json()["queries"] == 700));
  CHECK(reply.json()["data"]["images"] == kPhotosInSplit);
  CHECK_FALSE(exists(run / "generator.h5"));
  CHECK(list_folder(home / "embeddings").size() == 1);

  const data::Findings findings = data::load_findings(run / "findings.h5");
  REQUIRE(findings.records.size() >= 3);
  for (std::size_t row = 0; row < findings.records.size(); ++row) {
    const data::Origin& origin = findings.records[row].origin;
    const data::Images source =
        data::resized(data::decode_picture(contents(data / "val" / origin.source), ""),
                      findings.images.shape, data::Resizing{.keeps_aspect = true});
    CHECK(data::edited(source, std::array{origin.edits}) ==
          data::select(findings.images, std::array{row}));
  }
  succeeded({"replay", run});
  succeeded({"review", run});
  succeeded({"export", run, "-o", scratch() / "set.npz"});
  const Json repair = succeeded({"retrain", photo_model(2), "--data", data, "--add", run, "--steps",
                                 "10", "--queries", "0", "-o", scratch() / "m.onnx"});
  // The findings come from the images that measure the repair, so only their edits are used.
  CHECK((repair["findings"]["given"] == 0 && repair["findings"]["drawn"] > 0));

  const Json longer =
      isolated(photo_diff(data, run, {"--queries", "900", "--resume", "--json"}), home).json();
  CHECK((longer["queries"] == 900 && longer["resumptions"] == 1));
  CHECK(data::load_findings(run / "findings.h5").slice(0, findings.records.size()) == findings);
}

TEST_CASE("select and retrain measure photographs as check does, and select takes a generator") {
  // Stretched from its file, a picture shows its margins. A cropped copy would not.
  const Path stretched =
      written(scratch() / "m.ini", "path = " + photo_model(1).native() + "\nresize = 16");
  const Words models{stretched, photo_model(2), "--data", photo_folder()};
  const Json checked = succeeded(with({"check"}, models))["models"];
  const Path generator = scratch() / "gen.h5";
  succeeded({"train", "--data", photo_folder(), "--size", "24", "--width", "8", "--steps", "4",
             "-o", generator});
  const Json selected = succeeded(
      with({"select", "--samples", "100", "--set", "drawn=" + generator.native()}, models));
  for (const int model : {0, 1})
    CHECK(selected["models"][model]["accuracy"] == checked[model]["accuracy"]);
  CHECK_HAS(selected["notes"].dump(), "does not count");

  const Json repair =
      succeeded({"retrain", stretched, "--data", photo_folder(), "--add", photo_folder(), "--steps",
                 "2", "--queries", "0", "--no-control", "-o", scratch() / "m.onnx"});
  CHECK(repair["before"]["clean"]["accuracy"] == checked[0]["accuracy"]);
  CHECK(repair["after"]["clean"]["accuracy"] ==
        succeeded({"check", repair["card"], "--data", photo_folder()})["models"][0]["accuracy"]);
}

TEST_CASE("photographs are scored in the backbone, where a copy of a training image shows") {
  const auto score = [](const char* split) {
    return succeeded({"score", photo_folder() / split, "--real", photo_folder(), "--backbone",
                      source_file("tests/stored/pretrained/vit")});
  };
  const Json copied = score("train");
  CHECK(copied["features"] == "vit");
  CHECK(copied["copies"] == 1);
  const Json fresh = score("val");
  CHECK(fresh["copies"] == fresh["real"]["copies"]);
  CHECK(fresh["labels_kept"] == fresh["real_labels_kept"]);
  CHECK_HAS(fresh["verdict"], "passes, but the referee is too weak");  // Its weights are random.
}

TEST_CASE("without the backbone, a search says so and goes on") {
  const Reply reply = isolated({"fuzz", photo_model(1), "--data", photo_folder(), "--queries",
                                "100", "--time", "20s", "-o", scratch(), "--json"},
                               scratch());
  CHECK_HAS(reply.err, "HF_HUB_OFFLINE is set");
  CHECK(reply.json()["referee"]["backbone"] == "a small CNN");
}

TEST_CASE("a weakness on photographs is measured again from their files") {
  const Path folder = scratch();
  const Path weak = saved(trained_on(bars(600, {16, 16, 3}), 3, 25));
  const Json gate = faultline({"gate", photo_model(1), weak, "--data", photo_folder(), "--queries",
                               "4000", "--max-drop", "0", "-o", folder, "--json"})
                        .json();
  const Json& weakness = gate["weaknesses"].at(0);
  const Json again =
      faultline({"replay", folder, weakness["model"] == 1 ? weak : photo_model(1), "--json"})
          .json()["models"][0]["weaknesses"]
          .at(0);
  CHECK(again["images"] == weakness["images"]);
  CHECK_MESSAGE(again["accuracy"] == weakness["accuracy"], weakness["text"]);
}

TEST_CASE("findings that were appended before a kill are read with the others") {
  const data::Findings all = data::load_findings(example_run() / "findings.h5");
  const Path file = scratch() / "findings.h5";
  data::save_findings(all.slice(0, 0), file);
  data::append_findings(all.slice(0, 5), 0, file);
  data::append_findings(all.slice(5, 4), 5, file);
  CHECK(data::load_findings(file).images == all.slice(0, 9).images);
  data::remove_appended_findings(file);
  CHECK(list_folder(file.parent_path()) == std::vector{file});
}

TEST_CASE("a model comes from the Hub into its cache, and a broken download leaves no weights") {
  if (lacks(located("python"))) return;
  const Path home = scratch();
  const Path port = scratch() / "port";
  Process server(
      {located("python"), "-c", kHubServer, source_file("tests/stored/pretrained/timm"), port});
  REQUIRE(server.runs_until_it_says("ready"));
  const std::string online = "HF_ENDPOINT=http://127.0.0.1:" + contents(port);
  const auto predict = [&](const std::string& name, const std::string& setting) {
    return isolated(
        {"predict", "hf:org/" + name, "--data", photo_folder(), "-o", scratch() / "p.npy"}, home,
        setting);
  };
  for (const std::string name : {"cut", "changed"}) {
    CHECK_HAS(predict(name, online).err, "model.safetensors could not be downloaded");
    CHECK(list_folder(home / ("hub/models--org--" + name) / "blobs").size() == 1);
    CHECK_HAS(predict(name, "HF_HUB_OFFLINE=1").err, "not in the Hub's cache");
  }
  CHECK_HAS(predict("whole", online).err, "Downloading org/whole");
  CHECK(contents(home / "hub/models--org--whole/refs/main") == std::string(40, 'a'));
  CHECK(predict("whole", "HF_HUB_OFFLINE=1").status == 0);
  CHECK_HAS(predict("../whole", online).err, "not the name of a model");
}

TEST_CASE("a short time goes wholly to the weaknesses, and a longer one adds the findings") {
  const Path home = scratch();
  const Path run = scratch();
  const Reply brief = isolated(photo_diff(photo_folder(), run, {"--time", "3s"}), home);
  REQUIRE_MESSAGE(brief.status == 0, brief.err);
  CHECK_HAS(brief.out, "No time was left to search for findings.");
  CHECK_HAS(contents(run / "report.html"), "No time was left to search for findings.");
  CHECK(summary_in(run)["weakness_search"]["queries"] > 0);

  const Reply longer = isolated(
      photo_diff(photo_folder(), run, {"--time", "10m", "--queries", "700", "--resume", "--json"}),
      home);
  REQUIRE_MESSAGE(longer.status == 0, longer.err);
  CHECK((longer.json()["queries"] == 700 && longer.json()["referee"]["held_out_images"] > 0));
}

TEST_SUITE_END();

}  // namespace faultline::tests
