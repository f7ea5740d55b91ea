// Scratch folders, and the real programs run as child processes.

#ifndef SKETCHD_TESTS_SUPPORT_PROCESS_H_
#define SKETCHD_TESTS_SUPPORT_PROCESS_H_

#include <sys/types.h>

#include <csignal>
#include <deque>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace sketchd {

std::string ReadFile(const std::filesystem::path& path);
void WriteFile(const std::filesystem::path& path, std::string_view bytes);

// Removed on destruction.
class ScratchDir {
 public:
  explicit ScratchDir(const std::filesystem::path& parent =
                          std::filesystem::temp_directory_path());
  ScratchDir(const ScratchDir&) = delete;
  ScratchDir& operator=(const ScratchDir&) = delete;
  ~ScratchDir();

  std::filesystem::path operator/(const std::string& name) const {
    return path_ / name;
  }

 private:
  std::filesystem::path path_;
};

struct Exit {
  int code = 0;  // Or 128 plus the signal.
  std::string out;
  std::string err;
};

enum class Output { kKeep, kDiscard };

// Of one of the project's programs. An absolute path stays as it is.
std::filesystem::path PathOf(const std::string& program);

// Runs a program to its end.
Exit RunProgram(const std::string& program, std::vector<std::string> arguments,
                std::string_view input = "", Output output = Output::kKeep);

struct NatsSettings {
  std::vector<std::string> flags;
  std::string config;
  std::string jetstream;      // More for that block of the config.
  std::string tool = "nats";  // A folder in the [tools] of packages.txt.
  std::filesystem::path parent = std::filesystem::temp_directory_path();
};

// Empty if ./dev has not unpacked that one, as outside Debian 12.
std::filesystem::path UnpackedNats(const std::string& tool);

// NATS servers on loopback, with a JetStream that syncs every write: one alone,
// or a cluster.
class NatsProcesses {
 public:
  explicit NatsProcesses(size_t count, NatsSettings settings = {});
  ~NatsProcesses();

  // On the same ports and data as before. It does not wait.
  void Start(size_t number);
  // In a cluster: whether it has its streams' latest, and so counts for a
  // quorum.
  bool HasCaughtUp(size_t number) const;
  void Kill(size_t number);
  // For the next Start.
  NatsSettings& settings() { return settings_; }
  pid_t pid(size_t number) const { return servers_[number].pid; }
  std::string log(size_t number) const {
    return ReadFile(servers_[number].scratch / "err");
  }
  // In the streams whose names contain `streams`.
  uint64_t StoredBytes(size_t number, std::string_view streams) const;
  std::string urls() const { return Urls(&Server::port); }

 private:
  struct Server {
    explicit Server(const std::filesystem::path& parent);
    ScratchDir scratch;
    int port;
    int route_port;
    int http_port;
    pid_t pid = 0;
  };
  std::string Urls(int Server::* port) const;

  bool AwaitPeers() const;

  NatsSettings settings_;
  std::deque<Server> servers_;
};

// A sketchd on a free loopback port, with its own data directory unless it has
// --nats.
class ServerProcess {
 public:
  explicit ServerProcess(std::vector<std::string> flags = {},
                         const std::filesystem::path& parent =
                             std::filesystem::temp_directory_path());
  ~ServerProcess();

  // Returns once it listens, on the same port and data as before.
  void Start();
  // Returns the exit code.
  int Stop(int signal = SIGTERM);

  const std::string& address() const { return address_; }
  std::filesystem::path data_dir() const { return scratch_ / "data"; }
  std::string log() const { return ReadFile(scratch_ / "err"); }
  pid_t pid() const { return pid_; }
  // Resident memory now, and at its highest since the last call of the second.
  uint64_t ResidentBytes() const;
  uint64_t TakePeakBytes() const;
  // For the next Start.
  void set_flags(std::vector<std::string> flags) { flags_ = std::move(flags); }

 private:
  ScratchDir scratch_;
  std::vector<std::string> flags_;
  std::string address_;
  pid_t pid_ = 0;
};

// Returns once all of its threads have stopped, which is some time after the
// signal. SIGCONT thaws it.
void Freeze(pid_t child);

}  // namespace sketchd

#endif  // SKETCHD_TESTS_SUPPORT_PROCESS_H_
