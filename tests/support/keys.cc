#include "tests/support/keys.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <random>
#include <stdexcept>
#include <utility>

#include "absl/strings/ascii.h"

namespace sketchd {
namespace {

// Calls `append(i, bytes)` for each key.
std::pair<std::string, std::vector<size_t>> Generate(size_t count,
                                                     auto append) {
  std::string bytes;
  std::vector<size_t> lengths(count);
  for (size_t i = 0; i < count; ++i) {
    const size_t before = bytes.size();
    append(i, bytes);
    lengths[i] = bytes.size() - before;
  }
  return {std::move(bytes), std::move(lengths)};
}

// The runs of characters in a plain or gzip file for which `keep` is true.
std::pair<std::string, std::vector<size_t>> ReadRuns(const char* path,
                                                     auto keep) {
  gzFile file = gzopen(path, "rb");
  if (file == nullptr) throw std::runtime_error(std::string("missing ") + path);
  std::string bytes;
  std::vector<size_t> lengths;
  size_t run = 0;
  std::array<char, 1 << 16> block;
  for (int got = 0; (got = gzread(file, block.data(), block.size())) > 0;) {
    for (const char c : std::string_view(block.data(), got)) {
      if (keep(c)) {
        bytes += c;
        ++run;
      } else if (run > 0) {
        lengths.push_back(std::exchange(run, 0));
      }
    }
  }
  gzclose(file);
  return {std::move(bytes), std::move(lengths)};
}

}  // namespace

Keys::Keys(std::pair<std::string, std::vector<size_t>> bytes_and_lengths)
    : bytes_(
          std::make_unique<std::string>(std::move(bytes_and_lengths.first))) {
  const char* next = bytes_->data();
  views_.reserve(bytes_and_lengths.second.size());
  for (const size_t length : bytes_and_lengths.second) {
    views_.emplace_back(std::exchange(next, next + length), length);
  }
}

Keys Keys::Urls(uint64_t first, size_t count) {
  if (first + count > 10'000'000'000)
    throw std::out_of_range("a URL's number has ten digits");
  return Keys(Generate(count, [&](size_t i, std::string& bytes) {
    // Formatting would take most of the time of the tests that need millions.
    char url[] = "https://s00000.example/0000000000";
    const auto write_before = [](char* end, uint64_t number) {
      for (; number > 0; number /= 10)
        *--end = static_cast<char>('0' + number % 10);
    };
    write_before(url + 14, (first + i) % 99'991);
    write_before(url + 33, first + i);
    bytes.append(url, 33);
  }));
}

Keys Keys::Sequential(uint64_t first, size_t count) {
  return Keys(Generate(count, [&](size_t i, std::string& bytes) {
    bytes += std::to_string(first + i);
  }));
}

Keys Keys::Random(uint64_t seed, size_t count) {
  std::mt19937_64 random(seed);
  return Keys(Generate(count, [&](size_t, std::string& bytes) {
    const std::array words = {random(), random()};
    bytes.append(reinterpret_cast<const char*>(words.data()), sizeof(words));
  }));
}

Keys Keys::WordList() {
  return Keys(ReadRuns(kWordListPath, [](char c) { return c != '\n'; }));
}

Keys Keys::DictionaryWords() {
  return Keys(ReadRuns(kDictionaryPath, absl::ascii_isalpha));
}

Hashes RandomHashes(uint64_t seed, size_t count) {
  Hashes hashes(count);
  std::ranges::generate(hashes, std::mt19937_64(seed));
  return hashes;
}

}  // namespace sketchd
