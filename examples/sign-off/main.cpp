// Compares two models through the typed engine, and names the new one's commonest mistake.
// usage: sign_off OLD NEW DATA GENERATOR RUN
#include <faultline/faultline.hpp>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 6) {
    std::cerr << "usage: sign_off OLD NEW DATA GENERATOR RUN\n";
    return 2;
  }
  try {
    const faultline::RunResult run = faultline::diff({.models = {argv[1], argv[2]},
                                                      .data = {.path = argv[3]},
                                                      .output = {.path = argv[5]},
                                                      .budget = {.count = 2000},
                                                      .generator = {.path = argv[4]}});
    std::cout << run.verdict << '\n';
    for (const faultline::KindCount& kind : run.kinds) {
      if (kind.predictions[0] != kind.label) continue;
      std::cout << "Most often, only the new model is wrong on " << run.data.class_names[kind.label]
                << ": " << kind.count << " findings.\n";
      break;
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
