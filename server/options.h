#ifndef SKETCHD_SERVER_OPTIONS_H_
#define SKETCHD_SERVER_OPTIONS_H_

#include <chrono>
#include <cstdint>
#include <string>

namespace sketchd {

struct Options {
  std::string host;
  int port = 0;
  std::string data_dir;
  uint64_t max_memory = 0;
  std::chrono::milliseconds snapshot_every{};
  // Paths, or empty.
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::string tokens;
};

// Reads the flags and the config file. Exits after --help or a mistake.
Options ParseOptions(int argc, char** argv);

}  // namespace sketchd

#endif  // SKETCHD_SERVER_OPTIONS_H_
