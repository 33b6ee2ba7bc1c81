// Tests a classifier that lives in this program: it gives an image the class of the nearest mean.
// usage: in_process EXAMPLES RUN, where EXAMPLES is PREFIX/share/faultline/examples
#include <faultline/faultline.hpp>

#include <algorithm>
#include <iostream>

namespace {

class NearestMean {
 public:
  explicit NearestMean(const std::vector<faultline::Fault>& lessons) {
    std::vector<float> counts;
    for (const faultline::Fault& lesson : lessons) {
      const std::size_t classes = std::max<std::size_t>(means_.size(), lesson.label + 1);
      means_.resize(classes, std::vector<float>(lesson.pixels.size()));
      counts.resize(classes);
      std::vector<float>& mean = means_[lesson.label];
      const float share = 1 / ++counts[lesson.label];
      for (std::size_t i = 0; i < mean.size(); ++i)
        mean[i] += share * (static_cast<float>(lesson.pixels[i]) - mean[i]);
    }
  }

  std::vector<float> operator()(const faultline::Batch& images) const {
    std::vector<float> logits;
    for (std::size_t image = 0; image < images.count; ++image) {
      for (const std::vector<float>& mean : means_) {
        float distance = 0;
        for (std::size_t i = 0; i < mean.size(); ++i) {
          const float gap =
              (static_cast<float>(images.pixels[image * mean.size() + i]) - mean[i]) / 255;
          distance += gap * gap;
        }
        logits.push_back(-distance / 2);
      }
    }
    return logits;
  }

 private:
  std::vector<std::vector<float>> means_;
};

int test(const std::string& examples, const std::string& folder) {
  const auto fuzz = [&](const std::string& model, const std::string& run,
                        const std::vector<faultline::Subject>& subjects) {
    return faultline::run(
               {"fuzz", model, "--data", examples + "/fashion-mnist", "--generator",
                examples + "/generator.h5", "--black-box", "--queries", "2000", "-o", run},
               subjects, &std::cerr)
        .status;
  };
  // A real program has its classifier already. This one learns from another model's faults.
  if (const int status = fuzz(examples + "/original.onnx", folder + "/lessons", {})) return status;
  const NearestMean classifier(faultline::read_faults(folder + "/lessons"));

  if (const int status = fuzz("nearest-mean", folder, {{"nearest-mean", classifier, true}}))
    return status;
  std::cout << "nearest-mean is wrong on " << faultline::read_faults(folder).size()
            << " findings; see " << folder << "/report.html\n";
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc == 3) return test(argv[1], argv[2]);
    std::cerr << "usage: in_process EXAMPLES RUN\n";
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
  }
  return 2;
}
