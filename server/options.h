#ifndef SKETCHD_SERVER_OPTIONS_H_
#define SKETCHD_SERVER_OPTIONS_H_

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "server/cluster/cluster.h"
#include "server/http/site.h"

namespace sketchd {

struct Address {
  std::string host;
  int port = 0;
};

struct Options {
  Address listen;
  std::optional<Address> http;
  std::optional<Address> redis;
  http::SiteOptions site;
  PublishOptions publish;
  std::string data_dir;
  // Set in place of that. An empty address stands for the one that it listens
  // on.
  std::optional<cluster::ClusterOptions> cluster;
  std::string peer_ca;
  bool no_vectors = false;
  std::string restore;  // A backup's path, or empty.
  uint64_t max_memory = 0;
  uint64_t memory_ceiling = 0;  // What the machine can hold.
  std::optional<uint64_t> max_log;
  uint64_t max_connections = 10'000;
  uint64_t max_streams = 20'000;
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
