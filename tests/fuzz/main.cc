// libFuzzer's entry points, for the target that $SKETCHD_FUZZ names. The last
// argument is its corpus, which gets the seeds.

#include <filesystem>

#include "tests/fuzz/targets.h"
#include "tests/support/process.h"

namespace {
sketchd::fuzz::Target target;
}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  target = sketchd::fuzz::Targets().at(std::getenv("SKETCHD_FUZZ"));
  const std::filesystem::path corpus = (*argv)[*argc - 1];
  if (!is_directory(corpus)) return 0;
  int number = 0;
  for (const std::string& seed : target.seeds())
    sketchd::WriteFile(corpus / ("seed-" + std::to_string(++number)), seed);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  target.run({data, size});
  return 0;
}
