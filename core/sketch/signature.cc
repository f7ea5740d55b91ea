#include "core/sketch/signature.h"

#include <algorithm>
#include <string>
#include <vector>

#include "core/base/sort.h"
#include "core/base/words.h"

namespace sketchd {

Signature Signature::Of(Hashes hashes) {
  if (hashes.empty()) return {};
  SortNumbers(hashes);
  hashes.erase(std::ranges::unique(hashes).begin(), hashes.end());
  Signature signature;
  for (const Hash hash : hashes) signature.digest += Mix(hash);
  signature.digest |= 1;

  // A ball is its round above 40 bits of its hash, and the lowest wins.
  constexpr int kBallBits = 40;
  constexpr uint64_t kNoBall = UINT64_MAX;
  std::array<uint64_t, kBins> winners;
  winners.fill(kNoBall);
  size_t filled = 0;
  for (uint64_t round = 1; filled < kBins; ++round) {
    const Hash salt = Stir(round);
    for (const Hash hash : hashes) {
      const Hash thrown = Mix(hash + salt);
      uint64_t& winner = winners[Reduce(thrown, kBins)];
      filled += winner == kNoBall;
      winner = std::min(
          winner, round << kBallBits | thrown % (uint64_t{1} << kBallBits));
    }
  }
  std::ranges::transform(winners, signature.bins.begin(), [](uint64_t ball) {
    return static_cast<uint8_t>(ball);
  });
  return signature;
}

double Signature::SimilarityTo(const Signature& other) const {
  if (empty() || other.empty()) return 0;
  if (digest == other.digest) return 1;
  uint16_t equal = 0;
  for (size_t i = 0; i < kBins; ++i) equal += bins[i] == other.bins[i];
  constexpr double kByChance = kBins / 256.0;
  return std::clamp((equal - kByChance) / (kBins - kByChance), 0.0, 0.999);
}

absl::StatusOr<Hashes> HashShingles(std::string_view text, size_t words,
                                    bool ignore_case) {
  // Making a splitter takes longer than splitting a page.
  thread_local WordSplitter splitter;
  std::string joined;
  std::vector<size_t> starts;
  SKETCHD_RETURN_IF_ERROR(splitter.Split(text, [&](std::string_view word) {
    starts.push_back(joined.size());
    ignore_case ? AppendFolded(word, joined) : void(joined += word);
    joined += ' ';
    return absl::OkStatus();
  }));
  if (starts.empty()) return Hashes();
  words = std::min(words, starts.size());
  starts.push_back(joined.size());

  std::vector<std::string_view> shingles;
  shingles.reserve(starts.size() - words);
  for (size_t i = 0; i + words < starts.size(); ++i) {
    shingles.emplace_back(&joined[starts[i]],
                          starts[i + words] - starts[i] - 1);
  }
  return HashItems(shingles, /*ignore_case=*/false);
}

}  // namespace sketchd
