// Runs each fuzz target on what has broken it before, and on seeded changes to
// its seeds. A target aborts when it fails.

#include <random>
#include <ranges>

#include "tests/fuzz/targets.h"
#include "tests/support/checks.h"

namespace sketchd::fuzz {
namespace {

class Fuzzing : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Each, Fuzzing,
                         testing::ValuesIn(std::ranges::to<std::vector>(
                             std::views::keys(Targets()))));

TEST_P(Fuzzing, KeepsItsLaws) {
  const std::string& name = GetParam();
  const Target target = Targets().at(name);
  for (const auto& finding :
       std::filesystem::directory_iterator(SKETCHD_FINDINGS_DIR)) {
    if (finding.path().filename().string().starts_with(name + "-"))
      target.run(ReadFile(finding));
  }
  const Seeds seeds = target.seeds();
  ASSERT_FALSE(seeds.empty());
  std::mt19937_64 random;
  for (size_t round = 0; round < 500; ++round) {
    std::string bytes = seeds[round % seeds.size()];
    for (size_t changes = round / seeds.size() % 4; changes > 0; --changes) {
      const size_t place = random() % bytes.size();
      bytes[place] = static_cast<char>(random());
    }
    target.run(bytes);
  }
}

}  // namespace
}  // namespace sketchd::fuzz
