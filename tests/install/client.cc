// Adds "pear" to the Bloom filter "seen", on the server at argv[1].

#include "client/client.h"

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const sketchd::client::Client client(argv[1]);
  const auto seen = client.Open<sketchd::client::BloomFilter>("seen");
  return seen.ok() && seen->Add("pear").ok() ? 0 : 1;
}
