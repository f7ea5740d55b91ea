// A target for each parser that the project has. It takes any bytes, and aborts
// if what the parser accepts breaks a law. Checksums are put on here, so that a
// fuzzer gets to what is behind them.

#ifndef SKETCHD_TESTS_FUZZ_TARGETS_H_
#define SKETCHD_TESTS_FUZZ_TARGETS_H_

#include <cstdio>
#include <cstdlib>
#include <map>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

namespace sketchd::fuzz {

using Seeds = std::vector<std::string>;

struct Target {
  void (*run)(std::string_view bytes);
  Seeds (*seeds)();
};

Target Sketch(), FilterUpdate();               // core_targets.cc
Target Log(), Snapshot();                      // store_targets.cc
Target Url(), Feed(), HashQuery(), Records();  // text_targets.cc
Target Redis();                                // redis_targets.cc
Target Request();                              // wire_targets.cc

inline std::map<std::string, Target> Targets() {
  return {{"feed", Feed()},         {"filter", FilterUpdate()},
          {"log", Log()},           {"sketch", Sketch()},
          {"snapshot", Snapshot()}, {"url", Url()},
          {"request", Request()},   {"redis", Redis()},
          {"hashes", HashQuery()},  {"records", Records()}};
}

inline void Require(
    bool law, std::source_location where = std::source_location::current()) {
  if (law) return;
  std::fprintf(stderr, "%s:%u: a law is broken\n", where.file_name(),
               where.line());
  std::abort();
}

}  // namespace sketchd::fuzz

#endif  // SKETCHD_TESTS_FUZZ_TARGETS_H_
